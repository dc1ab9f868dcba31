# Batches need no setting: every worker counts them.
apiVersion: drover.dev/v1alpha1
kind: Queue
metadata:
  name: books
spec:
  queues:
    - {name: default}
  worker:
    image: registry.example/library:1
    handler:
      ruby: {require: ./app.rb}
    concurrency: 5
  scaling: {minReplicas: 0, maxReplicas: 2}
