image:
  # Built from the repository's Dockerfile and pushed to a registry of yours.
  repository: unvisor
  # By default the chart's appVersion, with -cuda when gpus is above 0.
  tag: ""
  pullSecrets: []

# A Secret with store.keys (encryption at rest), keys.toml (bearer keys), and redis-password or redis-url.
secretName: unvisor

tls:
  # A Secret with tls.crt and tls.key. A renewed certificate is picked up without a restart.
  secretName: unvisor-tls
  # Also require client certificates, signed by that Secret's ca.crt.
  mutual: false

console:
  # The pages on which people enrol themselves, over TLS at the Service NAME-console:443. See docs/console.md.
  enabled: false
  # Where browsers reach that Service, such as https://faces.example.com/. Links begin with it.
  url: ""

# Per pod. With GPUs the server requires CUDA and never falls back to the CPU.
# The nodes need NVIDIA's driver 580 or later.
gpus: 0
# Per pod, as both request and limit. The server sizes its workers by the limit.
cpus: 4
memory: 4Gi
# Servers in each pod, on the ports from 50051 up. They split its cores and share its GPUs; see docs/deployment.md.
replicasPerPod: 1

# How long streams have to move off a pod that is stopping.
drainSeconds: 15

# Any other setting of docs/configuration.md, such as {enrolment_lifetime_days: 365}.
settings: {}

# A volume that holds a model folder, such as {persistentVolumeClaim: {claimName: unvisor-model-7}}.
# By default the image's own model.
modelVolume: {}

# The fewest pods, and the only number when autoscaling is off.
replicas: 2

autoscaling:
  # Needs unvisor_stream_load in the custom metrics API; see docs/deployment.md.
  enabled: true
  maxReplicas: 10
  # The share of capacity in use. Leave room for the streams of a pod that fails.
  targetLoad: 0.6

redis:
  # One Valkey pod with a volume. Turn it off to use the Secret's redis-url instead.
  enabled: true
  image: valkey/valkey:9.1
  maxmemory: 2gb
  # Twice maxmemory, as rewriting the append-only file forks the process.
  memory: 4Gi
  storage: 10Gi
  storageClassName: ""

monitoring:
  # A ServiceMonitor, the alert rules and the dashboard. Needs the Prometheus Operator.
  enabled: false
  # The labels by which your Prometheus selects monitors and rules.
  labels: {}

nodeSelector: {}
tolerations: []
