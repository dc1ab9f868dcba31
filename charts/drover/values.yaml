operator:
  # A full reference. `make images` builds this one.
  image: drover-operator:v0.2.0
  imagePullPolicy: IfNotPresent
  # One replica leads. More of them shorten the pause after a node fails.
  replicas: 1
  # The only namespaces that the operator watches and has rights in. Empty means all.
  watchNamespaces: []
  # The only hosts that a Queue may name, besides the chart's own Redis: names, "*.suffix" or CIDR ranges.
  # Empty means any.
  allowedRedisHosts: []
  # Mark idle pods as the ones to remove when a fleet shrinks.
  podDeletionCost: true
  resources:
    requests: {cpu: 100m, memory: 150Mi}
    limits: {memory: 512Mi}
  podAnnotations: {}
  priorityClassName: ""
  nodeSelector: {}
  tolerations: []
  affinity: {}

worker:
  # A full reference. A Queue's pods take a new one the next time that they roll anyway.
  image: drover-worker:v0.2.0

# For the operator, the dashboard and Redis. Workers take theirs from the Queue's pod template.
imagePullSecrets: []

# Turn off for every release after the first in a cluster.
crds:
  enabled: true

# One Redis server, and the Secret drover-redis that Queues use by default.
redis:
  enabled: true
  # A full reference. It needs redis-server and redis-cli, 6.2 or newer.
  image: docker.io/library/redis:7
  imagePullPolicy: IfNotPresent
  # Turn off to supply the Secret yourself, with the keys password and url.
  createSecret: true
  # Other namespaces that get a copy of the Secret. They share one keyspace.
  shareWith: []
  # At this size Redis refuses new jobs and evicts none.
  maxMemory: 1gb
  # More arguments for redis-server, such as [--appendfsync, always].
  extraArgs: []
  storage:
    # Four times maxMemory or more. It can be raised if the storage class allows expansion.
    size: 8Gi
    # Empty selects the cluster's default class.
    className: ""
  # The memory limit is twice maxMemory, since rewriting the append-only file forks the server. A lower one is refused.
  resources:
    requests: {cpu: 100m, memory: 128Mi}
  # On OpenShift, which assigns the ids itself, those that are 999 are left out.
  podSecurityContext: {runAsUser: 999, runAsGroup: 999, fsGroup: 999}
  podAnnotations: {}
  priorityClassName: ""
  nodeSelector: {}
  tolerations: []
  affinity: {}

# The dashboard in the cluster, with sign-in. It runs from operator.image, and keeps to the operator's namespaces and Redis hosts.
dashboard:
  enabled: false
  # As browsers reach it, such as https://jobs.example. The redirect URI is this and /sign-in/callback.
  url: ""
  # How long a sign-in lasts. A person's groups are read again only at the next one.
  sessionLife: 8h
  oidc:
    issuer: ""
    clientID: ""
    # These Secrets are in the release's namespace. Name the second for a provider with a private CA.
    clientSecretRef: {name: "", key: client-secret}
    caSecretRef: {name: "", key: ca.crt}
    # Besides openid. Some providers need one for groups.
    scopes: [email]
    # These mean what the API server's --oidc flags do. The prefix "-" is none, and an empty one
    # is none for an email and the issuer and "#" for any other claim. With no groupsClaim nobody has groups.
    usernameClaim: email
    usernamePrefix: ""
    groupsClaim: ""
    groupsPrefix: ""
  # The names of the Secrets that it may read: all that your Queues' spec.redis refer to. Empty means any.
  redisSecrets: [drover-redis]
  ingress:
    enabled: false
    className: ""
    annotations: {}
    # Empty leaves the certificate to the ingress controller.
    tlsSecretName: ""
  resources:
    requests: {cpu: 50m, memory: 64Mi}
    limits: {memory: 512Mi}
  podAnnotations: {}
  priorityClassName: ""
  nodeSelector: {}
  tolerations: []
  affinity: {}

monitoring:
  # PodMonitors for the operator and all workers. Needs the Prometheus Operator.
  podMonitors: false
  # A PrometheusRule with the alerts in monitoring/alerts.yaml. Needs the Prometheus Operator.
  alerts: false
  # A ConfigMap that Grafana's dashboard sidecar loads.
  grafanaDashboard: false
  # Labels by which your Prometheus selects monitors and rules.
  labels: {}
