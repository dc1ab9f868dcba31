# The stock worker runs the jobs. Drover scales it, and retries what it leaves in resque:failed.
apiVersion: drover.dev/v1alpha1
kind: Queue
metadata:
  name: shop-native
spec:
  format: Resque
  retryPolicyRef: {name: shop-native}
  worker:
    image: registry.example/php-resque-shop:1
    handler:
      native:
        command: [php, stand-in/resque]   # With php-resque installed: [vendor/bin/resque]
    env:
      - {name: APP_INCLUDE, value: bootstrap.php}
      - {name: INTERVAL, value: "0.2"}
    concurrency: 2
  scaling: {minReplicas: 0, maxReplicas: 5}
---
apiVersion: drover.dev/v1alpha1
kind: RetryPolicy
metadata:
  name: shop-native
spec:
  maxRetries: 3
  backoff:
    constant: {delay: 1s}
  sweepFailed: true
