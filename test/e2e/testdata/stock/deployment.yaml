apiVersion: apps/v1
kind: Deployment
metadata: {name: shop}
spec:
  selector: {matchLabels: {app: shop}}
  template:
    metadata: {labels: {app: shop}}
    spec:
      securityContext: {runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}}
      containers:
        - name: sidekiq
          image: APP
          args: [sidekiq, -r, ./jobs.rb, -q, default, -q, mail, -c, "5"]
          env:
            - {name: REDIS_URL, valueFrom: {secretKeyRef: {name: drover-redis, key: url}}}
          livenessProbe: {exec: {command: [pgrep, -f, "^sidekiq"]}, periodSeconds: 1}
          securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
