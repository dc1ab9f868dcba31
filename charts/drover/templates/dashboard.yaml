{{- if (.Values.dashboard).enabled }}
{{- $name := print (include "drover.name" .) "-dashboard" }}
{{- $component := list . "dashboard" }}
{{- with .Values.dashboard }}
{{- range $value, $set := dict "url" .url "oidc.issuer" .oidc.issuer "oidc.clientID" .oidc.clientID "oidc.clientSecretRef.name" .oidc.clientSecretRef.name }}
{{- $_ := required (printf "dashboard.%s must be set, since the dashboard never serves without sign-in" $value) $set }}
{{- end }}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ $name }}
  namespace: {{ $.Release.Namespace | quote }}
  labels: {{- include "drover.labels" $component | nindent 4 }}
spec:
  # Sessions are kept in the pod's memory, and a second pod would refuse them.
  replicas: 1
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
      containers:
        - name: dashboard
          image: {{ $.Values.operator.image | quote }}
          imagePullPolicy: {{ $.Values.operator.imagePullPolicy }}
          command: [/drover, serve-dashboard]
          args:
            - --listen=:8080
            - {{ print "--url=" .url | quote }}
            - --session-life={{ .sessionLife }}
            {{- with .oidc }}
            - {{ print "--oidc-issuer-url=" .issuer | quote }}
            - {{ print "--oidc-client-id=" .clientID | quote }}
            - --oidc-client-secret-file=/oidc/client-secret
            {{- if .caSecretRef.name }}
            - --oidc-ca-file=/oidc/ca.crt
            {{- end }}
            - {{ print "--oidc-scopes=" (join "," .scopes) | quote }}
            - {{ print "--oidc-username-claim=" .usernameClaim | quote }}
            - {{ print "--oidc-username-prefix=" .usernamePrefix | quote }}
            - {{ print "--oidc-groups-claim=" .groupsClaim | quote }}
            - {{ print "--oidc-groups-prefix=" .groupsPrefix | quote }}
            {{- end }}
            {{- include "drover.confinement" $ | indent 12 }}
          ports:
            - {name: http, containerPort: 8080}
          # It listens only once it has heard from the provider and the API server.
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
            timeoutSeconds: 5
            failureThreshold: 60
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
          resources: {{- toYaml .resources | nindent 12 }}
          securityContext: {{- include "drover.containerSecurity" . | nindent 12 }}
          volumeMounts:
            - {name: oidc, mountPath: /oidc, readOnly: true}
      volumes:
        - name: oidc
          projected:
            sources:
              {{- range $path, $ref := dict "client-secret" .oidc.clientSecretRef "ca.crt" .oidc.caSecretRef }}
              {{- if $ref.name }}
              - secret: {name: {{ $ref.name | quote }}, items: [{key: {{ $ref.key | quote }}, path: {{ $path }}}]}
              {{- end }}
              {{- end }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ $name }}
  namespace: {{ $.Release.Namespace | quote }}
  labels: {{- include "drover.labels" $component | nindent 4 }}
spec:
  selector: {{- include "drover.selector" $component | nindent 4 }}
  ports:
    - {name: http, port: 80, targetPort: http}
{{- if .ingress.enabled }}
{{- $host := (urlParse .url).hostname }}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: {{ $name }}
  namespace: {{ $.Release.Namespace | quote }}
  labels: {{- include "drover.labels" $component | nindent 4 }}
  {{- with .ingress.annotations }}
  annotations: {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  {{- with .ingress.className }}
  ingressClassName: {{ . | quote }}
  {{- end }}
  tls:
    - hosts: [{{ $host | quote }}]
      {{- with .ingress.tlsSecretName }}
      secretName: {{ . | quote }}
      {{- end }}
  rules:
    - host: {{ $host | quote }}
      http:
        paths:
          - {path: /, pathType: Prefix, backend: {service: {name: {{ $name }}, port: {name: http}}}}
{{- end }}
{{- end }}
{{- end }}
