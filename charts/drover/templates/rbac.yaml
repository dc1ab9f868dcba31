{{- $name := include "drover.name" . }}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ $name }}-operator
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "drover.labels" (list . "operator") | nindent 4 }}
{{ include "drover.grant" (list . (print $name "-leader-election") "generated/leader_election_role.yaml" .Release.Namespace) }}
{{- range .Values.operator.watchNamespaces | default (list "") }}
{{ include "drover.grant" (list $ (print $name "-operator") "generated/role.yaml" .) }}
{{- end }}
