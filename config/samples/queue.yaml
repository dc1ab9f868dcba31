apiVersion: drover.dev/v1alpha1
kind: Queue
metadata:
  name: mail
spec:
  queues:
    - {name: critical, weight: 3}
    - {name: default}
  retryPolicyRef: {name: patient}
  worker:
    image: registry.example/shop:1.4
    handler:
      ruby: {require: ./config/environment.rb}
    concurrency: 10
    jobTimeout: 5m
  scaling: {minReplicas: 0, maxReplicas: 10, targetWait: 5s}
