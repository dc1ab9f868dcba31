{{- if .Values.redis.enabled }}
{{- $name := print (include "drover.name" .) "-redis" }}
{{- $component := list . "redis" }}
{{- $present := lookup "apps/v1" "StatefulSet" .Release.Namespace $name }}
{{- with .Values.redis }}
apiVersion: v1
kind: Service
metadata:
  name: {{ $name }}
  namespace: {{ $.Release.Namespace | quote }}
  labels: {{- include "drover.labels" $component | nindent 4 }}
spec:
  selector: {{- include "drover.selector" $component | nindent 4 }}
  ports:
    - {name: redis, port: 6379, targetPort: redis}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: {{ $name }}
  namespace: {{ $.Release.Namespace | quote }}
  labels: {{- include "drover.labels" $component | nindent 4 }}
spec:
  serviceName: {{ $name }}
  # The default policy never replaces a pod that a bad setting keeps from becoming ready.
  podManagementPolicy: Parallel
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
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
        {{- range $field, $value := .podSecurityContext }}
        {{- if not (and ($.Capabilities.APIVersions.Has "security.openshift.io/v1") (eq (toString $value) "999")) }}
        {{- dict $field $value | toYaml | nindent 8 }}
        {{- end }}
        {{- end }}
      containers:
        - name: redis
          image: {{ .image | quote }}
          imagePullPolicy: {{ .imagePullPolicy }}
          command: [redis-server]
          args:
            - --requirepass
            - $(REDISCLI_AUTH)
            - --dir
            - /data
            - --appendonly
            - "yes"
            - --save
            - ""
            - --maxmemory
            - {{ .maxMemory }}
            - --maxmemory-policy
            - noeviction
            {{- range .extraArgs }}
            - {{ kindIs "string" . | ternary . (int64 .) | quote }}
            {{- end }}
          env:
            - name: REDISCLI_AUTH
              valueFrom:
                secretKeyRef: {name: drover-redis, key: password}
          ports:
            - {name: redis, containerPort: 6379}
          {{- /* Adding the probe would restart the server, which an upgrade must not do. */}}
          {{- if or (not $present) (first $present.spec.template.spec.containers).startupProbe }}
          # A crash can leave half a script in the append-only file, which Redis would replay at the start after this one.
          startupProbe:
            exec:
              command: [redis-cli, -e, bgrewriteaof]
            periodSeconds: 1
            timeoutSeconds: 5
            failureThreshold: 1000000
          {{- end }}
          # There is no liveness probe: a restart never helps a Redis that is loading or busy.
          readinessProbe:
            exec:
              command: [redis-cli, -e, ping]
            periodSeconds: 5
            timeoutSeconds: 5
          resources: {{- include "drover.redisResources" . | nindent 12 }}
          securityContext: {{- include "drover.containerSecurity" . | nindent 12 }}
          volumeMounts:
            - {name: data, mountPath: /data}
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        {{- with .storage.className }}
        storageClassName: {{ . | quote }}
        {{- end }}
        resources:
          {{- /* This cannot be changed, so it stays as it is and the Job grows the claim. */}}
          {{- $claims := $present | dig "spec" "volumeClaimTemplates" (list dict) }}
          requests: {storage: {{ first $claims | dig "spec" "resources" "requests" "storage" .storage.size | quote }}}
{{- end }}
{{- end }}
