apiVersion: v1
kind: ServiceAccount
metadata:
  name: drover-operator
