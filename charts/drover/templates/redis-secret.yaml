{{- if and .Values.redis.enabled .Values.redis.createSecret }}
{{- $password := lookup "v1" "Secret" .Release.Namespace "drover-redis" | dig "data" "password" "" | b64dec | default (randAlphaNum 32) }}
{{- $readsCluster := include "drover.readsCluster" . }}
{{- range prepend .Values.redis.shareWith .Release.Namespace | uniq }}
---
apiVersion: v1
kind: Secret
metadata:
  name: drover-redis
  namespace: {{ . | quote }}
  labels: {{- include "drover.labels" (list $ "redis") | nindent 4 }}
  {{- if eq . $.Release.Namespace }}
  annotations:
    # It stays with the data, so that apps can connect again after a reinstall.
    helm.sh/resource-policy: keep
  {{- end }}
{{- /* Otherwise the password would be new each time, so it is left to the Job. */}}
{{- if $readsCluster }}
data:
  password: {{ b64enc $password }}
  url: {{ printf "redis://:%s@%s:6379/0" (urlquery $password | replace "+" "%20") (include "drover.redisHost" $) | b64enc }}
{{- end }}
{{- end }}
{{- end }}
