# Drover runs the job classes itself, in forks of a PHP process that has loaded bootstrap.php.
apiVersion: drover.dev/v1alpha1
kind: Queue
metadata:
  name: shop
spec:
  format: Resque
  retryPolicyRef: {name: shop}
  worker:
    image: registry.example/php-resque-shop:1
    handler:
      php: {require: bootstrap.php}
    concurrency: 2
    jobTimeout: 5m
  scaling: {minReplicas: 0, maxReplicas: 5}
---
apiVersion: drover.dev/v1alpha1
kind: RetryPolicy
metadata:
  name: shop
spec:
  maxRetries: 3
  backoff:
    constant: {delay: 1s}
