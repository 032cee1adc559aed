apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "interlock.metadata" . | nindent 2 }}
data:
  interlock.yaml: |
    {{- include "interlock.settings" . | nindent 4 }}
