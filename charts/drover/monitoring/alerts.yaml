groups:
  - name: drover
    rules:
      - alert: DroverJobsDying
        # A pod can bury a job before its first scrape, which increase() alone would miss.
        expr: |
          sum by (namespace, queue) (
            (
              max_over_time(drover_jobs_total{outcome=~"dead|expired|unreadable"}[15m])
              unless last_over_time(drover_jobs_total[15m] offset 15m)
            )
            or increase(drover_jobs_total{outcome=~"dead|expired|unreadable"}[15m])
          ) > 0
        labels: {severity: warning}
        annotations:
          summary: Jobs of {{ $labels.namespace }}/{{ $labels.queue }} are going to the dead set
          description: List them with `kubectl drover jobs dead -n {{ $labels.namespace }} --queue {{ $labels.queue }}`.
      - alert: DroverWaitOverTarget
        expr: |
          max by (namespace, queue) (drover_queue_oldest_wait_seconds)
            > max by (namespace, queue) (drover_queue_target_wait_seconds)
          unless on (namespace, queue) drover_queue_paused == 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Jobs of {{ $labels.namespace }}/{{ $labels.queue }} wait longer than its targetWait
          description: The oldest has waited {{ $value | humanizeDuration }}. `kubectl describe queue` says why there are no more pods.
      - alert: DroverRedisUnreachable
        expr: max by (namespace, queue) (drover_queue_redis_up) == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: The operator cannot read the Redis of {{ $labels.namespace }}/{{ $labels.queue }}
          description: The Queue's RedisReachable condition names the cause.
      - alert: DroverNoReadyWorkers
        expr: |
          max by (namespace, queue) (drover_queue_replicas) > 0
          unless on (namespace, queue) drover_queue_ready_replicas > 0
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: No pod of {{ $labels.namespace }}/{{ $labels.queue }} is ready
          description: The Queue's WorkersHealthy condition names the cause.
      - alert: DroverCircuitOpen
        expr: max by (namespace, queue) (drover_queue_circuit_open) == 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: The circuit breaker of {{ $labels.namespace }}/{{ $labels.queue }} has stopped its jobs
          description: Trial jobs keep failing. See why with `kubectl drover jobs retrying -n {{ $labels.namespace }}`.
      - alert: DroverQueueFailing
        expr: max by (namespace, queue) (drover_queue_state{state="Failing"})
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: The jobs of {{ $labels.namespace }}/{{ $labels.queue }} are failing
          description: See the errors with `kubectl drover jobs retrying -n {{ $labels.namespace }} --queue {{ $labels.queue }}`.
      - alert: DroverQueueStalled
        expr: max by (namespace, queue) (drover_queue_state{state="Stalled"})
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: Jobs of {{ $labels.namespace }}/{{ $labels.queue }} wait, and none starts
          description: See why with `kubectl drover status -n {{ $labels.namespace }} {{ $labels.queue }}`.
      - alert: DroverQueueUnhealthy
        expr: |
          max by (namespace, queue) (
            drover_queue_state{severity="alarm", state!~"Failing|Stalled|CircuitOpen|RedisFull|RedisRefusesWrites|RolloutHalted"}
          )
          unless on (namespace, queue) drover_queue_redis_up == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: The Queue {{ $labels.namespace }}/{{ $labels.queue }} is in trouble
          description: See why with `kubectl drover status -n {{ $labels.namespace }} {{ $labels.queue }}`.
      - alert: DroverRedisRefusesJobs
        expr: max by (namespace, queue) (drover_queue_state{state=~"RedisFull|RedisRefusesWrites"})
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: The Redis of {{ $labels.namespace }}/{{ $labels.queue }} refuses new jobs
          description: See why with `kubectl drover status -n {{ $labels.namespace }} {{ $labels.queue }}`.
      - alert: DroverOperatorAbsent
        expr: absent(drover_operator_leading == 1)
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No Drover operator is at work
          description: Nothing scales the Queues, no change to them takes effect, and their statuses are out of date.
      - alert: DroverFailuresHigh
        expr: max by (namespace, queue) (drover_queue_failure_ratio) > 0.1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Many attempts of {{ $labels.namespace }}/{{ $labels.queue }} fail
          description: Over the last minute it was {{ $value | humanizePercentage }}.
      - alert: DroverJobRunsLong
        expr: max by (namespace, queue) (drover_queue_oldest_running_seconds) > 6 * 3600
        labels: {severity: warning}
        annotations:
          summary: A job of {{ $labels.namespace }}/{{ $labels.queue }} has run for {{ $value | humanizeDuration }}
          description: Find it with `kubectl drover jobs running -n {{ $labels.namespace }} --queue {{ $labels.queue }}`.
      - alert: DroverSharedList
        expr: max by (namespace, queue) (drover_queue_condition{condition="Warning", reason="SharedList"})
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Another Queue names a list of {{ $labels.namespace }}/{{ $labels.queue }}
          description: See why with `kubectl drover status -n {{ $labels.namespace }} {{ $labels.queue }}`.
      - alert: DroverUnservedLists
        expr: max by (namespace, redis, format, prefix) (drover_redis_unserved_jobs) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Jobs wait in Redis {{ $labels.redis }} in a list that nobody serves
          description: See which with `kubectl drover status -n {{ $labels.namespace }}`.
      - alert: DroverRedisNearlyFull
        expr: max by (namespace, redis) (drover_redis_memory_used_bytes / drover_redis_memory_limit_bytes) > 0.85
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Redis {{ $labels.redis }} uses {{ $value | humanizePercentage }} of its maxmemory
          description: At the limit it refuses new jobs. Look for a backlog, a large dead set or a list that nobody serves.
      - alert: DroverRetriesPileUp
        expr: |
          max by (namespace, redis, format, prefix) (drover_redis_set_jobs{set="retrying"}) > 10000
          and max by (namespace, redis, format, prefix) (delta(drover_redis_set_jobs{set="retrying"}[15m])) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The retry set of Redis {{ $labels.redis }} keeps growing
          description: See the errors with `kubectl drover jobs retrying -n {{ $labels.namespace }}`.
      - alert: DroverDeadJobsTrimmed
        expr: max by (namespace, redis, format, prefix) (increase(drover_redis_deleted_jobs_total{why="trimmed"}[1h])) > 0
        labels: {severity: info}
        annotations:
          summary: Dead jobs are being deleted from Redis {{ $labels.redis }}
          description: They are past the dead set's limits. To keep more, raise deadJobs in the RetryPolicy.
      - alert: DroverRolloutHalted
        expr: max by (namespace, queue) (drover_queue_rollout{phase="Halted"}) == 1
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: A release of {{ $labels.namespace }}/{{ $labels.queue }} is halted, and the old one still serves
          description: See why with `kubectl drover rollout status -n {{ $labels.namespace }} {{ $labels.queue }}`.
