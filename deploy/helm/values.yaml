# The image that you built from the Dockerfile, with its tag or digest. It is required.
image: ""
imagePullSecrets: []
replicas: 2

aws:
  # Leave it empty for a worker that serves only Kubernetes.
  region: ""
  # The role that the service account takes on, by IRSA: the CloudFormation stack's RoleARN.
  # Leave it empty with EKS Pod Identity.
  roleArn: ""

serviceAccount:
  # Set it to false to use an account that exists. The chart binds its roles to that all the same.
  create: true
  # It is the release's name by default. The stack's ServiceAccount must name it.
  name: ""
  annotations: {}

# The namespaces in which StatefulSets may be scaled down, and in which checks may run Jobs. They must exist.
# Only these are granted, and only these allowed.
scaleDownNamespaces: []

# The worker's interlock.yaml. temporal.address is required. The chart sets metrics.address and limits.namespaces.
# With `dryRun: true`, the chart's roles allow only reads.
settings:
  temporal: {address: ""}
  # Two replicas then keep to half of the account's quotas.
  aws: {rateShare: 0.25}
  log: {format: json}

# A Secret whose keys become variables, such as TEMPORAL_API_KEY and INTERLOCK_WEBHOOK_URL.
envSecret: ""
# A Secret whose keys become files in /etc/interlock/secrets, such as certificates and encryption keys.
filesSecret: ""
# More variables, by name.
env: {}

monitoring:
  # A PodMonitor and a PrometheusRule, for the Prometheus Operator.
  prometheusOperator: false
  # A ConfigMap that Grafana's sidecar loads.
  dashboard: false
  # For those objects, if your Prometheus selects by label.
  labels: {}

resources:
  requests: {cpu: 250m, memory: 512Mi}
  limits: {memory: 2Gi}
# With this class, a worker is the last pod to leave a node that it drains. GKE allows it only with a ResourceQuota.
priorityClassName: system-cluster-critical
# Keep the workers off spot instances if you can, since one storm may take them all.
nodeSelector: {}
tolerations: []
affinity: {}
podAnnotations: {}
podLabels: {}
# For every object of the chart, and for the pods.
commonLabels: {}
