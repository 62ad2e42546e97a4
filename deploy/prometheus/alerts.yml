# One fault raises one alert: a rule is silent while the part that it relies on is down.
groups:
  - name: consift
    rules:
      - alert: ConsiftApiDown
        expr: up{job="consift"} == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: The API is down, or refuses Prometheus's token or host name.

      - alert: ConsiftCoordinatorDown
        expr: consift_coordinator_up == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: The coordinator is not running, or cannot write to the store.

      - alert: ConsiftBrokerDown
        expr: consift_broker_up == 0 and consift_coordinator_up == 1
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: The coordinator cannot reach Redis.

      - alert: ConsiftNoWorkers
        expr: consift_workers == 0 and consift_broker_up == 1
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No worker can take work, so jobs wait.

      - alert: ConsiftJobStalled
        expr: consift_job_stalled_seconds > 300 and consift_workers > 0
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: A running job has had no answer for {{ $value | humanizeDuration }}.

      # Losing one large worker resends many tasks at once, and is no fault on a busy cluster.
      - alert: ConsiftManyResends
        expr: |
          sum without (reason) (increase(consift_resends_total[10m])) > 20
          and
          sum without (reason) (increase(consift_resends_total[10m]))
            > 0.05 * increase(consift_task_duration_seconds_count[10m])
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: '{{ $value | printf "%.0f" }} tasks were sent again in ten minutes.'

      - alert: ConsiftIncompatibleWorkers
        expr: consift_incompatible_workers > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Workers of another version are idle ({{ $value }} of them).

      - alert: ConsiftFailingWorkers
        expr: consift_failing_workers > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Workers that fail every task are idle ({{ $value }} of them).

      - alert: ConsiftDiskLow
        expr: consift_disk_free_bytes < 1e9
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The store's disk has {{ $value | humanize }}B left.
