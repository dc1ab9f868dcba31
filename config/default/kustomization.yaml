# The CRDs and the operator, watching every namespace. It brings no Redis.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: drover-system
resources:
  - namespace.yaml
  - ../crd
  - ../rbac
  - ../manager
