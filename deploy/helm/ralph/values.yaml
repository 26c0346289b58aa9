image:
  # Required. Build deploy/Containerfile and push it to a registry of your own.
  repository: ""
  tag: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

# Required. The name of a Secret with the keys RALPH_APP_ID, RALPH_DATABASE_URL
# (PostgreSQL), RALPH_ADMIN_TOKEN and private-key.pem and, unless the workers
# poll, RALPH_WEBHOOK_SECRET.
appSecret: ""

# The name of a Secret whose keys become variables of the workers alone: the
# model keys and registry tokens that config names.
modelSecret: ""

# For GitHub Enterprise Server.
githubURL: ""
# Where GitHub reaches the web pods. It defaults to https:// and ingress.host.
# With neither, the workers poll.
publicURL: ""

# The server's file.
config:
  sandbox: bwrap
  agents:
    - {name: claude, kind: claude, model: sonnet, key_env: ANTHROPIC_API_KEY}

web:
  replicas: 2
  resources:
    requests: {cpu: 50m, memory: 128Mi}
    limits: {memory: 512Mi}
  dataSize: 1Gi
  podAnnotations: {}
  nodeSelector: {}
  tolerations: []
  podSecurityContext: {}
  securityContext: {}
  hostUsers: true

worker:
  replicas: 2
  # A worker runs config.concurrency.workers iterations at once.
  resources:
    requests: {cpu: "2", memory: 8Gi}
  # Mirrors, caches and workdirs. Losing them costs only time.
  dataSize: 50Gi
  podAnnotations: {}
  nodeSelector: {}
  tolerations: []
  # bubblewrap has to create namespaces and mount a fresh /proc, which the default
  # profiles forbid. Kubernetes unmasks /proc only in a pod with its own users.
  podSecurityContext:
    seccompProfile: {type: Unconfined}
    appArmorProfile: {type: Unconfined}
  securityContext:
    procMount: Unmasked
  hostUsers: false

# Keep this above config.timing.shutdown.
terminationGracePeriodSeconds: 60

# It routes /webhook only. The dashboard and /metrics stay inside the cluster.
ingress:
  host: ""
  className: ""
  tlsSecret: ""
  annotations: {}
