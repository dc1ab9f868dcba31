---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: drover-operator
rules:
- apiGroups:
  - ""
  resources:
  - pods
  verbs:
  - create
  - list
  - patch
  - watch
- apiGroups:
  - ""
  resources:
  - pods/resize
  verbs:
  - patch
- apiGroups:
  - ""
  resources:
  - secrets
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - apps
  resources:
  - deployments
  verbs:
  - create
  - delete
  - get
  - list
  - patch
  - update
  - watch
- apiGroups:
  - drover.dev
  resources:
  - queues
  verbs:
  - get
  - list
  - patch
  - watch
- apiGroups:
  - drover.dev
  resources:
  - queues/status
  - recurringjobs/status
  - retrypolicies/status
  verbs:
  - update
- apiGroups:
  - drover.dev
  resources:
  - recurringjobs
  - retrypolicies
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - events.k8s.io
  resources:
  - events
  verbs:
  - create
  - patch
