# What people may do on the dashboard in the cluster. Bind these in a namespace, with a RoleBinding.
# The viewer sees states, counts, charts and workers.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: drover-dashboard-viewer
rules:
  - apiGroups: [drover.dev]
    resources: [queues]
    verbs: [list]
---
# The reader also sees jobs, with their arguments and errors.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: drover-dashboard-reader
rules:
  - apiGroups: [drover.dev]
    resources: [queues]
    verbs: [list, read-jobs]
---
# The editor also acts. Whoever may edit a namespace can already read its Redis password, so this grants them nothing new.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: drover-dashboard-editor
  labels:
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
rules:
  - apiGroups: [drover.dev]
    resources: [queues]
    verbs: [list, read-jobs, act]
