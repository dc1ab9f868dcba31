{{/* The prefix of this release's names. */}}
{{- define "drover.name" -}}
{{- contains "drover" .Release.Name | ternary .Release.Name (printf "%s-drover" .Release.Name) | trunc 40 | trimSuffix "-" -}}
{{- end }}

{{/* Takes (list . COMPONENT). It holds no version, so that an upgrade alone restarts no pod. */}}
{{- define "drover.selector" -}}
app.kubernetes.io/name: drover
app.kubernetes.io/instance: {{ (first .).Release.Name | quote }}
app.kubernetes.io/component: {{ last . }}
{{- end }}

{{/* Takes (list . COMPONENT). */}}
{{- define "drover.labels" -}}
{{ include "drover.selector" . }}
app.kubernetes.io/version: {{ (first .).Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ (first .).Release.Service }}
{{- end }}

{{- define "drover.redisHost" -}}
{{ include "drover.name" . }}-redis.{{ .Release.Namespace }}.svc
{{- end }}

{{/* The pod fields that pass straight through. Takes (list . VALUES). */}}
{{- define "drover.placement" -}}
{{- $fields := pick (last .) "priorityClassName" "nodeSelector" "tolerations" "affinity" }}
{{- range $field, $value := set $fields "imagePullSecrets" (first .).Values.imagePullSecrets }}
{{- if $value }}
{{ dict $field $value | toYaml }}
{{- end }}
{{- end }}
{{- end }}

{{/* The arguments that keep the operator and the dashboard to some namespaces and Redis hosts. */}}
{{- define "drover.confinement" -}}
{{- with .Values.operator.watchNamespaces }}
- --watch-namespaces={{ join "," . }}
{{- end }}
{{- with .Values.operator.allowedRedisHosts }}
- --allowed-redis-hosts={{ join "," . }}{{ if $.Values.redis.enabled }},{{ include "drover.redisHost" $ }}{{ end }}
{{- end }}
{{- end }}

{{- define "drover.containerSecurity" -}}
allowPrivilegeEscalation: false
readOnlyRootFilesystem: true
capabilities: {drop: [ALL]}
{{- end }}

{{/*
Grants the operator the rules in a generated file: in one namespace, or in all if that is empty.
Takes (list . NAME FILE NAMESPACE).
*/}}
{{- define "drover.grant" -}}
{{- include "drover.grantRules" (list (first .) (index . 1) (index . 2 | (first .).Files.Get | fromYaml).rules (index . 3) "operator") }}
{{- end }}

{{/* The same for any rules and component. Takes (list . NAME RULES NAMESPACE COMPONENT). */}}
{{- define "drover.grantRules" -}}
{{- $ := first . }}
{{- $namespace := index . 3 }}
{{- $kind := empty $namespace | ternary "ClusterRole" "Role" }}
{{- $metadata := dict "name" (index . 1) "labels" (include "drover.labels" (list $ (last .)) | fromYaml) }}
{{- if $namespace }}{{ $_ := set $metadata "namespace" $namespace }}{{ end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}
metadata: {{- toYaml $metadata | nindent 2 }}
rules: {{- index . 2 | toYaml | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
metadata: {{- toYaml $metadata | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: {{ $kind }}, name: {{ $metadata.name }}}
subjects:
  - {kind: ServiceAccount, name: {{ include "drover.name" $ }}-{{ last . }}, namespace: {{ $.Release.Namespace | quote }}}
{{- end }}
