apiVersion: drover.dev/v1alpha1
kind: Queue
metadata:
  name: mail
  namespace: shop
  finalizers: [drover.dev/lanes]
  annotations: {drover.dev/promote: second-1}
spec:
  redis:
    url: rediss://redis:6379/0
    tls: {clientCertSecretRef: {name: redis-client}, serverName: redis.example, insecureSkipVerify: true}
  queues: [{name: mail, shared: true}]
  retryPolicyRef: {name: patient}
  worker:
    image: registry.example/shop:1.5
    entrypoint: {command: [bin/entrypoint], args: [--quiet]}
    handler: {ruby: {processes: {min: 1, max: 4}, maxMemory: 1Gi}}
  rollout: {trial: 1m}
  limits:
    rules:
      - {classes: [Export], key: args.0.tenant, concurrency: 1}
      - {classes: [Call], rate: {jobs: 1, per: 1h}}
  fairness: {key: args.0.tenant, weights: {acme: 2}}
  finishedJobs: {keep: Arguments}
status:
  observedGeneration: 2
  updatedAt: "2027-01-04T20:00:00Z"
  backlog: 4
  held: 2
  running: 2
  replicas: 2
  readyReplicas: 1
  startingReplicas: 1
  processes: 3
  revision: first
  rollout:
    revision: second
    phase: Trial
    message: The revision second is on trial.
    trial: second-1
    trialStarted: "2027-01-04T19:59:30Z"
    outcomes: [{class: Export, old: {ran: 9, failed: 1}, new: {ran: 2, failed: 2}, error: Timeout}]
---
apiVersion: drover.dev/v1alpha1
kind: Queue
metadata: {name: app, namespace: shop}
spec:
  format: Laravel
  redis: {prefix: shop_database_}
  queues: [{name: default}]
  worker:
    image: registry.example/app:11
    handler: {laravel: {connection: redis, directory: /app, command: [php], maxMemory: 256Mi}}
---
apiVersion: drover.dev/v1alpha1
kind: RetryPolicy
metadata: {name: patient, namespace: shop}
spec:
  maxRetries: 3
  backoff: {constant: {delay: 1h}}
  rules:
    - {errors: [Fatal], action: Dead}
    - {errors: [Invalid], action: Discard}
    - {classes: [Export], timeout: 10m}
  deadJobs: {maxJobs: 500, maxAge: 720h}
