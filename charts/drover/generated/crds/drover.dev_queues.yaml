---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: queues.drover.dev
spec:
  group: drover.dev
  names:
    categories:
    - drover
    kind: Queue
    listKind: QueueList
    plural: queues
    shortNames:
    - dq
    singular: queue
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=="Serving")].status
      name: Serving
      type: string
    - jsonPath: .status.conditions[?(@.type=="Serving")].reason
      name: Status
      type: string
    - jsonPath: .status.conditions[?(@.type=="Warning")].reason
      name: Warning
      type: string
    - jsonPath: .status.backlog
      name: Backlog
      type: integer
    - jsonPath: .status.running
      name: Running
      type: integer
    - jsonPath: .status.oldestWait
      name: Wait
      type: string
    - jsonPath: .status.replicas
      name: Replicas
      type: integer
    - jsonPath: .status.processes
      name: Processes
      type: integer
    - jsonPath: .status.updatedAt
      name: Updated
      type: date
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.held
      name: Held
      priority: 1
      type: integer
    - jsonPath: .spec.format
      name: Format
      priority: 1
      type: string
    - jsonPath: .status.conditions[?(@.type=="Serving")].message
      name: Cause
      priority: 1
      type: string
    - jsonPath: .status.replicasReason
      name: Why
      priority: 1
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: Queue runs autoscaled workers for one or more Sidekiq, Resque
          or Laravel queues.
        properties:
          apiVersion:
            description: |-
              APIVersion defines the versioned schema of this representation of an object.
              Servers should convert recognized schemas to the latest internal value, and
              may reject unrecognized values.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#resources
            type: string
          kind:
            description: |-
              Kind is a string value representing the REST resource this object represents.
              Servers may infer this from the endpoint the client submits requests to.
              Cannot be updated.
              In CamelCase.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
            type: string
          metadata:
            type: object
          spec:
            description: Spec says where the jobs are and how to run them.
            properties:
              classPath:
                description: |-
                  ClassPath is a dotted path to the real class in a wrapper's payload, such
                  as `args.0.task`. Retry rules match that class. ActiveJob needs none.
                maxLength: 255
                minLength: 1
                type: string
              fairness:
                description: Fairness keeps one tenant's jobs from holding up the
                  others'. A change restarts no pod.
                properties:
                  key:
                    description: Key says whose job it is.
                    maxLength: 255
                    type: string
                    x-kubernetes-validations:
                    - message: must be names and numbers with a dot between them,
                        such as args.0.account_id
                      rule: self.matches('^[^][.$ ]+([.][^][. ]+)*$')
                    - message: must have an argument's number after args, counted
                        from 0, as in args.0.account_id
                      rule: '!self.matches(''^(args?|arguments)[.]'') || self.matches(''^args[.][0-9]+([.]|$)'')'
                  weights:
                    additionalProperties:
                      description: Weight is a key's share of slot time, relative
                        to the others.
                      format: int32
                      maximum: 1000000
                      minimum: 1
                      type: integer
                    description: Weights give some values of the key a larger share.
                      Any other has a weight of 1.
                    maxProperties: 1000
                    type: object
                required:
                - key
                type: object
              finishedJobs:
                description: FinishedJobs says what is kept of jobs that have succeeded
                  or been discarded. A change restarts no pod.
                properties:
                  keep:
                    description: |-
                      Keep is Summary, the default, for a job's id, class, times, pod and failures. Arguments adds the first
                      1,000 characters of those, and None keeps nothing. A change to less deletes what has been kept.
                    enum:
                    - Summary
                    - Arguments
                    - None
                    type: string
                type: object
              format:
                default: Sidekiq
                description: Format is the layout of keys and payloads in Redis.
                enum:
                - Sidekiq
                - Resque
                - Laravel
                type: string
              limits:
                description: Limits hold across all pods. A change restarts none.
                properties:
                  concurrency:
                    description: Concurrency is the most jobs that run at once.
                    format: int32
                    maximum: 1000000000
                    minimum: 1
                    type: integer
                  rate:
                    description: Rate is the most jobs that start in a period.
                    properties:
                      jobs:
                        description: Jobs is the number of starts.
                        format: int32
                        maximum: 1000000000
                        minimum: 1
                        type: integer
                      per:
                        default: 1s
                        description: Per is the period.
                        maxLength: 32
                        type: string
                        x-kubernetes-validations:
                        - message: must be a duration above zero in h, m, s or ms,
                            such as 30s or 1h30m
                          rule: self.matches('^([0-9]{1,5}([.][0-9]+)?h)?([0-9]{1,7}([.][0-9]+)?m)?([0-9]{1,9}([.][0-9]+)?s)?([0-9]{1,12}ms)?$')
                            && self != "" && duration(self) >= duration('1ms')
                    required:
                    - jobs
                    type: object
                  rules:
                    description: Rules limit the jobs of some classes, or of each
                      key. Every rule that matches a job applies.
                    items:
                      description: LimitRule limits the jobs that it matches. A job
                        that it holds back delays only those that must keep order
                        with it.
                      properties:
                        classes:
                          description: Classes are the job classes to match. `*` matches
                            any text. The default is every class.
                          items:
                            maxLength: 255
                            minLength: 1
                            pattern: ^[^,]*$
                            type: string
                          maxItems: 100
                          minItems: 1
                          type: array
                          x-kubernetes-list-type: atomic
                        concurrency:
                          description: Concurrency is the most jobs that run at once.
                            At 1, they run in strict order.
                          format: int32
                          maximum: 1000000000
                          minimum: 1
                          type: integer
                        key:
                          description: Key gives each of its values a limit of its
                            own. Without it, the matching jobs share one.
                          maxLength: 255
                          type: string
                          x-kubernetes-validations:
                          - message: must be names and numbers with a dot between
                              them, such as args.0.account_id
                            rule: self.matches('^[^][.$ ]+([.][^][. ]+)*$')
                          - message: must have an argument's number after args, counted
                              from 0, as in args.0.account_id
                            rule: '!self.matches(''^(args?|arguments)[.]'') || self.matches(''^args[.][0-9]+([.]|$)'')'
                        rate:
                          description: Rate is the most jobs that start in a period.
                          properties:
                            jobs:
                              description: Jobs is the number of starts.
                              format: int32
                              maximum: 1000000000
                              minimum: 1
                              type: integer
                            per:
                              default: 1s
                              description: Per is the period.
                              maxLength: 32
                              type: string
                              x-kubernetes-validations:
                              - message: must be a duration above zero in h, m, s
                                  or ms, such as 30s or 1h30m
                                rule: self.matches('^([0-9]{1,5}([.][0-9]+)?h)?([0-9]{1,7}([.][0-9]+)?m)?([0-9]{1,9}([.][0-9]+)?s)?([0-9]{1,12}ms)?$')
                                  && self != "" && duration(self) >= duration('1ms')
                          required:
                          - jobs
                          type: object
                      type: object
                      x-kubernetes-validations:
                      - message: set concurrency, rate or both
                        rule: has(self.concurrency) || has(self.rate)
                    maxItems: 100
                    minItems: 1
                    type: array
                    x-kubernetes-list-type: atomic
                type: object
              paused:
                description: Paused stops fetching. Running jobs finish, and the fleet
                  shrinks to minReplicas.
                type: boolean
              queues:
                description: |-
                  Queues are the Redis lists to take jobs from. With no weights they are
                  tried in strict order. The default is one list named after the Queue.
                items:
                  description: JobList is one Redis list of waiting jobs, which Sidekiq,
                    Resque and Laravel call a queue.
                  properties:
                    name:
                      description: |-
                        Name is the name that producers enqueue to. `*` in it matches any text, so
                        `*` alone is every list. The Resque format also has Ruby Resque's `?` and
                        `[a-z]`, and a leading `!` for lists to leave out. The Laravel format has no patterns.
                      maxLength: 255
                      minLength: 1
                      type: string
                    shared:
                      description: |-
                        Shared says that an earlier Queue is meant to serve this list too. Without it there is
                        a warning, and if that Queue is in another namespace, this one takes nothing from the list.
                      type: boolean
                    weight:
                      description: |-
                        Weight is how often this list is tried first, relative to the others.
                        Once any list has a weight, a missing one is 1.
                      format: int32
                      maximum: 1000000
                      minimum: 1
                      type: integer
                  required:
                  - name
                  type: object
                maxItems: 1000
                minItems: 1
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              redis:
                description: |-
                  Redis says how to reach the server. With no address, the URL comes from
                  the key `url` of the Secret `drover-redis` in the Queue's namespace.
                properties:
                  passwordSecretRef:
                    description: PasswordSecretRef holds the password. It overrides
                      the one in the URL.
                    properties:
                      key:
                        description: Key is the entry of the Secret that holds the
                          value.
                        maxLength: 253
                        pattern: ^[-._a-zA-Z0-9]+$
                        type: string
                      name:
                        description: Name is the Secret's name.
                        maxLength: 253
                        pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                        type: string
                    required:
                    - key
                    - name
                    type: object
                  prefix:
                    description: |-
                      Prefix is the key namespace, without its colon. The default is none for
                      Sidekiq and `resque` for Resque. For Laravel it is the whole of the app's
                      `REDIS_PREFIX`, such as `shop_database_`, and the default is none.
                    maxLength: 255
                    type: string
                  promotion:
                    description: |-
                      Promotion says who moves due scheduled jobs and retries to their lists.
                      All, the default, lets Drover do it. None leaves it to the stock servers on this Redis, and to Sidekiq's poller under the ruby handler.
                    enum:
                    - All
                    - None
                    type: string
                  sentinel:
                    description: Sentinel finds the current master, in place of a
                      URL.
                    properties:
                      addresses:
                        description: Addresses are the sentinels, each as `host:port`.
                        items:
                          maxLength: 300
                          pattern: ^([-._a-zA-Z0-9]+|\[[:.a-fA-F0-9]+\]):[0-9]{1,5}$
                          type: string
                        maxItems: 32
                        minItems: 1
                        type: array
                        x-kubernetes-list-type: atomic
                      database:
                        description: Database is the database number on the master.
                        format: int32
                        maximum: 1000000
                        minimum: 0
                        type: integer
                      masterName:
                        description: MasterName is the name that the sentinels know
                          the master by.
                        maxLength: 255
                        minLength: 1
                        type: string
                      passwordSecretRef:
                        description: PasswordSecretRef holds the sentinels' own password.
                        properties:
                          key:
                            description: Key is the entry of the Secret that holds
                              the value.
                            maxLength: 253
                            pattern: ^[-._a-zA-Z0-9]+$
                            type: string
                          name:
                            description: Name is the Secret's name.
                            maxLength: 253
                            pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                            type: string
                        required:
                        - key
                        - name
                        type: object
                    required:
                    - addresses
                    - masterName
                    type: object
                  tls:
                    description: TLS turns TLS on, as a `rediss://` URL does.
                    properties:
                      caSecretRef:
                        description: CASecretRef holds PEM certificates to trust in
                          place of the system's.
                        properties:
                          key:
                            description: Key is the entry of the Secret that holds
                              the value.
                            maxLength: 253
                            pattern: ^[-._a-zA-Z0-9]+$
                            type: string
                          name:
                            description: Name is the Secret's name.
                            maxLength: 253
                            pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                            type: string
                        required:
                        - key
                        - name
                        type: object
                      clientCertSecretRef:
                        description: ClientCertSecretRef names a Secret whose `tls.crt`
                          and `tls.key` are presented to the server.
                        properties:
                          name:
                            description: Name is the object's name.
                            maxLength: 253
                            pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                            type: string
                        required:
                        - name
                        type: object
                      insecureSkipVerify:
                        description: InsecureSkipVerify accepts any certificate, and
                          so any server that is on the way.
                        type: boolean
                      serverName:
                        description: ServerName is the name to ask for and to expect
                          in the certificate. The default is the host's.
                        maxLength: 253
                        pattern: ^[-._a-zA-Z0-9]+$
                        type: string
                    type: object
                    x-kubernetes-validations:
                    - message: 'insecureSkipVerify would ignore caSecretRef: set only
                        one'
                      rule: '!has(self.insecureSkipVerify) || !self.insecureSkipVerify
                        || !has(self.caSecretRef)'
                  url:
                    description: URL is a `redis://`, `rediss://` or `tcp://` URL
                      without a password, or `host:port`.
                    maxLength: 2048
                    type: string
                  urlSecretRef:
                    description: URLSecretRef holds the URL, which may then include
                      a password.
                    properties:
                      key:
                        description: Key is the entry of the Secret that holds the
                          value.
                        maxLength: 253
                        pattern: ^[-._a-zA-Z0-9]+$
                        type: string
                      name:
                        description: Name is the Secret's name.
                        maxLength: 253
                        pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                        type: string
                    required:
                    - key
                    - name
                    type: object
                  username:
                    description: Username is the ACL user. It overrides the one in
                      the URL.
                    maxLength: 255
                    type: string
                type: object
                x-kubernetes-validations:
                - message: set only one of url, urlSecretRef and sentinel
                  rule: '[has(self.url), has(self.urlSecretRef), has(self.sentinel)].filter(set,
                    set).size() <= 1'
                - fieldPath: .url
                  message: must be a redis://, rediss:// or tcp:// URL with a host,
                    or host:port
                  rule: '!has(self.url) || self.url.matches(''^((rediss?|tcp)://[^/?#
                    ][^ ]*|[-._a-zA-Z0-9]+(:[0-9]+){0,2}(/[0-9]+)?)$'')'
                - fieldPath: .url
                  message: 'must not hold a password: use passwordSecretRef, or put
                    the whole URL in urlSecretRef'
                  rule: '!has(self.url) || !self.url.matches(''(?i)://.*:.*@|password='')'
                - fieldPath: .url
                  message: must not hold a password, which a word before @ is unless
                    passwordSecretRef is set
                  rule: '!has(self.url) || !self.url.contains(''@'') || has(self.passwordSecretRef)'
              retryPolicyRef:
                description: |-
                  RetryPolicyRef names a RetryPolicy. Without one, Sidekiq jobs get
                  Sidekiq's 25 retries, Resque jobs get none, and Laravel jobs get their own tries.
                properties:
                  name:
                    description: Name is the object's name.
                    maxLength: 253
                    pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                    type: string
                required:
                - name
                type: object
              rollout:
                default: {}
                description: Rollout says how a change to the pods is tried before
                  it replaces them.
                properties:
                  trial:
                    default: 30s
                    description: |-
                      Trial is how long one new pod works beside the old ones. The rollout is halted
                      if it fails jobs that they do not. With 0s, or the strategy Recreate, there
                      is no such pod, and the old ones are replaced as soon as new ones are ready.
                    maxLength: 32
                    type: string
                    x-kubernetes-validations:
                    - message: must be a duration in h, m, s or ms, such as 30s or
                        1h30m
                      rule: self.matches('^([0-9]{1,5}([.][0-9]+)?h)?([0-9]{1,7}([.][0-9]+)?m)?([0-9]{1,9}([.][0-9]+)?s)?([0-9]{1,12}ms)?$')
                        && self != ""
                type: object
              scaling:
                default: {}
                description: Scaling bounds the number of pods.
                properties:
                  maxReplicas:
                    default: 10
                    description: MaxReplicas is the most pods.
                    format: int32
                    maximum: 10000
                    minimum: 1
                    type: integer
                  minReplicas:
                    default: 1
                    description: |-
                      MinReplicas is the fewest pods. 0 scales to zero, which also stops any
                      scheduler that the app runs in its worker process.
                    format: int32
                    minimum: 0
                    type: integer
                  targetWait:
                    default: 5s
                    description: |-
                      TargetWait is how long a job may wait for a worker. The autoscaler asks
                      for the fewest pods that keep the wait under it.
                    maxLength: 32
                    type: string
                    x-kubernetes-validations:
                    - message: must be a duration above zero in h, m, s or ms, such
                        as 30s or 1h30m
                      rule: self.matches('^([0-9]{1,5}([.][0-9]+)?h)?([0-9]{1,7}([.][0-9]+)?m)?([0-9]{1,9}([.][0-9]+)?s)?([0-9]{1,12}ms)?$')
                        && self != "" && duration(self) >= duration('1ms')
                type: object
                x-kubernetes-validations:
                - fieldPath: .minReplicas
                  message: must not exceed maxReplicas, whose default is 10
                  rule: '!has(self.minReplicas) || !has(self.maxReplicas) || self.minReplicas
                    <= self.maxReplicas'
              worker:
                description: Worker describes the pods. A change here rolls them.
                properties:
                  concurrency:
                    description: |-
                      Concurrency is the number of jobs that one pod runs at once, or with
                      handler.ruby.processes, one process. The default is the stock worker's: 5 for Sidekiq, and otherwise 1.
                    format: int32
                    maximum: 10000
                    minimum: 1
                    type: integer
                  drainTimeout:
                    default: 1h
                    description: |-
                      DrainTimeout is how long a stopping pod lets its jobs run before it puts
                      them back. The pod exits as soon as they end.
                    maxLength: 32
                    type: string
                    x-kubernetes-validations:
                    - message: must be a duration in h, m, s or ms, such as 30s or
                        1h30m
                      rule: self.matches('^([0-9]{1,5}([.][0-9]+)?h)?([0-9]{1,7}([.][0-9]+)?m)?([0-9]{1,9}([.][0-9]+)?s)?([0-9]{1,12}ms)?$')
                        && self != ""
                  entrypoint:
                    description: Entrypoint starts the worker through a wrapper. `{}`
                      is the image's own ENTRYPOINT.
                    properties:
                      args:
                        description: Args come before the worker's command, such as
                          `[bundle, exec]`.
                        items:
                          type: string
                        maxItems: 256
                        type: array
                        x-kubernetes-list-type: atomic
                      command:
                        description: Command replaces the image's ENTRYPOINT.
                        items:
                          type: string
                        maxItems: 256
                        type: array
                        x-kubernetes-list-type: atomic
                    type: object
                  env:
                    description: Env sets environment variables, as in a container.
                    items:
                      description: EnvVar represents an environment variable present
                        in a Container.
                      properties:
                        name:
                          description: |-
                            Name of the environment variable.
                            May consist of any printable ASCII characters except '='.
                          type: string
                        value:
                          description: |-
                            Variable references $(VAR_NAME) are expanded
                            using the previously defined environment variables in the container and
                            any service environment variables. If a variable cannot be resolved,
                            the reference in the input string will be unchanged. Double $$ are reduced
                            to a single $, which allows for escaping the $(VAR_NAME) syntax: i.e.
                            "$$(VAR_NAME)" will produce the string literal "$(VAR_NAME)".
                            Escaped references will never be expanded, regardless of whether the variable
                            exists or not.
                            Defaults to "".
                          type: string
                        valueFrom:
                          description: Source for the environment variable's value.
                            Cannot be used if value is not empty.
                          properties:
                            configMapKeyRef:
                              description: Selects a key of a ConfigMap.
                              properties:
                                key:
                                  description: |-
                                    The key to select from the ConfigMap's Data field.
                                    Keys in the BinaryData field are not currently propagated to container env vars.
                                  type: string
                                name:
                                  default: ""
                                  description: |-
                                    Name of the referent.
                                    This field is effectively required, but due to backwards compatibility is
                                    allowed to be empty. Instances of this type with an empty value here are
                                    almost certainly wrong.
                                    More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#names
                                  type: string
                                optional:
                                  description: Specify whether the ConfigMap or its
                                    key must be defined
                                  type: boolean
                              required:
                              - key
                              type: object
                              x-kubernetes-map-type: atomic
                            fieldRef:
                              description: |-
                                Selects a field of the pod: supports metadata.name, metadata.namespace, `metadata.labels['<KEY>']`, `metadata.annotations['<KEY>']`,
                                spec.nodeName, spec.serviceAccountName, status.hostIP, status.podIP, status.podIPs.
                              properties:
                                apiVersion:
                                  description: Version of the schema the FieldPath
                                    is written in terms of, defaults to "v1".
                                  type: string
                                fieldPath:
                                  description: Path of the field to select in the
                                    specified API version.
                                  type: string
                              required:
                              - fieldPath
                              type: object
                              x-kubernetes-map-type: atomic
                            fileKeyRef:
                              description: |-
                                FileKeyRef selects a key of the env file.
                                Requires the EnvFiles feature gate to be enabled.
                              properties:
                                key:
                                  description: |-
                                    The key within the env file. An invalid key will prevent the pod from starting.
                                    The keys defined within a source may consist of any printable ASCII characters except '='.
                                    During Alpha stage of the EnvFiles feature gate, the key size is limited to 128 characters.
                                  type: string
                                optional:
                                  default: false
                                  description: |-
                                    Specify whether the file or its key must be defined. If the file or key
                                    does not exist, then the env var is not published.
                                    If optional is set to true and the specified key does not exist,
                                    the environment variable will not be set in the Pod's containers.

                                    If optional is set to false and the specified key does not exist,
                                    an error will be returned during Pod creation.
                                  type: boolean
                                path:
                                  description: |-
                                    The path within the volume from which to select the file.
                                    Must be relative and may not contain the '..' path or start with '..'.
                                  type: string
                                volumeName:
                                  description: The name of the volume mount containing
                                    the env file.
                                  type: string
                              required:
                              - key
                              - path
                              - volumeName
                              type: object
                              x-kubernetes-map-type: atomic
                            resourceFieldRef:
                              description: |-
                                Selects a resource of the container: only resources limits and requests
                                (limits.cpu, limits.memory, limits.ephemeral-storage, requests.cpu, requests.memory and requests.ephemeral-storage) are currently supported.
                              properties:
                                containerName:
                                  description: 'Container name: required for volumes,
                                    optional for env vars'
                                  type: string
                                divisor:
                                  anyOf:
                                  - type: integer
                                  - type: string
                                  description: Specifies the output format of the
                                    exposed resources, defaults to "1"
                                  pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                  x-kubernetes-int-or-string: true
                                resource:
                                  description: 'Required: resource to select'
                                  type: string
                              required:
                              - resource
                              type: object
                              x-kubernetes-map-type: atomic
                            secretKeyRef:
                              description: Selects a key of a secret in the pod's
                                namespace
                              properties:
                                key:
                                  description: The key of the secret to select from.  Must
                                    be a valid secret key.
                                  type: string
                                name:
                                  default: ""
                                  description: |-
                                    Name of the referent.
                                    This field is effectively required, but due to backwards compatibility is
                                    allowed to be empty. Instances of this type with an empty value here are
                                    almost certainly wrong.
                                    More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#names
                                  type: string
                                optional:
                                  description: Specify whether the Secret or its key
                                    must be defined
                                  type: boolean
                              required:
                              - key
                              type: object
                              x-kubernetes-map-type: atomic
                          type: object
                      required:
                      - name
                      type: object
                    type: array
                    x-kubernetes-list-type: atomic
                  envFrom:
                    description: EnvFrom takes environment variables from ConfigMaps
                      and Secrets, as in a container.
                    items:
                      description: EnvFromSource represents the source of a set of
                        ConfigMaps or Secrets
                      properties:
                        configMapRef:
                          description: The ConfigMap to select from
                          properties:
                            name:
                              default: ""
                              description: |-
                                Name of the referent.
                                This field is effectively required, but due to backwards compatibility is
                                allowed to be empty. Instances of this type with an empty value here are
                                almost certainly wrong.
                                More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#names
                              type: string
                            optional:
                              description: Specify whether the ConfigMap must be defined
                              type: boolean
                          type: object
                          x-kubernetes-map-type: atomic
                        prefix:
                          description: |-
                            Optional text to prepend to the name of each environment variable.
                            May consist of any printable ASCII characters except '='.
                          type: string
                        secretRef:
                          description: The Secret to select from
                          properties:
                            name:
                              default: ""
                              description: |-
                                Name of the referent.
                                This field is effectively required, but due to backwards compatibility is
                                allowed to be empty. Instances of this type with an empty value here are
                                almost certainly wrong.
                                More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#names
                              type: string
                            optional:
                              description: Specify whether the Secret must be defined
                              type: boolean
                          type: object
                          x-kubernetes-map-type: atomic
                      type: object
                    type: array
                    x-kubernetes-list-type: atomic
                  handler:
                    description: Handler says how to run a job.
                    properties:
                      exec:
                        description: |-
                          Exec starts a command for each job, with the payload on stdin. Exit 0 is
                          success, 65 is a failure not to retry, and anything else is retried.
                        properties:
                          command:
                            description: Command is the program and its arguments.
                              No shell reads it.
                            items:
                              type: string
                            maxItems: 256
                            minItems: 1
                            type: array
                            x-kubernetes-list-type: atomic
                            x-kubernetes-validations:
                            - message: must start with a program
                              rule: self.size() == 0 || self[0] != ""
                        required:
                        - command
                        type: object
                      go:
                        description: Go runs your binary, built on Drover's package
                          `worker`.
                        properties:
                          command:
                            description: Command is the program and its arguments.
                              No shell reads it.
                            items:
                              type: string
                            maxItems: 256
                            minItems: 1
                            type: array
                            x-kubernetes-list-type: atomic
                            x-kubernetes-validations:
                            - message: must start with a program
                              rule: self.size() == 0 || self[0] != ""
                        required:
                        - command
                        type: object
                      http:
                        description: |-
                          HTTP posts each payload. 2xx is success, 422 is a failure not to retry,
                          and anything else is retried.
                        properties:
                          url:
                            description: URL receives the jobs. If worker.image serves
                              it, the host is localhost.
                            maxLength: 2048
                            type: string
                        required:
                        - url
                        type: object
                        x-kubernetes-validations:
                        - fieldPath: .url
                          message: must be an http:// or https:// URL with a host
                          rule: self.url.matches('^https?://[^/?# ][^ ]*$')
                        - fieldPath: .url
                          message: must not hold a password, which anyone who can
                            read the pods would see
                          rule: '!self.url.matches(''^https?://[^/?#]*:[^/?#]*@'')'
                      laravel:
                        description: Laravel runs an unchanged Laravel app's jobs,
                          in resident processes with Laravel's own worker loop.
                        properties:
                          command:
                            description: Command starts PHP. The default is `php`.
                            items:
                              type: string
                            maxItems: 256
                            minItems: 1
                            type: array
                            x-kubernetes-list-type: atomic
                            x-kubernetes-validations:
                            - message: must start with a program
                              rule: self.size() == 0 || self[0] != ""
                          connection:
                            description: Connection is the one in the app's config/queue.php,
                              as for `queue:work`. The default is the app's.
                            maxLength: 256
                            type: string
                          directory:
                            description: Directory is the one that holds `artisan`.
                              The default is the working directory.
                            maxLength: 1024
                            type: string
                          maxMemory:
                            anyOf:
                            - type: integer
                            - type: string
                            description: MaxMemory replaces a process in which PHP
                              holds this much after a job, as `--memory` does. The
                              default is 128Mi.
                            pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                            x-kubernetes-int-or-string: true
                        type: object
                      native:
                        description: |-
                          Native runs your stock Sidekiq, Resque or Laravel worker. Drover scales it,
                          promotes due jobs and stops it; fetching and retries stay its own.
                        properties:
                          command:
                            description: Command is the program and its arguments.
                              No shell reads it.
                            items:
                              type: string
                            maxItems: 256
                            minItems: 1
                            type: array
                            x-kubernetes-list-type: atomic
                            x-kubernetes-validations:
                            - message: must start with a program
                              rule: self.size() == 0 || self[0] != ""
                        required:
                        - command
                        type: object
                      php:
                        description: PHP runs unchanged php-resque classes, in a fork
                          for each job.
                        properties:
                          command:
                            description: Command starts PHP. The default is `php`.
                            items:
                              type: string
                            maxItems: 256
                            minItems: 1
                            type: array
                            x-kubernetes-list-type: atomic
                            x-kubernetes-validations:
                            - message: must start with a program
                              rule: self.size() == 0 || self[0] != ""
                          require:
                            description: Require is the file that loads the app, as
                              php-resque's APP_INCLUDE.
                            type: string
                        type: object
                      ruby:
                        description: Ruby runs unchanged Sidekiq, ActiveJob and Resque
                          classes in a resident process.
                        properties:
                          command:
                            description: Command starts Ruby. The default is `bundle
                              exec ruby` beside a Gemfile, else `ruby`.
                            items:
                              type: string
                            maxItems: 256
                            minItems: 1
                            type: array
                            x-kubernetes-list-type: atomic
                            x-kubernetes-validations:
                            - message: must start with a program
                              rule: self.size() == 0 || self[0] != ""
                          configFile:
                            description: ConfigFile is the app's sidekiq.yml, as for
                              `sidekiq -C`.
                            type: string
                          maxMemory:
                            anyOf:
                            - type: integer
                            - type: string
                            description: MaxMemory replaces a process that uses more,
                              once its jobs have ended. The default is no limit.
                            pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                            x-kubernetes-int-or-string: true
                          processes:
                            description: Processes boots the app once in each pod
                              and forks it. The default is one process, and no fork.
                            properties:
                              max:
                                description: Max is the number that a pod can grow
                                  to.
                                format: int32
                                maximum: 100
                                minimum: 1
                                type: integer
                              min:
                                default: 1
                                description: Min is the number that a pod starts with,
                                  and has at rest.
                                format: int32
                                maximum: 100
                                minimum: 1
                                type: integer
                            required:
                            - max
                            type: object
                            x-kubernetes-validations:
                            - fieldPath: .min
                              message: must not be more than max
                              rule: self.min <= self.max
                          require:
                            description: Require is the file or Rails directory that
                              loads the app, as for `sidekiq -r`.
                            type: string
                        type: object
                    type: object
                    x-kubernetes-validations:
                    - message: set exactly one of exec, http, go, ruby, php, laravel
                        and native
                      rule: '[has(self.exec), has(self.http), has(self.go), has(self.ruby),
                        has(self.php), has(self.laravel), has(self.native)].filter(set,
                        set).size() == 1'
                  image:
                    description: |-
                      Image is your application's image, unchanged. The worker replaces its CMD,
                      and its ENTRYPOINT too unless entrypoint is set. With the http handler
                      the image is optional, and runs as it is beside the worker.
                    maxLength: 1024
                    minLength: 1
                    type: string
                  jobTimeout:
                    description: |-
                      JobTimeout fails a job that runs longer. The default is no limit, except
                      that the laravel handler has the 60s of `queue:work`.
                    maxLength: 32
                    type: string
                    x-kubernetes-validations:
                    - message: must be a duration above zero in h, m, s or ms, such
                        as 30s or 1h30m
                      rule: self.matches('^([0-9]{1,5}([.][0-9]+)?h)?([0-9]{1,7}([.][0-9]+)?m)?([0-9]{1,9}([.][0-9]+)?s)?([0-9]{1,12}ms)?$')
                        && self != "" && duration(self) >= duration('1ms')
                  resources:
                    description: |-
                      Resources are those of the container that runs your image. With
                      handler.ruby.processes they are for one process, and the pod has them for each.
                    properties:
                      claims:
                        description: |-
                          Claims lists the names of resources, defined in spec.resourceClaims,
                          that are used by this container.

                          This field depends on the
                          DynamicResourceAllocation feature gate.

                          This field is immutable. It can only be set for containers.
                        items:
                          description: ResourceClaim references one entry in PodSpec.ResourceClaims.
                          properties:
                            name:
                              description: |-
                                Name must match the name of one entry in pod.spec.resourceClaims of
                                the Pod where this field is used. It makes that resource available
                                inside a container.
                              type: string
                            request:
                              description: |-
                                Request is the name chosen for a request in the referenced claim.
                                If empty, everything from the claim is made available, otherwise
                                only the result of this request.
                              type: string
                          required:
                          - name
                          type: object
                        type: array
                        x-kubernetes-list-map-keys:
                        - name
                        x-kubernetes-list-type: map
                      limits:
                        additionalProperties:
                          anyOf:
                          - type: integer
                          - type: string
                          pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                          x-kubernetes-int-or-string: true
                        description: |-
                          Limits describes the maximum amount of compute resources allowed.
                          More info: https://kubernetes.io/docs/concepts/configuration/manage-resources-containers/
                        type: object
                      requests:
                        additionalProperties:
                          anyOf:
                          - type: integer
                          - type: string
                          pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                          x-kubernetes-int-or-string: true
                        description: |-
                          Requests describes the minimum amount of compute resources required.
                          If Requests is omitted for a container, it defaults to Limits if that is explicitly specified,
                          otherwise to an implementation-defined value. Requests cannot exceed Limits.
                          More info: https://kubernetes.io/docs/concepts/configuration/manage-resources-containers/
                        type: object
                    type: object
                  runtimeImage:
                    description: |-
                      RuntimeImage is the image that supplies drover-worker. The default is the
                      operator's, as of the last change to the pods.
                    maxLength: 1024
                    minLength: 1
                    type: string
                  strategy:
                    description: Strategy is how pods are replaced, as in a Deployment.
                    properties:
                      rollingUpdate:
                        description: |-
                          Rolling update config params. Present only if DeploymentStrategyType =
                          RollingUpdate.
                        properties:
                          maxSurge:
                            anyOf:
                            - type: integer
                            - type: string
                            description: |-
                              The maximum number of pods that can be scheduled above the desired number of
                              pods.
                              Value can be an absolute number (ex: 5) or a percentage of desired pods (ex: 10%).
                              This can not be 0 if MaxUnavailable is 0.
                              Absolute number is calculated from percentage by rounding up.
                              Defaults to 25%.
                              Example: when this is set to 30%, the new ReplicaSet can be scaled up immediately when
                              the rolling update starts, such that the total number of old and new pods do not exceed
                              130% of desired pods. Once old pods have been killed,
                              new ReplicaSet can be scaled up further, ensuring that total number of pods running
                              at any time during the update is at most 130% of desired pods.
                            x-kubernetes-int-or-string: true
                          maxUnavailable:
                            anyOf:
                            - type: integer
                            - type: string
                            description: |-
                              The maximum number of pods that can be unavailable during the update.
                              Value can be an absolute number (ex: 5) or a percentage of desired pods (ex: 10%).
                              Absolute number is calculated from percentage by rounding down.
                              This can not be 0 if MaxSurge is 0.
                              Defaults to 25%.
                              Example: when this is set to 30%, the old ReplicaSet can be scaled down to 70% of desired pods
                              immediately when the rolling update starts. Once new pods are ready, old ReplicaSet
                              can be scaled down further, followed by scaling up the new ReplicaSet, ensuring
                              that the total number of pods available at all times during the update is at
                              least 70% of desired pods.
                            x-kubernetes-int-or-string: true
                        type: object
                      type:
                        description: Type of deployment. Can be "Recreate" or "RollingUpdate".
                          Default is RollingUpdate.
                        type: string
                    type: object
                  template:
                    description: Template is strategically merged over the generated
                      pod template.
                    properties:
                      metadata:
                        description: Metadata is added to the pods.
                        properties:
                          annotations:
                            additionalProperties:
                              type: string
                            description: Annotations are added to the pods.
                            type: object
                          labels:
                            additionalProperties:
                              type: string
                            description: Labels are added to the pods.
                            type: object
                        type: object
                      spec:
                        description: |-
                          Spec is any part of a pod's spec. The main container is `worker`. With
                          the http handler, your image is the init container `app`. Other containers
                          become sidecars, which are stopped once the worker has drained.
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                    type: object
                required:
                - handler
                type: object
                x-kubernetes-validations:
                - fieldPath: .image
                  message: every handler but http runs in your image
                  reason: FieldValueRequired
                  rule: has(self.image) || has(self.handler.http)
                - fieldPath: .jobTimeout
                  message: cannot apply to the native handler, whose stock process
                    runs the jobs
                  reason: FieldValueForbidden
                  rule: '!has(self.handler.native) || !has(self.jobTimeout)'
                - fieldPath: .runtimeImage
                  message: cannot apply to the go handler, whose binary has the worker
                    built in
                  reason: FieldValueForbidden
                  rule: '!has(self.handler.go) || !has(self.runtimeImage)'
                - fieldPath: .entrypoint
                  message: cannot apply to the http handler, whose image runs as it
                    is
                  reason: FieldValueForbidden
                  rule: '!has(self.handler.http) || !has(self.entrypoint)'
            required:
            - worker
            type: object
            x-kubernetes-validations:
            - fieldPath: .format
              message: the php handler runs php-resque classes, so format must be
                Resque
              rule: '!has(self.worker.handler.php) || self.format == ''Resque'''
            - fieldPath: .format
              message: the laravel handler runs Laravel's jobs, so format must be
                Laravel
              rule: '!has(self.worker.handler.laravel) || self.format == ''Laravel'''
            - fieldPath: .limits
              message: cannot apply to the native handler, whose stock process does
                the fetching
              reason: FieldValueForbidden
              rule: '!has(self.worker.handler.native) || !has(self.limits)'
            - fieldPath: .fairness
              message: cannot apply to the native handler, whose stock process does
                the fetching
              reason: FieldValueForbidden
              rule: '!has(self.worker.handler.native) || !has(self.fairness)'
            - fieldPath: .paused
              message: cannot apply to the native handler, whose stock process does
                the fetching
              reason: FieldValueForbidden
              rule: '!has(self.worker.handler.native) || !has(self.paused) || !self.paused'
            - fieldPath: .retryPolicyRef
              message: cannot apply to native Sidekiq or Laravel, which do their own
                retries
              reason: FieldValueForbidden
              rule: '!has(self.worker.handler.native) || self.format == ''Resque''
                || !has(self.retryPolicyRef)'
            - fieldPath: .queues
              message: native Sidekiq cannot fetch from *; name each list
              rule: '!has(self.worker.handler.native) || !has(self.queues) || self.format
                != ''Sidekiq'' || self.queues.all(q, !q.name.contains(''*''))'
            - fieldPath: .queues
              message: native Resque and Laravel fetch in strict order, so they take
                no weights
              rule: '!has(self.worker.handler.native) || !has(self.queues) || self.format
                == ''Sidekiq'' || self.queues.all(q, !has(q.weight))'
            - fieldPath: .queues
              message: a stock process cannot fetch from a list whose name has a comma
              rule: '!has(self.worker.handler.native) || !has(self.queues) || self.queues.all(q,
                !q.name.contains('',''))'
            - fieldPath: .format
              message: the ruby handler runs Sidekiq and Resque classes, so format
                cannot be Laravel
              rule: '!has(self.worker.handler.ruby) || self.format != ''Laravel'''
            - fieldPath: .queues
              message: Laravel keeps no set of its lists for a pattern to match; name
                each list
              rule: '!has(self.queues) || self.format != ''Laravel'' || self.queues.all(q,
                !q.name.contains(''*''))'
            - fieldPath: .queues
              message: a name that ends in :delayed, :reserved or :notify is the key
                of another of Laravel's lists
              rule: '!has(self.queues) || self.format != ''Laravel'' || self.queues.all(q,
                !q.name.endsWith('':delayed'') && !q.name.endsWith('':reserved'')
                && !q.name.endsWith('':notify''))'
            - fieldPath: .finishedJobs
              message: cannot apply to the native handler, whose stock process tells
                of no finished job
              reason: FieldValueForbidden
              rule: '!has(self.worker.handler.native) || !has(self.finishedJobs)'
          status:
            default:
              observedGeneration: -1
            description: Status is what the operator last saw.
            properties:
              backlog:
                description: Backlog is the number of jobs that wait only for a slot.
                  Like running, it is left out until Redis has been read.
                format: int64
                type: integer
              conditions:
                description: |-
                  Conditions are Ready, Serving, Warning, RedisReachable, PolicyResolved, WorkersHealthy,
                  EvictionSafe, Paused, CircuitOpen, ResizeRefused and Stalled.
                items:
                  description: Condition contains details for one aspect of the current
                    state of this API Resource.
                  properties:
                    lastTransitionTime:
                      description: |-
                        lastTransitionTime is the last time the condition transitioned from one status to another.
                        This should be when the underlying condition changed.  If that is not known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: |-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      description: |-
                        observedGeneration represents the .metadata.generation that the condition was set based upon.
                        For instance, if .metadata.generation is currently 12, but the .status.conditions[x].observedGeneration is 9, the condition is out of date
                        with respect to the current state of the instance.
                      format: int64
                      minimum: 0
                      type: integer
                    reason:
                      description: |-
                        reason contains a programmatic identifier indicating the reason for the condition's last transition.
                        Producers of specific condition types may define expected values and meanings for this field,
                        and whether the values are considered a guaranteed API.
                        The value should be a CamelCase string.
                        This field may not be empty.
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      maxLength: 316
                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              held:
                description: Held is the number of jobs that a limit rule keeps back.
                format: int64
                type: integer
              observedGeneration:
                description: ObservedGeneration is the generation of the spec that
                  this status describes.
                format: int64
                type: integer
              oldestWait:
                description: OldestWait is the age of the oldest waiting job. Where
                  payloads carry no time, it is a lower bound such as `>45s`.
                type: string
              processes:
                description: Processes is the number that the pods run in all, if
                  they have handler.ruby.processes.
                format: int64
                type: integer
              readyReplicas:
                description: ReadyReplicas is the number of pods whose handler has
                  booted.
                format: int32
                type: integer
              replicas:
                description: Replicas is the number of pods asked for.
                format: int32
                type: integer
              replicasReason:
                description: ReplicasReason says why there are that many pods and
                  processes.
                type: string
              revision:
                description: Revision names the pod template that serves. During a
                  trial, and after a halt, it is the old one.
                type: string
              rollout:
                description: Rollout is how the newest revision stands.
                properties:
                  message:
                    description: Message says the same to a person.
                    type: string
                  outcomes:
                    description: |-
                      Outcomes are those of the trial: first of all classes together, and then
                      of up to ten, starting with those that the new revision failed most.
                    items:
                      description: ClassOutcomes is what both revisions made of one
                        class of job.
                      properties:
                        class:
                          description: Class is empty for all classes together.
                          type: string
                        error:
                          description: Error is the class of the new revision's commonest
                            error.
                          type: string
                        new:
                          description: New counts the new revision's.
                          properties:
                            failed:
                              description: Failed counts those of them that failed.
                              format: int64
                              type: integer
                            ran:
                              description: Ran counts those that have ended.
                              format: int64
                              type: integer
                          required:
                          - failed
                          - ran
                          type: object
                        old:
                          description: Old counts the old revision's runs. Workers
                            of release 0.1.0 count none by class.
                          properties:
                            failed:
                              description: Failed counts those of them that failed.
                              format: int64
                              type: integer
                            ran:
                              description: Ran counts those that have ended.
                              format: int64
                              type: integer
                          required:
                          - failed
                          - ran
                          type: object
                      required:
                      - new
                      - old
                      type: object
                    type: array
                    x-kubernetes-list-type: atomic
                  phase:
                    description: Phase is Starting, Trial, Halted, Replacing or Complete.
                    type: string
                  revision:
                    description: Revision names the newest pod template.
                    type: string
                  trial:
                    description: Trial is the id of the revision's trial, if it has
                      had one.
                    type: string
                  trialStarted:
                    description: TrialStarted is when the pod on trial was let take
                      jobs.
                    format: date-time
                    type: string
                required:
                - phase
                - revision
                type: object
              running:
                description: Running is the number of jobs that are with workers.
                format: int64
                type: integer
              runtimeImage:
                description: RuntimeImage is the image that supplies drover-worker
                  to those pods.
                type: string
              startingReplicas:
                description: StartingReplicas is the number of pods asked for that
                  have yet to boot.
                format: int32
                type: integer
              updatedAt:
                description: UpdatedAt is when the figures were read. It stands still
                  while none changes, and while Redis or the operator is away.
                format: date-time
                type: string
            type: object
        required:
        - spec
        type: object
        x-kubernetes-validations:
        - message: metadata.name must be at most 63 characters, because it labels
            the pods
          rule: self.metadata.name.size() <= 63
    served: true
    storage: true
    subresources:
      status: {}
