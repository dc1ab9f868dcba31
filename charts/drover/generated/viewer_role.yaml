# Whoever may view a namespace may view its Drover resources.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: drover-viewer
  labels:
    rbac.authorization.k8s.io/aggregate-to-view: "true"
rules:
  - apiGroups: [drover.dev]
    resources: [queues, retrypolicies, recurringjobs]
    verbs: [get, list, watch]
