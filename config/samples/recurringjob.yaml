apiVersion: drover.dev/v1alpha1
kind: RecurringJob
metadata:
  name: digest
spec:
  queueRef: {name: mail}
  queue: default
  schedule: "0 7 * * 1-5"
  timeZone: Asia/Tokyo
  class: SendDigest
  args: []
