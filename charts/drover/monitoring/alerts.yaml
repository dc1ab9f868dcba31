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
