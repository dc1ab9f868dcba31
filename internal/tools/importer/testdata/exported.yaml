# As `kubectl get deployments,services -o yaml` prints them.
apiVersion: v1
kind: List
items:
  - apiVersion: v1
    kind: Service
    metadata: {name: shop, namespace: default}
  - apiVersion: apps/v1
    kind: Deployment
    metadata:
      name: shop-jobs
      namespace: default
      resourceVersion: "812"
      uid: 0b6f3c1e-5d0a-4c57-9d4e-7a1f2b3c4d5e
      labels: {team: shop, app.kubernetes.io/managed-by: Helm, app.kubernetes.io/instance: shop}
      annotations: {deployment.kubernetes.io/revision: "7", reloader.stakater.com/auto: "true"}
    spec:
      replicas: 2
      selector: {matchLabels: {app: shop}}
      strategy: {type: RollingUpdate, rollingUpdate: {maxSurge: 25%, maxUnavailable: 25%}}
      template:
        metadata:
          labels: {app: shop}
          annotations:
            container.apparmor.security.beta.kubernetes.io/sidekiq: runtime/default
            kubectl.kubernetes.io/restartedAt: "2026-03-01T10:00:00Z"
            vault.hashicorp.com/agent-inject-template-env: export DB_PASSWORD="{{ .Data.password }}"
        spec:
          dnsPolicy: ClusterFirst
          restartPolicy: Always
          schedulerName: default-scheduler
          serviceAccount: shop
          serviceAccountName: shop
          terminationGracePeriodSeconds: 600
          securityContext: {runAsUser: 1000, fsGroup: 1000}
          nodeSelector: {pool: jobs}
          tolerations: [{key: spot, operator: Exists}]
          volumes: [{name: tmp, emptyDir: {}}]
          initContainers:
            - {name: migrate, image: "shop:1", command: [bin/rails, "db:migrate"], resources: {}}
          containers:
            - name: worker
              image: proxy:2
              env: [{name: LIMIT, valueFrom: {resourceFieldRef: {containerName: sidekiq, resource: limits.memory}}}]
            - name: sidekiq
              image: shop:1
              args: [bundle, exec, sidekiq, -t, "25", -q, default, -c, "10"]
              workingDir: /app
              env:
                - {name: REDIS_URL, valueFrom: {secretKeyRef: {name: shop, key: redis}}}
              ports: [{name: metrics, containerPort: 9394}]
              resources: {limits: {memory: 1Gi}}
              securityContext: {privileged: true}
              volumeMounts: [{name: tmp, mountPath: /tmp}]
              livenessProbe: {exec: {command: [pgrep, -f, sidekiq]}}
              lifecycle: {preStop: {exec: {command: [bin/quiet-and-wait]}}}
              terminationMessagePath: /dev/termination-log
              terminationMessagePolicy: File
    status: {replicas: 2}
