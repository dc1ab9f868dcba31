apiVersion: drover.dev/v1alpha1
kind: Queue
metadata:
  name: newsletter
spec:
  queues:
    - {name: mail, weight: 3}
    - {name: default}
  retryPolicyRef: {name: newsletter}
  worker:
    image: registry.example/activejob-newsletter:1
    handler:
      ruby: {require: ./config/environment.rb}
    concurrency: 5
  scaling: {minReplicas: 0, maxReplicas: 5}
---
apiVersion: drover.dev/v1alpha1
kind: RetryPolicy
metadata:
  name: newsletter
spec:
  rules:
    # A rule names the ActiveJob class, not Sidekiq's wrapper.
    - {classes: [ImportFeedJob], errors: [IOError], maxRetries: 2, backoff: {constant: {delay: 1s}}}
