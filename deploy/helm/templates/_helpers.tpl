{{- define "interlock.selector" -}}
app.kubernetes.io/name: interlock
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "interlock.metadata" -}}
name: {{ .Release.Name | quote }}
namespace: {{ .Release.Namespace | quote }}
labels: {{ include "interlock.labels" . }}
{{- end }}

{{/* The selector's labels have the last word, since the workers know each other by them. */}}
{{- define "interlock.labels" -}}
{{ merge (include "interlock.selector" . | fromYaml) .Values.commonLabels | toJson }}
{{- end }}

{{- define "interlock.serviceAccount" -}}
{{ .Values.serviceAccount.name | default .Release.Name | quote }}
{{- end }}

{{/* It takes the chart, an API group, some resources and some verbs. A dry run keeps only the verbs that read. */}}
{{- define "interlock.rule" -}}
{{- $verbs := splitList " " (index . 3) -}}
{{- if eq (dig "dryRun" false (first .).Values.settings | toString | lower) "true" -}}
{{- $verbs = without $verbs "create" "update" "patch" "delete" -}}
{{- end -}}
{{- if $verbs -}}
- {{ dict "apiGroups" (list (index . 1)) "resources" (splitList " " (index . 2)) "verbs" $verbs | toJson }}
{{- end -}}
{{- end }}

{{/* Releases in other namespaces may have the same name. */}}
{{- define "interlock.clusterName" -}}
{{ .Release.Namespace }}:{{ .Release.Name }}
{{- end }}

{{- define "interlock.subjects" -}}
subjects:
  - {kind: ServiceAccount, name: {{ include "interlock.serviceAccount" . }}, namespace: {{ .Release.Namespace | quote }}}
{{- end }}

{{- define "interlock.settings" -}}
{{- $_ := required "settings.temporal.address is required" .Values.settings.temporal.address -}}
{{- if dig "limits" "namespaces" nil .Values.settings }}{{ fail "give scaleDownNamespaces in place of settings.limits.namespaces" }}{{ end -}}
{{- if dig "webhook" "url" nil .Values.settings }}{{ fail "settings.webhook.url would be in a ConfigMap; put INTERLOCK_WEBHOOK_URL in envSecret" }}{{ end -}}
{{- $fixed := dict "metrics" (dict "address" ":9464") "limits" (dict "namespaces" (.Values.scaleDownNamespaces | default (list "none"))) -}}
{{ mergeOverwrite (deepCopy .Values.settings) $fixed | toYaml }}
{{- end }}
