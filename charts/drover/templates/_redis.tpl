{{/* Not empty if the chart can read the cluster, as it cannot under Argo CD and `helm template`. */}}
{{- define "drover.readsCluster" -}}
{{- if lookup "v1" "ServiceAccount" .Release.Namespace "" }}true{{ end -}}
{{- end }}

{{/* The bytes in a Kubernetes quantity, or in a size as Redis writes it. */}}
{{- define "drover.bytes" -}}
{{- $units := dict "k" 1e3 "M" 1e6 "G" 1e9 "T" 1e12 "Ki" 1024 "Mi" 1048576 "Gi" 1073741824 "Ti" 1099511627776 "kb" 1024 "mb" 1048576 "gb" 1073741824 }}
{{- $unit := regexFind "[a-zA-Z]*$" (toString .) }}
{{- mulf (trimSuffix $unit (toString .)) (get $units $unit | default 1) | int64 -}}
{{- end }}

{{/* The resources of the Redis container. Takes the redis values. */}}
{{- define "drover.redisResources" -}}
{{- $needed := include "drover.bytes" .maxMemory | mul 2 }}
{{- $limit := dig "limits" "memory" "" (.resources | default dict) }}
{{- if and $limit (lt (include "drover.bytes" $limit | int64) $needed) }}
{{- fail (printf "redis.resources.limits.memory is %v, and must be at least twice redis.maxMemory (%s), or Redis can be killed as it rewrites its file. Raise it, or leave it out." $limit .maxMemory) }}
{{- end }}
{{- /* A maxMemory of zero is no limit. A limit may not be under the request. */}}
{{- $request := dig "requests" "memory" 0 (.resources | default dict) | include "drover.bytes" | int64 }}
{{- $default := $needed | empty | ternary dict (dict "limits" (dict "memory" (printf "%dKi" (div (max $needed $request | add 1023) 1024)))) }}
{{- merge (deepCopy (.resources | default dict)) $default | toYaml -}}
{{- end }}
