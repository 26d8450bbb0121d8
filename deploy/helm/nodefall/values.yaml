# docs/chart.md explains these values.

# No image is published: docs/releasing.md says how to put one in a registry of yours.
image:
  repository: nodefall
  # Empty means the chart's appVersion.
  tag: ""
  # sha256:…, which wins over the tag.
  digest: ""
  pullPolicy: IfNotPresent
  pullSecrets: []

# Prefix of every object. The Terraform module sets it, since Workload Identity trusts accounts by name.
fullnameOverride: ""

# The cluster that this release runs in, for bootstrap and the watcher.
# PROJECT/LOCATION/NAME on GKE; elsewhere a name is enough.
cluster: ""

# The recommended way on GKE, which the Terraform module's watcher_plus_notices sets. It runs the watcher, which also takes
# Compute Engine's notices of lost VMs from config.subscription. There is then no starter and no bootstrap.
watcherPlusNotices: false

# nodefall's settings file. The keys are the flags' names. The chart sets store, temporal-dir, listen, cluster and watch itself.
config:
  project: ""
  subscription: []
  # Everything is worked out and stored, and nothing is sent, until this is false.
  shadow: true
  slack-channel: ""
  log-format: json
  # Any other setting goes here too. Keys do not: name them in secretFiles.
  # timezone: Asia/Seoul
  # report-schedule: "0 9 * * MON"
  # slack-responders: [U012AB3CD]
  # receivers:
  #   - {name: oncall, pagerduty: {routing-key-file: /secrets/pagerduty}}
  # prometheus:
  #   url: http://prometheus.monitoring:9090
  #   bearer-token-file: /secrets/prometheus

slack:
  # The bot token and the app-level token, for a Secret that the chart makes. Each wins over its existing Secret below.
  # Helm keeps them with the release, where `helm get values` shows them.
  token: ""
  appToken: ""
  # An existing Secret with the bot token. It may be missing in shadow mode.
  tokenSecret:
    name: nodefall-slack
    key: token
  # The app-level token (xapp-), which turns on the buttons and /nodefall. It may be missing.
  # It is read at start, so restart the Pods after adding it. Slack allows 10 sockets, and each worker holds one.
  appTokenSecret:
    # Empty means tokenSecret's.
    name: ""
    key: app-token

# Keys of existing Secrets, which the Pods that run the worker get as /secrets/NAME. They are for routing-key-file,
# secret-file and bearer-token-file. A changed key is seen without a restart; a missing one keeps a new Pod from starting.
#   pagerduty: {name: nodefall-pagerduty, key: routing-key}
secretFiles: {}

temporal:
  # Runs the Temporal CLI's server inside the one Pod, and implies sqlite.enabled. It is not meant for production.
  builtIn: false
  # Otherwise, an existing Temporal, self-hosted or Cloud.
  address: temporal-frontend.temporal:7233
  namespace: default
  # An existing Secret with an API key.
  apiKeySecret:
    name: ""
    key: api-key
  tls:
    # An API key, or any setting below, turns TLS on as well.
    enabled: false
    # An existing Secret with tls.crt and tls.key, for mTLS.
    clientSecret: ""
    # An existing Secret with ca.crt, for a server with a private CA.
    caSecret: ""
    serverName: ""

starter:
  replicas: 2
  serviceAccountAnnotations: {}
  resources:
    requests: {cpu: 100m, memory: 256Mi}
    limits: {memory: 512Mi}

worker:
  # False in a member cluster of a fleet, whose workers run elsewhere.
  enabled: true
  replicas: 2
  serviceAccountAnnotations: {}
  resources:
    requests: {cpu: 100m, memory: 256Mi}
    limits: {memory: 512Mi}

# One Pod with SQLite on a volume, in place of the starter, the worker and Firestore.
sqlite:
  enabled: false
  size: 5Gi
  # Empty means the cluster's default. It must give a disk, not a network file system.
  storageClass: ""

# An existing PostgreSQL, in place of Firestore.
postgres:
  # Without the password: postgres://nodefall@db.example.com/nodefall?sslmode=verify-full
  url: ""
  # An existing Secret with the password. Without a name, none is sent.
  passwordSecret:
    name: ""
    key: password
  # An existing Secret with ca.crt, for a server with a private CA.
  caSecret: ""

# The one Pod of sqlite.enabled or temporal.builtIn.
server:
  serviceAccountAnnotations: {}
  resources:
    requests: {cpu: 200m, memory: 512Mi}
    limits: {memory: 1Gi}

# Watches this cluster's API, in place of its log feed. With SQLite it runs inside the one Pod.
# A starter beside it takes config.subscription, if that is set. watcherPlusNotices needs no enabled here.
watcher:
  enabled: false
  # Unset means 2 on PostgreSQL, and otherwise 1.
  # replicas: 2
  serviceAccountAnnotations: {}
  resources:
    requests: {cpu: 100m, memory: 384Mi}
    limits: {memory: 768Mi}

# A Job that seeds and verifies the projection at every install and upgrade, once cluster is set.
# With SQLite there is no Job, and the one Pod gets its rights. The watcher needs neither.
bootstrap:
  enabled: true
  serviceAccountAnnotations: {}
  resources:
    requests: {cpu: 100m, memory: 256Mi}
    limits: {memory: 1Gi}

# Whose Spot label the Pods rule out: gke, eks (managed node groups), karpenter (EKS Auto Mode too) or aks.
# auto goes by what the API server shows, and is gke if it cannot tell. false names none.
# true names them all, which GKE Autopilot and EKS Auto Mode refuse.
keepOffSpot: auto
# The rule against Spot is added to each required Node term.
affinity: {}
nodeSelector: {}
tolerations: []
priorityClassName: ""
podAnnotations: {}
podLabels: {}
extraEnv: []
extraVolumes: []
extraVolumeMounts: []

# Yours are merged into these. null removes a key.
podSecurityContext:
  runAsNonRoot: true
  runAsUser: 65532
  runAsGroup: 65532
  fsGroup: 65532
  seccompProfile:
    type: RuntimeDefault
securityContext:
  readOnlyRootFilesystem: true
  allowPrivilegeEscalation: false
  capabilities:
    drop: [ALL]

# Lets in only the port of the metrics and probes.
networkPolicy:
  enabled: false
  # The peers that may reach that port. Empty means any.
  metricsFrom: []
  # Rules for what the Pods may reach besides DNS. Empty means anything.
  egress: []

# Keep this above config.shutdown-timeout, which is 20s by default. The built-in Temporal gets 10 more.
terminationGracePeriodSeconds: 30

# Both need the Prometheus Operator, and the rules need the ServiceMonitor.
serviceMonitor:
  enabled: false
  # Each scrape of each Pod makes two queries of the store.
  interval: 60s
  labels: {}
prometheusRule:
  enabled: false
  labels: {}
