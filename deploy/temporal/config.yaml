# enable-template
# One Temporal server on PostgreSQL, which is enough for an installation of Interlock. docs/temporal.md has the steps.
log: {stdout: true, level: warn}

persistence:
  # This cannot be changed once the database has been used.
  numHistoryShards: 64
  defaultStore: default
  visibilityStore: visibility
  datastores:
{{- range $store, $database := dict "default" "temporal" "visibility" "temporal_visibility" }}
    {{ $store }}:
      sql:
        pluginName: postgres12
        databaseName: {{ $database }}
        connectAddr: {{ printf "%s:%s" (env "SQL_HOST") (env "SQL_PORT" | default "5432") | quote }}
        connectProtocol: tcp
        user: {{ env "SQL_USER" | quote }}
        password: {{ env "SQL_PASSWORD" | quote }}
        maxConns: 8
        maxIdleConns: 8
        maxConnLifetime: 1h
        tls:
          enabled: {{ env "SQL_TLS" | default "false" }}
          caFile: {{ env "SQL_TLS_CA_FILE" | quote }}
          enableHostVerification: true
{{- end }}

{{- $address := env "BIND_ADDRESS" | default "127.0.0.1" }}
{{- $port := env "FRONTEND_PORT" | default "7233" | atoi }}

global:
  membership: {broadcastAddress: {{ quote $address }}}

# Only the first of these eight ports is for clients.
services:
{{- range $i, $service := list "frontend" "history" "matching" "worker" }}
  {{ $service }}:
    rpc: {bindOnIP: {{ quote $address }}, grpcPort: {{ add $port $i }}, membershipPort: {{ add $port $i 4 }}}
{{- end }}

clusterMetadata:
  failoverVersionIncrement: 10
  masterClusterName: active
  currentClusterName: active
  clusterInformation:
    active: {enabled: true, initialFailoverVersion: 1, rpcName: frontend, rpcAddress: {{ printf "%s:%d" $address $port | quote }}}
