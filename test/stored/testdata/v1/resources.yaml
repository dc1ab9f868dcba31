apiVersion: drover.dev/v1alpha1
kind: Queue
metadata: {name: mail, namespace: shop}
spec:
  format: Sidekiq
  redis:
    url: redis://redis:6379/0
    username: drover
    passwordSecretRef: {name: redis, key: password}
    tls: {caSecretRef: {name: redis, key: ca.crt}}
    prefix: shop
    promotion: All
  queues: [{name: critical, weight: 3}, {name: default}]
  classPath: args.0.task
  retryPolicyRef: {name: patient}
  paused: true
  worker:
    image: registry.example/shop:1.4
    handler: {ruby: {require: ./config/environment.rb, command: [bundle, exec, ruby], configFile: config/sidekiq.yml}}
    concurrency: 10
    jobTimeout: 5m
    drainTimeout: 1h
    env: [{name: RAILS_ENV, value: production}]
    envFrom: [{secretRef: {name: shop}}]
    resources: {requests: {cpu: 500m}}
    strategy: {type: Recreate}
    runtimeImage: registry.example/drover-worker:v0.1.0
    template: {metadata: {labels: {team: mail}}, spec: {nodeSelector: {pool: jobs}}}
  scaling: {minReplicas: 0, maxReplicas: 10, targetWait: 5s}
  limits: {concurrency: 50, rate: {jobs: 100, per: 1s}}
---
apiVersion: drover.dev/v1alpha1
kind: Queue
metadata: {name: legacy, namespace: shop}
spec:
  format: Resque
  redis:
    sentinel: {masterName: main, addresses: ["sentinel:26379"], database: 2, passwordSecretRef: {name: redis, key: sentinel}}
  queues: [{name: "*"}]
  worker:
    image: registry.example/legacy:7
    handler: {php: {require: bootstrap.php, command: [php]}}
---
apiVersion: drover.dev/v1alpha1
kind: RetryPolicy
metadata: {name: patient, namespace: shop}
spec:
  maxRetries: 10
  retryFor: 24h
  expireAfter: 12h
  backoff: {exponential: {initial: 10s, factor: 2}, max: 1h, jitterPercent: 20}
  rules:
    - {errors: ["ActiveRecord::RecordNotFound"], action: Discard}
    - {classes: ["Billing::*"], maxRetries: 3, backoff: {constant: {delay: 1m}}}
    - {classes: [Sync], retryFor: 1h, backoff: {linear: {step: 10s}}}
    - {classes: [Push], expireAfter: 1m, backoff: {steps: [10s, 1m]}}
  onExhausted: {enqueue: {class: AlertOps, queue: alerts}}
  circuitBreaker: {failurePercent: 50, minJobs: 20, window: 30s, openFor: 1m}
---
apiVersion: drover.dev/v1alpha1
kind: RecurringJob
metadata: {name: digest, namespace: shop}
spec:
  queueRef: {name: mail}
  queue: default
  schedule: "0 7 * * 1-5"
  timeZone: Asia/Tokyo
  class: SendDigest
  args: [1, {daily: true}]
  suspend: true
  startingDeadlineSeconds: 600
