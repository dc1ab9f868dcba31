# In this directory:
#   go build -o mailer . && drover dev -f queue.yaml
# and, with the URL that it prints:
#   drover enqueue -f queue.yaml --redis URL SendWelcome '["ada@example.com", "Ada"]'
apiVersion: drover.dev/v1alpha1
kind: Queue
metadata:
  name: mailer
spec:
  retryPolicyRef: {name: mailer}
  scaling: {minReplicas: 0}
  limits:
    rate: {jobs: 100, per: 1s}
  worker:
    image: mailer:1
    concurrency: 20
    jobTimeout: 30s
    handler:
      go: {command: [./mailer]}
---
apiVersion: drover.dev/v1alpha1
kind: RetryPolicy
metadata:
  name: mailer
spec:
  maxRetries: 8
  backoff:
    exponential: {initial: 10s, factor: 2}
    jitterPercent: 20
