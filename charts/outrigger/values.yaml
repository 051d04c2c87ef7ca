image:
  # Holds `outrigger` and `outrigger-operator`. `localhost` suits images loaded straight onto the nodes.
  registry: localhost
  # Default: the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent

# The namespaces to manage, each with a Role. Empty means all, with a ClusterRole.
watchNamespaces: []

operator:
  # One leads, and the others stand by.
  replicas: 2
  logLevel: info
  resources:
    requests: {cpu: 20m, memory: 64Mi}
    # The workers that check specs may take 160Mi of this.
    limits: {memory: 256Mi}
  # For the operator only. A sidecar is pulled with the secrets of the pod that it joins.
  imagePullSecrets: []
  podAnnotations: {}
  nodeSelector: {}
  tolerations: []
  priorityClassName: ""

sidecar:
  # A whole image reference, in place of the one that `image` gives. It pins sidecars across upgrades.
  image: ""
  # A connection's spec.sidecar.resources replaces these.
  resources:
    requests: {cpu: 10m, memory: 32Mi}
    # A sidecar takes its budgets from this. The operator lowers it to fit a LimitRange or a quota.
    limits: {memory: 256Mi}
  otel:
    # An OTLP/HTTP collector, such as http://otel-collector.monitoring:4318. Empty turns tracing off.
    endpoint: ""
    protocol: http/protobuf
  # More variables, such as OTEL_TRACES_SAMPLER. Anyone who can read a pod can read them.
  env:
    # Has the allocator hand large buffers back when they are freed. Its default keeps those up to 32 MiB.
    GLIBC_TUNABLES: glibc.malloc.mmap_threshold=2097152:glibc.malloc.trim_threshold=4194304
  # Gives the sidecar the RuntimeDefault seccomp profile, which the `restricted` Pod Security standard asks for.
  # Turn it off on OpenShift, where it moves a pod out of the `anyuid` constraint.
  seccompProfile: true
  # How many workloads roll at once when anything above changes. 0 holds every upgrade.
  maxConcurrentUpgrades: 1

crds:
  # The CRD is upgraded with the chart, and kept when the chart is uninstalled.
  install: true

admissionPolicy:
  # Lets only those who may patch a connection's target write or delete it. Any editor may disable it.
  enabled: true

rbac:
  # Adds McpConnections and McpGateways to the cluster's view, edit and admin roles.
  aggregate: true

networkPolicy:
  # Closes the operator's pods to everything but scrapes of their metrics.
  enabled: false
  # Who may scrape, as NetworkPolicy peers. Empty means nobody.
  metricsFrom: []

monitoring:
  # These two need the Prometheus Operator's CRDs.
  podMonitor:
    enabled: false
    interval: 30s
    labels: {}
  rules:
    enabled: false
    labels: {}
  # A ConfigMap for Grafana's dashboard sidecar.
  dashboard:
    enabled: false
    labels: {grafana_dashboard: "1"}
