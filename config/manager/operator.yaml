apiVersion: apps/v1
kind: Deployment
metadata:
  name: drover-operator
  labels: &labels
    app.kubernetes.io/name: drover
    app.kubernetes.io/component: operator
spec:
  selector:
    matchLabels: *labels
  template:
    metadata:
      labels: *labels
    spec:
      serviceAccountName: drover-operator
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: operator
          image: drover-operator:v0.2.0
          args:
            - --leader-elect
            - --worker-image=$(WORKER_IMAGE)
            - --metrics-bind-address=:8080
            - --health-probe-bind-address=:8081
          env:
            - name: WORKER_IMAGE
              value: drover-worker:v0.2.0
          ports:
            - {name: metrics, containerPort: 8080}
            - {name: health, containerPort: 8081}
          livenessProbe:
            httpGet: {path: /healthz, port: health}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: health}
            periodSeconds: 2
            timeoutSeconds: 5
          resources:
            requests: {cpu: 100m, memory: 150Mi}
            limits: {memory: 512Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
