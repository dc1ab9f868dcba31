# Stock Sidekiq fetches and retries the jobs. Drover scales it, and wakes it for due jobs.
apiVersion: drover.dev/v1alpha1
kind: Queue
metadata:
  name: orders-native
spec:
  queues:
    - {name: default}
  worker:
    image: registry.example/sidekiq-shop:1
    handler:
      native:
        command: [sidekiq, -r, ./app.rb]
    concurrency: 5
  scaling: {minReplicas: 0, maxReplicas: 5}
