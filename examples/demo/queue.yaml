apiVersion: drover.dev/v1alpha1
kind: Queue
metadata:
  name: shop
spec:
  retryPolicyRef: {name: brisk}
  scaling: {minReplicas: 0, maxReplicas: 8, targetWait: 4s}
  fairness: {key: args.0}    # the customer
  finishedJobs: {keep: Arguments}
  worker:
    image: shop:1
    concurrency: 5
    handler:
      go: {command: [./jobs]}
---
apiVersion: drover.dev/v1alpha1
kind: RetryPolicy
metadata:
  name: brisk
spec:
  maxRetries: 2
  backoff:
    linear: {step: 1s}
