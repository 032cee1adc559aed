apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "interlock.metadata" . | nindent 2 }}
  {{- with .Values.aws.roleArn }}
  annotations:
    eks.amazonaws.com/role-arn: {{ . | quote }}
    eks.amazonaws.com/sts-regional-endpoints: "true"
  {{- end }}
---
# A node may have pods of any namespace.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ include "interlock.clusterName" . }}:drain
rules:
  - {apiGroups: [""], resources: [nodes], verbs: [get, list, watch, patch]}
  - {apiGroups: [""], resources: [pods], verbs: [list, watch, delete]}
  - {apiGroups: [""], resources: [pods/eviction, events], verbs: [create]}
  - {apiGroups: [""], resources: [persistentvolumeclaims], verbs: [get]}
  - {apiGroups: [""], resources: [persistentvolumes], verbs: [list, watch]}
  - {apiGroups: [""], resources: [namespaces], resourceNames: [kube-system], verbs: [get]}
  - {apiGroups: [apps], resources: [replicasets, statefulsets], verbs: [get]}
  - {apiGroups: [storage.k8s.io], resources: [volumeattachments], verbs: [list, watch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ include "interlock.clusterName" . }}:drain
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "{{ include "interlock.clusterName" . }}:drain"}
{{ include "interlock.subjects" . }}
---
# This one is bound only in scaleDownNamespaces.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ include "interlock.clusterName" . }}:scaledown
rules:
  - {apiGroups: [apps], resources: [statefulsets], verbs: [list, patch]}
  - {apiGroups: [apps], resources: [statefulsets/scale], verbs: [update]}
  - {apiGroups: [""], resources: [pods], verbs: [get, create, patch]}
  - {apiGroups: [""], resources: [pods/log], verbs: [get]}
  - {apiGroups: [""], resources: [persistentvolumeclaims], verbs: [list, patch, delete]}
  - {apiGroups: [batch], resources: [jobs], verbs: [get, create]}
  - {apiGroups: [discovery.k8s.io], resources: [endpointslices], verbs: [list]}
  - {apiGroups: [snapshot.storage.k8s.io], resources: [volumesnapshots], verbs: [get, create]}
{{- range .Values.scaleDownNamespaces }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: {{ include "interlock.clusterName" $ }}:scaledown
  namespace: {{ . | quote }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "{{ include "interlock.clusterName" $ }}:scaledown"}
{{ include "interlock.subjects" $ }}
{{- end }}
