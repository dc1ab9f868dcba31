{{- /* Helm never upgrades what is in crds/, so these are templates that outlive the release. */}}
{{- if .Values.crds.enabled }}
{{- range $path, $_ := .Files.Glob "generated/crds/*.yaml" }}
---
{{ dict "metadata" (dict "annotations" (dict "helm.sh/resource-policy" "keep")) | merge ($.Files.Get $path | fromYaml) | toYaml }}
{{- end }}
{{- range list "viewer" "editor" "dashboard_people" }}
---
{{ printf "generated/%s_role.yaml" . | $.Files.Get }}
{{- end }}
{{- end }}
