{{- /* A Job fills in the Secrets where the chart cannot read the cluster, and grows the volume. */}}
{{- $name := print (include "drover.name" .) "-redis-setup" }}
{{- $labels := include "drover.labels" (list . "redis-setup") }}
{{- $readsCluster := include "drover.readsCluster" . }}
{{- $claim := printf "data-%s-redis-0" (include "drover.name" .) }}
{{- $size := .Values.redis.storage.size }}
{{- if .Values.redis.enabled }}
{{- $present := lookup "v1" "PersistentVolumeClaim" .Release.Namespace $claim | dig "spec" "resources" "requests" "storage" $size }}
{{- if or (not $readsCluster) (lt (include "drover.bytes" $present | int64) (include "drover.bytes" $size | int64)) }}
{{- $secrets := and .Values.redis.createSecret (not $readsCluster) | ternary (prepend .Values.redis.shareWith .Release.Namespace | uniq) list }}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- $labels | nindent 4 }}
{{- range prepend $secrets .Release.Namespace | uniq }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ $name }}
  namespace: {{ . | quote }}
  labels: {{- $labels | nindent 4 }}
rules:
  {{- if $secrets }}
  - {apiGroups: [""], resources: [secrets], resourceNames: [drover-redis], verbs: [get, update]}
  {{- end }}
  {{- if eq . $.Release.Namespace }}
  - {apiGroups: [""], resources: [persistentvolumeclaims], resourceNames: [{{ $claim }}], verbs: [get, update]}
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: {{ $name }}
  namespace: {{ . | quote }}
  labels: {{- $labels | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ $name }}}
subjects:
  - {kind: ServiceAccount, name: {{ $name }}, namespace: {{ $.Release.Namespace | quote }}}
{{- end }}
---
apiVersion: batch/v1
kind: Job
metadata:
  {{- /* A Job cannot be changed, so other values make another. */}}
  name: {{ $name }}-{{ list .Chart.Version .Values | toJson | sha256sum | trunc 8 }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- $labels | nindent 4 }}
  annotations:
    {{- if $readsCluster }}
    helm.sh/hook: post-install,post-upgrade
    {{- else }}
    argocd.argoproj.io/hook: Sync
    argocd.argoproj.io/hook-delete-policy: BeforeHookCreation
    {{- end }}
spec:
  ttlSecondsAfterFinished: 600
  backoffLimit: 3
  template:
    metadata:
      labels: {{- include "drover.selector" (list . "redis-setup") | nindent 8 }}
      {{- with .Values.operator.podAnnotations }}
      annotations: {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      {{- include "drover.placement" (list . .Values.operator) | indent 6 }}
      serviceAccountName: {{ $name }}
      restartPolicy: Never
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: setup
          image: {{ .Values.operator.image | quote }}
          imagePullPolicy: {{ .Values.operator.imagePullPolicy }}
          args:
            - setup-redis
            - --address={{ include "drover.redisHost" . }}:6379
            - --secret-namespaces={{ join "," $secrets }}
            - --namespace={{ .Release.Namespace }}
            - --claim={{ $claim }}
            - --size={{ $size }}
          resources: {{- toYaml .Values.operator.resources | nindent 12 }}
          securityContext: {{- include "drover.containerSecurity" . | nindent 12 }}
{{- end }}
{{- end }}
