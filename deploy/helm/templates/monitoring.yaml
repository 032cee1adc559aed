{{- if .Values.monitoring.prometheusOperator }}
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: {{ .Release.Name | quote }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{ merge (dict) .Values.monitoring.labels .Values.commonLabels | toJson }}
spec:
  selector:
    matchLabels:
      {{- include "interlock.selector" . | nindent 6 }}
  podMetricsEndpoints:
    - port: metrics
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ .Release.Name | quote }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{ merge (dict) .Values.monitoring.labels .Values.commonLabels | toJson }}
spec:
  {{- /* Another installation's workers must not stand in for these. A PodMonitor's job is its namespace and name. */}}
  {{- $ours := printf "absent(interlock_build_info{job=\"%s/%s\"})" .Release.Namespace .Release.Name }}
  {{- .Files.Get "monitoring/alerts.yaml" | replace "absent(interlock_build_info)" $ours | nindent 2 }}
{{- end }}
{{- if .Values.monitoring.dashboard }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}-dashboard
  namespace: {{ .Release.Namespace | quote }}
  labels: {{ merge (dict "grafana_dashboard" "1") .Values.monitoring.labels .Values.commonLabels | toJson }}
data:
  interlock.json: {{ .Files.Get "monitoring/dashboard.json" | toJson }}
{{- end }}
