---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: retrypolicies.drover.dev
spec:
  group: drover.dev
  names:
    categories:
    - drover
    kind: RetryPolicy
    listKind: RetryPolicyList
    plural: retrypolicies
    singular: retrypolicy
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.retries
      name: Retries
      type: integer
    - jsonPath: .status.span
      name: Span
      type: string
    - jsonPath: .status.schedule
      name: Schedule
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          RetryPolicy decides what becomes of failed jobs. A change reaches running
          workers within seconds and restarts none.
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
            description: Spec says when to retry and when to give up.
            properties:
              backoff:
                description: Backoff is the delay before each retry. The default is
                  Sidekiq's curve and jitter.
                properties:
                  constant:
                    description: Constant waits the same time before every retry.
                    properties:
                      delay:
                        description: Delay is the wait.
                        maxLength: 32
                        type: string
                        x-kubernetes-validations:
                        - message: must be a duration in h, m, s or ms, such as 30s
                            or 1h30m
                          rule: self.matches('^([0-9]{1,5}([.][0-9]+)?h)?([0-9]{1,7}([.][0-9]+)?m)?([0-9]{1,9}([.][0-9]+)?s)?([0-9]{1,12}ms)?$')
                            && self != ""
                    required:
                    - delay
                    type: object
                  exponential:
                    description: Exponential multiplies the delay at each retry.
                    properties:
                      factor:
                        default: 2
                        description: Factor multiplies each delay to give the next.
                        maximum: 1000
                        minimum: 1
                        type: number
                      initial:
                        description: Initial is the first delay.
                        maxLength: 32
                        type: string
                        x-kubernetes-validations:
                        - message: must be a duration above zero in h, m, s or ms,
                            such as 30s or 1h30m
                          rule: self.matches('^([0-9]{1,5}([.][0-9]+)?h)?([0-9]{1,7}([.][0-9]+)?m)?([0-9]{1,9}([.][0-9]+)?s)?([0-9]{1,12}ms)?$')
                            && self != "" && duration(self) >= duration('1ms')
                    required:
                    - initial
                    type: object
                  jitterPercent:
                    description: |-
                      JitterPercent adds up to this share of the delay, at random. The default
                      is none on a curve that you declare, and Sidekiq's own jitter on Sidekiq's.
                    format: int32
                    maximum: 100
                    minimum: 0
                    type: integer
                  linear:
                    description: Linear waits one step, then two, then three.
                    properties:
                      step:
                        description: Step is the first delay, and what each later
                          one adds.
                        maxLength: 32
                        type: string
                        x-kubernetes-validations:
                        - message: must be a duration above zero in h, m, s or ms,
                            such as 30s or 1h30m
                          rule: self.matches('^([0-9]{1,5}([.][0-9]+)?h)?([0-9]{1,7}([.][0-9]+)?m)?([0-9]{1,9}([.][0-9]+)?s)?([0-9]{1,12}ms)?$')
                            && self != "" && duration(self) >= duration('1ms')
                    required:
                    - step
                    type: object
                  max:
                    description: Max caps the delay.
                    maxLength: 32
                    type: string
                    x-kubernetes-validations:
                    - message: must be a duration above zero in h, m, s or ms, such
                        as 30s or 1h30m
                      rule: self.matches('^([0-9]{1,5}([.][0-9]+)?h)?([0-9]{1,7}([.][0-9]+)?m)?([0-9]{1,9}([.][0-9]+)?s)?([0-9]{1,12}ms)?$')
                        && self != "" && duration(self) >= duration('1ms')
                  steps:
                    description: Steps lists the delays. The last one repeats.
                    items:
                      description: Delay is a length of time that may be zero, such
                        as 0s, 30s, 5m or 1h30m.
                      maxLength: 32
                      type: string
                      x-kubernetes-validations:
                      - message: must be a duration in h, m, s or ms, such as 30s
                          or 1h30m
                        rule: self.matches('^([0-9]{1,5}([.][0-9]+)?h)?([0-9]{1,7}([.][0-9]+)?m)?([0-9]{1,9}([.][0-9]+)?s)?([0-9]{1,12}ms)?$')
                          && self != ""
                    maxItems: 100
                    minItems: 1
                    type: array
                    x-kubernetes-list-type: atomic
                type: object
                x-kubernetes-validations:
                - message: set only one of constant, linear, exponential and steps
                  rule: '[has(self.constant), has(self.linear), has(self.exponential),
                    has(self.steps)].filter(set, set).size() <= 1'
              circuitBreaker:
                description: CircuitBreaker stops the whole fleet from fetching while
                  too many jobs fail.
                properties:
                  failurePercent:
                    default: 50
                    description: FailurePercent is the share of failed jobs that opens
                      the breaker.
                    format: int32
                    maximum: 100
                    minimum: 1
                    type: integer
                  minJobs:
                    default: 20
                    description: MinJobs is how many jobs must have ended in the window
                      before it can open.
                    format: int32
                    maximum: 1000000000
                    minimum: 1
                    type: integer
                  openFor:
                    default: 1m
                    description: OpenFor is how long to wait before trying a job.
                    maxLength: 32
                    type: string
                    x-kubernetes-validations:
                    - message: must be a duration above zero in h, m, s or ms, such
                        as 30s or 1h30m
                      rule: self.matches('^([0-9]{1,5}([.][0-9]+)?h)?([0-9]{1,7}([.][0-9]+)?m)?([0-9]{1,9}([.][0-9]+)?s)?([0-9]{1,12}ms)?$')
                        && self != "" && duration(self) >= duration('1ms')
                  window:
                    default: 30s
                    description: Window is the time over which failures are counted.
                    maxLength: 32
                    type: string
                    x-kubernetes-validations:
                    - message: must be a duration above zero in h, m, s or ms, such
                        as 30s or 1h30m
                      rule: self.matches('^([0-9]{1,5}([.][0-9]+)?h)?([0-9]{1,7}([.][0-9]+)?m)?([0-9]{1,9}([.][0-9]+)?s)?([0-9]{1,12}ms)?$')
                        && self != "" && duration(self) >= duration('1ms')
                type: object
              deadJobs:
                description: |-
                  DeadJobs limits the dead set, in place of the app's own limits and the
                  defaults. Queues that share a dead set get the most generous of their
                  limits. It applies to the Sidekiq and Laravel formats.
                properties:
                  maxAge:
                    description: MaxAge is how long a dead job is kept. The default
                      is 180 days.
                    maxLength: 32
                    type: string
                    x-kubernetes-validations:
                    - message: must be a duration above zero in h, m, s or ms, such
                        as 30s or 1h30m
                      rule: self.matches('^([0-9]{1,5}([.][0-9]+)?h)?([0-9]{1,7}([.][0-9]+)?m)?([0-9]{1,9}([.][0-9]+)?s)?([0-9]{1,12}ms)?$')
                        && self != "" && duration(self) >= duration('1ms')
                  maxJobs:
                    description: |-
                      MaxJobs is how many dead jobs are kept, however recent. The default is
                      10,000, and besides those every job that died in the last seven days.
                    format: int32
                    minimum: 1
                    type: integer
                type: object
                x-kubernetes-validations:
                - message: set maxJobs, maxAge or both
                  rule: has(self.maxJobs) || has(self.maxAge)
              expireAfter:
                description: |-
                  ExpireAfter is how long a job may wait in its list. One that has waited
                  longer is not run, and goes to the dead set.
                maxLength: 32
                type: string
                x-kubernetes-validations:
                - message: must be a duration above zero in h, m, s or ms, such as
                    30s or 1h30m
                  rule: self.matches('^([0-9]{1,5}([.][0-9]+)?h)?([0-9]{1,7}([.][0-9]+)?m)?([0-9]{1,9}([.][0-9]+)?s)?([0-9]{1,12}ms)?$')
                    && self != "" && duration(self) >= duration('1ms')
              maxRetries:
                description: MaxRetries is the most retries, so a job runs at most
                  once more than this.
                format: int32
                maximum: 1000000
                minimum: 0
                type: integer
              onExhausted:
                description: OnExhausted acts when a job has no retries left.
                properties:
                  enqueue:
                    description: Enqueue pushes a job whose one argument is the dead
                      job.
                    properties:
                      class:
                        description: Class is the job's class.
                        maxLength: 255
                        minLength: 1
                        type: string
                      queue:
                        description: Queue is the list to push to. The default is
                          the dead job's own.
                        maxLength: 255
                        minLength: 1
                        type: string
                        x-kubernetes-validations:
                        - message: must name one list, without *
                          rule: '!self.contains(''*'')'
                    required:
                    - class
                    type: object
                required:
                - enqueue
                type: object
              retryFor:
                description: |-
                  RetryFor is how long after its first failure a job may be retried. With
                  maxRetries, whichever ends first applies.
                maxLength: 32
                type: string
                x-kubernetes-validations:
                - message: must be a duration above zero in h, m, s or ms, such as
                    30s or 1h30m
                  rule: self.matches('^([0-9]{1,5}([.][0-9]+)?h)?([0-9]{1,7}([.][0-9]+)?m)?([0-9]{1,9}([.][0-9]+)?s)?([0-9]{1,12}ms)?$')
                    && self != "" && duration(self) >= duration('1ms')
              rules:
                description: Rules override the policy for some classes or errors.
                  The first match wins.
                items:
                  description: RetryRule overrides the policy for the jobs that it
                    matches.
                  properties:
                    action:
                      description: Action is Retry (the default), Dead to keep the
                        job without retrying it, or Discard to drop it.
                      enum:
                      - Retry
                      - Dead
                      - Discard
                      type: string
                    backoff:
                      description: Backoff is the delay before each retry. The default
                        is Sidekiq's curve and jitter.
                      properties:
                        constant:
                          description: Constant waits the same time before every retry.
                          properties:
                            delay:
                              description: Delay is the wait.
                              maxLength: 32
                              type: string
                              x-kubernetes-validations:
                              - message: must be a duration in h, m, s or ms, such
                                  as 30s or 1h30m
                                rule: self.matches('^([0-9]{1,5}([.][0-9]+)?h)?([0-9]{1,7}([.][0-9]+)?m)?([0-9]{1,9}([.][0-9]+)?s)?([0-9]{1,12}ms)?$')
                                  && self != ""
                          required:
                          - delay
                          type: object
                        exponential:
                          description: Exponential multiplies the delay at each retry.
                          properties:
                            factor:
                              default: 2
                              description: Factor multiplies each delay to give the
                                next.
                              maximum: 1000
                              minimum: 1
                              type: number
                            initial:
                              description: Initial is the first delay.
                              maxLength: 32
                              type: string
                              x-kubernetes-validations:
                              - message: must be a duration above zero in h, m, s
                                  or ms, such as 30s or 1h30m
                                rule: self.matches('^([0-9]{1,5}([.][0-9]+)?h)?([0-9]{1,7}([.][0-9]+)?m)?([0-9]{1,9}([.][0-9]+)?s)?([0-9]{1,12}ms)?$')
                                  && self != "" && duration(self) >= duration('1ms')
                          required:
                          - initial
                          type: object
                        jitterPercent:
                          description: |-
                            JitterPercent adds up to this share of the delay, at random. The default
                            is none on a curve that you declare, and Sidekiq's own jitter on Sidekiq's.
                          format: int32
                          maximum: 100
                          minimum: 0
                          type: integer
                        linear:
                          description: Linear waits one step, then two, then three.
                          properties:
                            step:
                              description: Step is the first delay, and what each
                                later one adds.
                              maxLength: 32
                              type: string
                              x-kubernetes-validations:
                              - message: must be a duration above zero in h, m, s
                                  or ms, such as 30s or 1h30m
                                rule: self.matches('^([0-9]{1,5}([.][0-9]+)?h)?([0-9]{1,7}([.][0-9]+)?m)?([0-9]{1,9}([.][0-9]+)?s)?([0-9]{1,12}ms)?$')
                                  && self != "" && duration(self) >= duration('1ms')
                          required:
                          - step
                          type: object
                        max:
                          description: Max caps the delay.
                          maxLength: 32
                          type: string
                          x-kubernetes-validations:
                          - message: must be a duration above zero in h, m, s or ms,
                              such as 30s or 1h30m
                            rule: self.matches('^([0-9]{1,5}([.][0-9]+)?h)?([0-9]{1,7}([.][0-9]+)?m)?([0-9]{1,9}([.][0-9]+)?s)?([0-9]{1,12}ms)?$')
                              && self != "" && duration(self) >= duration('1ms')
                        steps:
                          description: Steps lists the delays. The last one repeats.
                          items:
                            description: Delay is a length of time that may be zero,
                              such as 0s, 30s, 5m or 1h30m.
                            maxLength: 32
                            type: string
                            x-kubernetes-validations:
                            - message: must be a duration in h, m, s or ms, such as
                                30s or 1h30m
                              rule: self.matches('^([0-9]{1,5}([.][0-9]+)?h)?([0-9]{1,7}([.][0-9]+)?m)?([0-9]{1,9}([.][0-9]+)?s)?([0-9]{1,12}ms)?$')
                                && self != ""
                          maxItems: 100
                          minItems: 1
                          type: array
                          x-kubernetes-list-type: atomic
                      type: object
                      x-kubernetes-validations:
                      - message: set only one of constant, linear, exponential and
                          steps
                        rule: '[has(self.constant), has(self.linear), has(self.exponential),
                          has(self.steps)].filter(set, set).size() <= 1'
                    classes:
                      description: Classes are the job classes to match. `*` matches
                        any text.
                      items:
                        maxLength: 255
                        minLength: 1
                        type: string
                      maxItems: 100
                      minItems: 1
                      type: array
                      x-kubernetes-list-type: atomic
                    errors:
                      description: Errors are the error classes to match, ancestors
                        included. `*` matches any text.
                      items:
                        maxLength: 255
                        minLength: 1
                        type: string
                      maxItems: 100
                      minItems: 1
                      type: array
                      x-kubernetes-list-type: atomic
                    expireAfter:
                      description: |-
                        ExpireAfter is how long a job may wait in its list. One that has waited
                        longer is not run, and goes to the dead set.
                      maxLength: 32
                      type: string
                      x-kubernetes-validations:
                      - message: must be a duration above zero in h, m, s or ms, such
                          as 30s or 1h30m
                        rule: self.matches('^([0-9]{1,5}([.][0-9]+)?h)?([0-9]{1,7}([.][0-9]+)?m)?([0-9]{1,9}([.][0-9]+)?s)?([0-9]{1,12}ms)?$')
                          && self != "" && duration(self) >= duration('1ms')
                    maxRetries:
                      description: MaxRetries is the most retries, so a job runs at
                        most once more than this.
                      format: int32
                      maximum: 1000000
                      minimum: 0
                      type: integer
                    retryFor:
                      description: |-
                        RetryFor is how long after its first failure a job may be retried. With
                        maxRetries, whichever ends first applies.
                      maxLength: 32
                      type: string
                      x-kubernetes-validations:
                      - message: must be a duration above zero in h, m, s or ms, such
                          as 30s or 1h30m
                        rule: self.matches('^([0-9]{1,5}([.][0-9]+)?h)?([0-9]{1,7}([.][0-9]+)?m)?([0-9]{1,9}([.][0-9]+)?s)?([0-9]{1,12}ms)?$')
                          && self != "" && duration(self) >= duration('1ms')
                    timeout:
                      description: |-
                        Timeout is how long a job of these classes may run, in place of the Queue's
                        jobTimeout. A rule that sets nothing else has no say in what becomes of a failure.
                      maxLength: 32
                      type: string
                      x-kubernetes-validations:
                      - message: must be a duration above zero in h, m, s or ms, such
                          as 30s or 1h30m
                        rule: self.matches('^([0-9]{1,5}([.][0-9]+)?h)?([0-9]{1,7}([.][0-9]+)?m)?([0-9]{1,9}([.][0-9]+)?s)?([0-9]{1,12}ms)?$')
                          && self != "" && duration(self) >= duration('1ms')
                  type: object
                  x-kubernetes-validations:
                  - message: set classes, errors or both
                    rule: has(self.classes) || has(self.errors)
                  - message: maxRetries, retryFor and backoff apply only to the action
                      Retry
                    rule: '!has(self.action) || self.action == ''Retry'' || !(has(self.maxRetries)
                      || has(self.retryFor) || has(self.backoff))'
                  - fieldPath: .expireAfter
                    message: applies before a job runs, so its rule cannot match on
                      errors
                    reason: FieldValueForbidden
                    rule: '!has(self.expireAfter) || !has(self.errors)'
                  - fieldPath: .timeout
                    message: applies before a job fails, so its rule cannot match
                      on errors
                    reason: FieldValueForbidden
                    rule: '!has(self.timeout) || !has(self.errors)'
                maxItems: 100
                type: array
                x-kubernetes-list-type: atomic
              sweepFailed:
                description: |-
                  SweepFailed retries what stock Resque workers leave in the `failed` list
                  for the Queue's lists, from the time at which it is turned on. It applies
                  to the Resque format only.
                type: boolean
            type: object
          status:
            default:
              observedGeneration: -1
            description: Status spells out the schedule.
            properties:
              conditions:
                description: Conditions holds Ready.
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
              observedGeneration:
                description: ObservedGeneration is the generation of the spec that
                  this status describes.
                format: int64
                type: integer
              retries:
                description: Retries is how many times the job is retried.
                format: int32
                type: integer
              schedule:
                description: Schedule lists the delays, without jitter. The middle
                  of a long one is left out.
                type: string
              span:
                description: Span is the time from the first failure to the last retry.
                type: string
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
