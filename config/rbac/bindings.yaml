apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: drover-operator
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: drover-operator}
subjects:
  - {kind: ServiceAccount, name: drover-operator}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: drover-leader-election
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: drover-leader-election}
subjects:
  - {kind: ServiceAccount, name: drover-operator}
