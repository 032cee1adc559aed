{{- if .Values.serviceAccount.create }}
{{- $annotations := deepCopy .Values.serviceAccount.annotations }}
{{- with .Values.aws.roleArn }}
{{- $annotations = merge $annotations (dict "eks.amazonaws.com/role-arn" . "eks.amazonaws.com/sts-regional-endpoints" "true") }}
{{- end }}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ include "interlock.serviceAccount" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{ include "interlock.labels" . }}
  annotations: {{ toJson $annotations }}
{{- else if .Values.aws.roleArn }}
{{- fail "aws.roleArn needs serviceAccount.create; annotate your own service account instead" }}
{{- end }}
---
# A node may have pods of any namespace.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ include "interlock.clusterName" . }}:drain
  labels: {{ include "interlock.labels" . }}
rules:
  {{ include "interlock.rule" (list . "" "nodes" "get list watch patch") }}
  {{ include "interlock.rule" (list . "" "pods" "list watch delete") }}
  {{ include "interlock.rule" (list . "" "pods/eviction events" "create") }}
  {{ include "interlock.rule" (list . "" "persistentvolumeclaims" "get") }}
  {{ include "interlock.rule" (list . "" "persistentvolumes" "list watch") }}
  - {apiGroups: [""], resources: [namespaces], resourceNames: [kube-system], verbs: [get]}
  {{ include "interlock.rule" (list . "apps" "replicasets statefulsets" "get") }}
  {{ include "interlock.rule" (list . "storage.k8s.io" "volumeattachments" "list watch") }}
  {{- if eq (dig "dryRun" false .Values.settings | toString | lower) "true" }}
  # A live worker learns of these from its evictions.
  - {apiGroups: [policy], resources: [poddisruptionbudgets], verbs: [list]}
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ include "interlock.clusterName" . }}:drain
  labels: {{ include "interlock.labels" . }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "{{ include "interlock.clusterName" . }}:drain"}
{{ include "interlock.subjects" . }}
---
# This one is bound only in scaleDownNamespaces.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ include "interlock.clusterName" . }}:scaledown
  labels: {{ include "interlock.labels" . }}
rules:
  {{ include "interlock.rule" (list . "apps" "statefulsets" "list patch") }}
  {{ include "interlock.rule" (list . "apps" "statefulsets/scale" "update") }}
  {{ include "interlock.rule" (list . "" "pods" "get create patch") }}
  {{ include "interlock.rule" (list . "" "pods/log" "get") }}
  {{ include "interlock.rule" (list . "" "persistentvolumeclaims" "list patch delete") }}
  {{ include "interlock.rule" (list . "batch" "jobs" "get create") }}
  {{ include "interlock.rule" (list . "discovery.k8s.io" "endpointslices" "list") }}
  {{ include "interlock.rule" (list . "snapshot.storage.k8s.io" "volumesnapshots" "get create") }}
{{- range .Values.scaleDownNamespaces }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: {{ include "interlock.clusterName" $ }}:scaledown
  labels: {{ include "interlock.labels" $ }}
  namespace: {{ . | quote }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "{{ include "interlock.clusterName" $ }}:scaledown"}
{{ include "interlock.subjects" $ }}
{{- end }}
