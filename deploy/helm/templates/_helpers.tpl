{{- define "interlock.selector" -}}
app.kubernetes.io/name: interlock
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "interlock.metadata" -}}
name: {{ .Release.Name | quote }}
namespace: {{ .Release.Namespace | quote }}
labels:
  {{- include "interlock.selector" . | nindent 2 }}
{{- end }}

{{/* Releases in other namespaces may have the same name. */}}
{{- define "interlock.clusterName" -}}
{{ .Release.Namespace }}:{{ .Release.Name }}
{{- end }}

{{- define "interlock.subjects" -}}
subjects:
  - {kind: ServiceAccount, name: {{ .Release.Name | quote }}, namespace: {{ .Release.Namespace | quote }}}
{{- end }}

{{- define "interlock.settings" -}}
{{- $_ := required "settings.temporal.address is required" .Values.settings.temporal.address -}}
{{- if dig "limits" "namespaces" nil .Values.settings }}{{ fail "give scaleDownNamespaces in place of settings.limits.namespaces" }}{{ end -}}
{{- if dig "webhook" "url" nil .Values.settings }}{{ fail "settings.webhook.url would be in a ConfigMap; put INTERLOCK_WEBHOOK_URL in envSecret" }}{{ end -}}
{{- $fixed := dict "metrics" (dict "address" ":9464") "limits" (dict "namespaces" (.Values.scaleDownNamespaces | default (list "none"))) -}}
{{ mergeOverwrite (deepCopy .Values.settings) $fixed | toYaml }}
{{- end }}
