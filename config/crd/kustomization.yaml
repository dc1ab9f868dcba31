apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - bases/drover.dev_queues.yaml
  - bases/drover.dev_recurringjobs.yaml
  - bases/drover.dev_retrypolicies.yaml
