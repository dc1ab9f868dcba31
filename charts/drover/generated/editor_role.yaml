# Whoever may edit a namespace can already run pods and read Secrets there, so a Queue grants nothing new.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: drover-editor
  labels:
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
rules:
  - apiGroups: [drover.dev]
    resources: [queues, retrypolicies, recurringjobs]
    verbs: [get, list, watch, create, update, patch, delete, deletecollection]
