apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "interlock.metadata" . | nindent 2 }}
spec:
  replicas: {{ .Values.replicas }}
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  selector:
    matchLabels:
      {{- include "interlock.selector" . | nindent 6 }}
  template:
    metadata:
      labels: {{ merge (include "interlock.selector" . | fromYaml) .Values.podLabels .Values.commonLabels | toJson }}
      annotations:
        # A worker reads its settings only as it starts.
        interlock/settings: {{ include "interlock.settings" . | sha256sum | quote }}
        {{- with .Values.podAnnotations }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
    spec:
      serviceAccountName: {{ include "interlock.serviceAccount" . }}
      enableServiceLinks: false
      priorityClassName: {{ .Values.priorityClassName | quote }}
      imagePullSecrets: {{ toJson .Values.imagePullSecrets }}
      nodeSelector: {{ toJson .Values.nodeSelector }}
      tolerations: {{ toJson .Values.tolerations }}
      affinity: {{ toJson .Values.affinity }}
      topologySpreadConstraints:
        {{- range list "kubernetes.io/hostname" "topology.kubernetes.io/zone" }}
        - topologyKey: {{ . }}
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              {{- include "interlock.selector" $ | nindent 14 }}
        {{- end }}
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: worker
          image: {{ required "image is required" .Values.image | quote }}
          env:
            {{- with .Values.aws.region }}
            - {name: AWS_REGION, value: {{ quote . }}}
            {{- end }}
            {{- range $name, $value := .Values.env }}
            - {name: {{ quote $name }}, value: {{ quote $value }}}
            {{- end }}
          {{- with .Values.envSecret }}
          envFrom:
            - secretRef: {name: {{ quote . }}}
          {{- end }}
          # The worker finds its settings here, and so does `kubectl exec -- /interlock-worker doctor`.
          workingDir: /etc/interlock/settings
          ports:
            - {name: metrics, containerPort: 9464}
          startupProbe:
            httpGet: {path: /healthz, port: metrics}
            periodSeconds: 2
            failureThreshold: 30
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: metrics}
            timeoutSeconds: 5
          resources: {{ toJson .Values.resources }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: settings, mountPath: /etc/interlock/settings, readOnly: true}
            {{- if .Values.filesSecret }}
            - {name: secrets, mountPath: /etc/interlock/secrets, readOnly: true}
            {{- end }}
      volumes:
        - name: settings
          configMap: {name: {{ .Release.Name | quote }}}
        {{- with .Values.filesSecret }}
        - name: secrets
          secret: {secretName: {{ quote . }}}
        {{- end }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "interlock.metadata" . | nindent 2 }}
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      {{- include "interlock.selector" . | nindent 6 }}
