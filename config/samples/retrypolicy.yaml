apiVersion: drover.dev/v1alpha1
kind: RetryPolicy
metadata:
  name: patient
spec:
  maxRetries: 10
  retryFor: 24h
  backoff:
    linear: {step: 10s}
    max: 1h
  rules:
    - {errors: ["ActiveRecord::RecordNotFound"], action: Discard}
    - {classes: ["Billing::*"], maxRetries: 3, backoff: {constant: {delay: 1m}}}
  circuitBreaker: {failurePercent: 50, minJobs: 20, window: 30s, openFor: 1m}
