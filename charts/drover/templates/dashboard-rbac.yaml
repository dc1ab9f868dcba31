{{- if (.Values.dashboard).enabled }}
{{- $name := print (include "drover.name" .) "-dashboard" }}
{{- $labels := include "drover.labels" (list . "dashboard") }}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- $labels | nindent 4 }}
{{- range .Values.operator.watchNamespaces | default (list "") }}
{{ include "drover.grantRules" (list $ $name (include "drover.dashboardRules" $ | fromYamlArray) . "dashboard") }}
{{- end }}
{{- if semverCompare ">=1.30.0-0" .Capabilities.KubeVersion.Version }}
{{- $policy := print $name "." .Release.Namespace }}
---
# RBAC cannot grant a single field, and whoever can change any other can run a pod.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: {{ $policy }}
  labels: {{- $labels | nindent 4 }}
spec:
  matchConstraints:
    resourceRules:
      - {apiGroups: [drover.dev], apiVersions: ["*"], resources: [queues], operations: [UPDATE]}
  matchConditions:
    - name: dashboard
      expression: request.userInfo.username == 'system:serviceaccount:{{ .Release.Namespace }}:{{ $name }}'
  validations:
    - message: the dashboard may change only spec.paused
      expression: >-
        [[dyn(object), dyn(oldObject)], [dyn(oldObject), dyn(object)]].all(pair,
          pair[0].spec.all(field, field == 'paused' || field in pair[1].spec && pair[0].spec[field] == pair[1].spec[field]) &&
          ['labels', 'annotations', 'finalizers', 'ownerReferences'].all(field,
            !(field in pair[0].metadata) || field in pair[1].metadata && pair[0].metadata[field] == pair[1].metadata[field]))
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: {{ $policy }}
  labels: {{- $labels | nindent 4 }}
spec:
  policyName: {{ $policy }}
  validationActions: [Deny]
{{- end }}
{{- end }}

{{- define "drover.dashboardRules" -}}
- {apiGroups: [drover.dev], resources: [queues], verbs: [list, watch, patch]}
- {apiGroups: [""], resources: [secrets], verbs: [get]{{ with .Values.dashboard.redisSecrets }}, resourceNames: {{ toJson . }}{{ end }}}
- {apiGroups: [authorization.k8s.io], resources: [localsubjectaccessreviews], verbs: [create]}
- {apiGroups: [events.k8s.io], resources: [events], verbs: [create]}
{{- end }}
