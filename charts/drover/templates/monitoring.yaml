{{- $name := include "drover.name" . }}
{{- $labels := include "drover.labels" (list . "monitoring") | fromYaml | merge (deepCopy .Values.monitoring.labels) }}
{{- if .Values.monitoring.podMonitors }}
---
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: {{ $name }}-operator
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- toYaml $labels | nindent 4 }}
spec:
  selector:
    matchLabels: {{- include "drover.selector" (list . "operator") | nindent 6 }}
  podMetricsEndpoints:
    # The namespace label is the Queue's, not the operator's.
    - {port: metrics, honorLabels: true}
---
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: {{ $name }}-workers
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- toYaml $labels | nindent 4 }}
spec:
  namespaceSelector:
    {{- with .Values.operator.watchNamespaces }}
    matchNames: {{ toJson . }}
    {{- else }}
    any: true
    {{- end }}
  selector:
    matchExpressions:
      - {key: drover.dev/queue, operator: Exists}
  podMetricsEndpoints:
    - port: metrics
      # An autoscaled pod may live for less than a minute.
      interval: 10s
      # A pod's own namespace is its Queue's. Workers run tenants' code, so their word is not taken for it.
      metricRelabelings:
        - {action: labeldrop, regex: exported_namespace}
{{- end }}
{{- if .Values.monitoring.alerts }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- toYaml $labels | nindent 4 }}
spec: {{- .Files.Get "monitoring/alerts.yaml" | nindent 2 }}
{{- end }}
{{- if .Values.monitoring.grafanaDashboard }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ $name }}-grafana
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- merge (dict) $labels (dict "grafana_dashboard" "1") | toYaml | nindent 4 }}
data:
  drover.json: | {{- .Files.Get "monitoring/grafana.json" | nindent 4 }}
{{- end }}
