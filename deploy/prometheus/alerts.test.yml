# Run with `promtool test rules alerts.test.yml`. Samples are a minute apart.
rule_files: [alerts.yml]
evaluation_interval: 1m

tests:
  - name: a busy, healthy cluster raises nothing
    interval: 1m
    input_series:
      - {series: 'up{job="consift"}', values: 1x30}
      - {series: consift_coordinator_up, values: 1x30}
      - {series: consift_broker_up, values: 1x30}
      - {series: consift_workers, values: 4x30}
      - {series: consift_incompatible_workers, values: 0x30}
      - {series: consift_job_stalled_seconds, values: 2x30}
      - {series: consift_disk_free_bytes, values: 5000000000x30}
      - {series: 'consift_resends_total{reason="crashed"}', values: 0x30}
      - {series: consift_task_duration_seconds_count, values: 0+1000x30}
    promql_expr_test:
      - {expr: "count_over_time(ALERTS[30m])", eval_time: 30m, exp_samples: []}

  - name: the API is away, first for a restart and then for good
    interval: 1m
    input_series:
      - {series: 'up{job="consift"}', values: 1 0 1 0x5}
      - {series: 'up{job="other"}', values: 0x8}
    alert_rule_test:
      - {alertname: ConsiftApiDown, eval_time: 4m}
      - alertname: ConsiftApiDown
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: critical, job: consift}
            exp_annotations:
              summary: The API is down, or refuses Prometheus's token or host name.

  - name: a dead coordinator is not blamed on the broker or the workers
    interval: 1m
    input_series:
      - {series: consift_coordinator_up, values: 0x5}
      - {series: consift_broker_up, values: 0x5}
      - {series: consift_workers, values: 0x5}
    alert_rule_test:
      - {alertname: ConsiftBrokerDown, eval_time: 5m}
      - {alertname: ConsiftNoWorkers, eval_time: 5m}
      - alertname: ConsiftCoordinatorDown
        eval_time: 2m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: The coordinator is not running, or cannot write to the store.

  - name: a dead broker is not blamed on the workers
    interval: 1m
    input_series:
      - {series: consift_coordinator_up, values: 1x5}
      - {series: consift_broker_up, values: 0x5}
      - {series: consift_workers, values: 0x5}
    alert_rule_test:
      - {alertname: ConsiftNoWorkers, eval_time: 5m}
      - alertname: ConsiftBrokerDown
        eval_time: 2m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations: {summary: The coordinator cannot reach Redis.}

  - name: the workers leave and come back, and their job is not called stalled
    interval: 1m
    input_series:
      - {series: consift_broker_up, values: 1x12}
      - {series: consift_workers, values: 2 0x9 2 2}
      - {series: consift_job_stalled_seconds, values: 0+60x10 0 0}
    alert_rule_test:
      - {alertname: ConsiftNoWorkers, eval_time: 2m}
      - alertname: ConsiftNoWorkers
        eval_time: 3m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations: {summary: "No worker can take work, so jobs wait."}
      - {alertname: ConsiftJobStalled, eval_time: 10m}
      - {alertname: ConsiftNoWorkers, eval_time: 11m}

  - name: a job gets no answer from live workers, and then moves again
    interval: 1m
    input_series:
      - {series: consift_workers, values: 2x10}
      - {series: consift_job_stalled_seconds, values: 0+60x8 1 1}
    alert_rule_test:
      - {alertname: ConsiftJobStalled, eval_time: 6m}
      - alertname: ConsiftJobStalled
        eval_time: 7m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: A running job has had no answer for 7m 0s.}
      - {alertname: ConsiftJobStalled, eval_time: 9m}

  - name: resends count over all reasons, and only where they are many and a large share
    interval: 1m
    input_series:
      - {series: 'consift_resends_total{instance="flaky", reason="crashed"}', values: 0+2x20}
      - {series: 'consift_resends_total{instance="flaky", reason="hung"}', values: 0+1x20}
      - {series: 'consift_task_duration_seconds_count{instance="flaky"}', values: 0+50x20}
      - {series: 'consift_resends_total{instance="stuck", reason="message_lost"}', values: 0+5x20}
      - {series: 'consift_task_duration_seconds_count{instance="stuck"}', values: 0x20}
      - {series: 'consift_resends_total{instance="large", reason="worker_lost"}', values: 0x9 128x10}
      - {series: 'consift_task_duration_seconds_count{instance="large"}', values: 0+15000x20}
      - {series: 'consift_resends_total{instance="quiet", reason="crashed"}', values: 0x9 4x10}
      - {series: 'consift_task_duration_seconds_count{instance="quiet"}', values: 0+1x20}
    alert_rule_test:
      - alertname: ConsiftManyResends
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning, instance: flaky}
            exp_annotations: {summary: 30 tasks were sent again in ten minutes.}
          - exp_labels: {severity: warning, instance: stuck}
            exp_annotations: {summary: 50 tasks were sent again in ten minutes.}

  - name: an upgrade may take ten minutes to reach every worker
    interval: 1m
    input_series:
      - {series: consift_incompatible_workers, values: 3x10}
    alert_rule_test:
      - {alertname: ConsiftIncompatibleWorkers, eval_time: 9m}
      - alertname: ConsiftIncompatibleWorkers
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: Workers of another version are idle (3 of them).}

  - name: a worker may fail for a while before anybody is told
    interval: 1m
    input_series:
      - {series: consift_failing_workers, values: 1x10}
    alert_rule_test:
      - {alertname: ConsiftFailingWorkers, eval_time: 9m}
      - alertname: ConsiftFailingWorkers
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: Workers that fail every task are idle (1 of them).}

  - name: the disk fills
    interval: 1m
    input_series:
      - {series: consift_disk_free_bytes, values: 2000000000 500000000x5}
    alert_rule_test:
      - {alertname: ConsiftDiskLow, eval_time: 5m}
      - alertname: ConsiftDiskLow
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: The store's disk has 500MB left.}
