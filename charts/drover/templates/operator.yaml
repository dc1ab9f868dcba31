{{- $name := print (include "drover.name" .) "-operator" }}
{{- $component := list . "operator" }}
{{- with .Values.operator }}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ $name }}
  namespace: {{ $.Release.Namespace | quote }}
  labels: {{- include "drover.labels" $component | nindent 4 }}
spec:
  replicas: {{ .replicas }}
  selector:
    matchLabels: {{- include "drover.selector" $component | nindent 6 }}
  template:
    metadata:
      labels: {{- include "drover.selector" $component | nindent 8 }}
      {{- with .podAnnotations }}
      annotations: {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      {{- include "drover.placement" (list $ .) | indent 6 }}
      serviceAccountName: {{ $name }}
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {{- include "drover.selector" $component | nindent 14 }}
      containers:
        - name: operator
          image: {{ .image | quote }}
          imagePullPolicy: {{ .imagePullPolicy }}
          args:
            - --leader-elect
            - --leader-elect-resource-name={{ $name }}
            - --worker-image={{ $.Values.worker.image }}
            - --metrics-bind-address=:8080
            - --health-probe-bind-address=:8081
            - --pod-deletion-cost={{ .podDeletionCost }}
            {{- include "drover.confinement" $ | indent 12 }}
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
          resources: {{- toYaml .resources | nindent 12 }}
          securityContext: {{- include "drover.containerSecurity" . | nindent 12 }}
{{- if gt (int .replicas) 1 }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ $name }}
  namespace: {{ $.Release.Namespace | quote }}
  labels: {{- include "drover.labels" $component | nindent 4 }}
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {{- include "drover.selector" $component | nindent 6 }}
{{- end }}
{{- end }}
