apiVersion: drover.dev/v1alpha1
kind: Queue
metadata:
  name: shop
spec:
  format: Laravel
  redis: {prefix: shop_database_}
  queues: [{name: default}]
  worker:
    image: registry.example/laravel-shop:1
    handler:
      laravel: {connection: redis}
    concurrency: 2
    # The app reaches Redis by its own settings.
    env: [{name: REDIS_URL, valueFrom: {secretKeyRef: {name: drover-redis, key: url}}}]
  scaling: {minReplicas: 0, maxReplicas: 5}
