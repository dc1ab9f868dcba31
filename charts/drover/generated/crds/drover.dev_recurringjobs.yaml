---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: recurringjobs.drover.dev
spec:
  group: drover.dev
  names:
    categories:
    - drover
    kind: RecurringJob
    listKind: RecurringJobList
    plural: recurringjobs
    singular: recurringjob
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .spec.queueRef.name
      name: Queue
      type: string
    - jsonPath: .spec.schedule
      name: Schedule
      type: string
    - jsonPath: .spec.timeZone
      name: Timezone
      type: string
    - jsonPath: .spec.suspend
      name: Suspend
      type: boolean
    - jsonPath: .status.lastScheduleTime
      name: Last
      type: date
    - jsonPath: .status.nextScheduleTime
      name: Next
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: RecurringJob enqueues a job on a schedule, once for each tick,
          even while its Queue has no pods.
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
            description: Spec says what to enqueue and when.
            properties:
              args:
                description: Args are the job's arguments, each any JSON value.
                items:
                  x-kubernetes-preserve-unknown-fields: true
                type: array
                x-kubernetes-list-type: atomic
              class:
                description: Class is the job's class.
                maxLength: 255
                minLength: 1
                type: string
              queue:
                description: Queue is the list to push to, which the Queue must serve.
                  The default is the Queue's first list.
                maxLength: 255
                minLength: 1
                type: string
                x-kubernetes-validations:
                - message: must name one list, without *
                  rule: '!self.contains(''*'')'
              queueRef:
                description: QueueRef names the Queue whose Redis and format the job
                  uses.
                properties:
                  name:
                    description: Name is the object's name.
                    maxLength: 253
                    pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                    type: string
                required:
                - name
                type: object
              schedule:
                description: Schedule is a cron line as sidekiq-cron takes it, or
                  a descriptor such as `@daily` or `@every 10s`.
                maxLength: 512
                minLength: 1
                type: string
                x-kubernetes-validations:
                - message: set the zone in timeZone
                  rule: '!self.contains(''TZ='')'
              startingDeadlineSeconds:
                description: StartingDeadlineSeconds is how late a missed tick may
                  still be enqueued. The default is no limit.
                format: int64
                maximum: 1000000000
                minimum: 1
                type: integer
              suspend:
                default: false
                description: Suspend stops new ticks. On resuming, the latest missed
                  one is enqueued, as in a CronJob.
                type: boolean
              timeZone:
                default: UTC
                description: TimeZone is the IANA name of the zone in which the schedule
                  is read.
                maxLength: 64
                minLength: 1
                type: string
            required:
            - class
            - queueRef
            - schedule
            type: object
          status:
            default:
              observedGeneration: -1
            description: Status has the last and next run.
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
              lastScheduleTime:
                description: LastScheduleTime is the last tick that was enqueued.
                format: date-time
                type: string
              nextScheduleTime:
                description: NextScheduleTime is the next tick. It is unset while
                  suspended.
                format: date-time
                type: string
              observedGeneration:
                description: ObservedGeneration is the generation of the spec that
                  this status describes.
                format: int64
                type: integer
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
