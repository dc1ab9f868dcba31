# Drover fetches and retries the jobs, and runs them in the app's own Ruby.
apiVersion: drover.dev/v1alpha1
kind: Queue
metadata:
  name: orders
spec:
  queues:
    - {name: default}
  retryPolicyRef: {name: orders}
  worker:
    image: registry.example/sidekiq-shop:1
    handler:
      ruby: {require: ./app.rb}
    concurrency: 5
    jobTimeout: 5m
  scaling: {minReplicas: 0, maxReplicas: 5}
---
apiVersion: drover.dev/v1alpha1
kind: RetryPolicy
metadata:
  name: orders
spec:
  backoff:
    constant: {delay: 1s}
