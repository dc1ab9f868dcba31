# In this directory:
#   drover dev -f queue.yaml
# and, with the URL that it prints:
#   drover enqueue -f queue.yaml --redis URL Archive '[{"order": 7}]'
apiVersion: drover.dev/v1alpha1
kind: Queue
metadata:
  name: archive
spec:
  scaling: {minReplicas: 0, maxReplicas: 3}
  worker:
    image: archive:1
    jobTimeout: 5m
    env:
      - {name: ARCHIVE, value: /tmp/drover-archive}
    handler:
      exec: {command: [./job.sh]}
---
apiVersion: drover.dev/v1alpha1
kind: RecurringJob
metadata:
  name: prune
spec:
  queueRef: {name: archive}
  schedule: "30 3 * * *"
  timeZone: Europe/Berlin
  class: Prune
