# As the operator of release 0.1.0 wrote it, without its owner. Do not update it.
metadata:
  annotations:
    drover.dev/applied: ed6c004536ec347a96feba63
    drover.dev/retry-policy: '{}'
    drover.dev/runtime-image: drover-worker:1
  labels:
    app.kubernetes.io/managed-by: drover
    drover.dev/queue: mail
  name: mail-worker
  namespace: released
spec:
  progressDeadlineSeconds: 600
  replicas: 0
  revisionHistoryLimit: 2
  selector:
    matchLabels:
      drover.dev/queue: mail
  strategy:
    rollingUpdate:
      maxSurge: 25%
      maxUnavailable: 25%
    type: RollingUpdate
  template:
    metadata:
      annotations:
        drover.dev/revision: 748299588b8fb534409ac24c
        kubectl.kubernetes.io/default-container: worker
      labels:
        app.kubernetes.io/managed-by: drover
        drover.dev/queue: mail
    spec:
      automountServiceAccountToken: false
      containers:
      - command:
        - /drover/drover-worker
        env:
        - name: DROVER_CONFIG
          value: '{"queue":{"format":"Sidekiq","name":"released/mail","lists":[{"name":"mail","weight":2},{"name":"low"}]},"redis":{},"handler":{"ruby":{}},"concurrency":7,"jobTimeout":60000000000,"drainTimeout":3600000000000,"listen":":8686"}'
        - name: DROVER_WORKER_NAME
          valueFrom:
            fieldRef:
              apiVersion: v1
              fieldPath: metadata.name
        - name: DROVER_REDIS_URL
          value: redis://redis.invalid
        - name: A
          value: a
        image: app:1
        imagePullPolicy: IfNotPresent
        livenessProbe:
          failureThreshold: 6
          httpGet:
            path: /healthz
            port: 8686
            scheme: HTTP
          periodSeconds: 10
          successThreshold: 1
          timeoutSeconds: 5
        name: worker
        ports:
        - containerPort: 8686
          name: metrics
          protocol: TCP
        readinessProbe:
          failureThreshold: 30
          httpGet:
            path: /readyz
            port: 8686
            scheme: HTTP
          periodSeconds: 1
          successThreshold: 1
          timeoutSeconds: 5
        resources: {}
        securityContext:
          allowPrivilegeEscalation: false
          capabilities:
            drop:
            - ALL
        terminationMessagePath: /dev/termination-log
        terminationMessagePolicy: FallbackToLogsOnError
        volumeMounts:
        - mountPath: /drover
          name: drover
          readOnly: true
      dnsPolicy: ClusterFirst
      initContainers:
      - args:
        - install
        - /drover
        image: drover-worker:1
        imagePullPolicy: IfNotPresent
        name: install-drover
        resources: {}
        securityContext:
          allowPrivilegeEscalation: false
          capabilities:
            drop:
            - ALL
          readOnlyRootFilesystem: true
          runAsNonRoot: true
          runAsUser: 65532
        terminationMessagePath: /dev/termination-log
        terminationMessagePolicy: FallbackToLogsOnError
        volumeMounts:
        - mountPath: /drover
          name: drover
      restartPolicy: Always
      schedulerName: default-scheduler
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      terminationGracePeriodSeconds: 3630
      volumes:
      - emptyDir: {}
        name: drover
status: {}
