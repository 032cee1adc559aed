# Every worker of a task queue tells of the same operations, so those are taken by max. Counters are each worker's own.
groups:
  - name: interlock
    rules:
      - alert: InterlockNoWorker
        expr: absent(interlock_build_info)
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No Interlock worker can be scraped
          description: If none runs, interruptions are not drained and hooks are not kept alive. Operations go on where they were once one is back.
      - alert: InterlockWorkerNotReady
        expr: interlock_worker_ready == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: The Interlock worker {{ $labels.instance }} runs, and cannot work
          description: It cannot reach Temporal, or has the wrong AWS account or Kubernetes cluster. Its /readyz says which.
      - alert: InterlockCannotListOperations
        expr: max by (job) (interlock_operations_listed) == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: Interlock's workers cannot list operations in Temporal
          description: Halts go unseen meanwhile. Run `interlock doctor`.
      - alert: InterlockHalted
        expr: max by (job, kind, reason) (interlock_halt_age_seconds{reason!="WorkflowStuck"}) > 300
        labels: {severity: warning}
        annotations:
          summary: "A {{ $labels.kind }} has been halted for 5 minutes: {{ $labels.reason }}"
          description: Run `interlock status` to find it, and `interlock status ID` for what to do.
      - alert: InterlockHaltedLong
        expr: max by (job, kind, reason) (interlock_halt_age_seconds{reason!="WorkflowStuck"}) > 3600
        labels: {severity: critical}
        annotations:
          summary: "A {{ $labels.kind }} has been halted for an hour: {{ $labels.reason }}"
          description: Run `interlock status` to find it, and `interlock status ID` for what to do.
      - alert: InterlockWorkflowStuck
        expr: max by (job, kind) (interlock_halts{reason="WorkflowStuck"}) > 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: A {{ $labels.kind }} workflow of Interlock cannot take its next step
          description: It acts on nothing meanwhile, and a DrainShard misses its spot warnings and hooks. Run `interlock status` to find it, and `interlock status ID` for what to do.
      - alert: InterlockFailed
        expr: sum by (job, kind) (increase(interlock_operations_ended_total{phase="Failed"}[15m])) > 0
        labels: {severity: warning}
        annotations:
          summary: A {{ $labels.kind }} has failed
          description: Run `interlock status`. A Drain that failed lists the work that it could not save.
      - alert: InterlockThrottled
        expr: sum by (job, service) (rate(interlock_api_calls_total{result="throttled"}[5m])) > 0.05 * sum by (job, service) (rate(interlock_api_calls_total[5m]))
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.service }} throttles over 5% of Interlock's calls"
          description: Lower aws.rateShare or kubernetes.qps, or have the quota raised.
      - alert: InterlockDenied
        expr: sum by (job, service, action) (rate(interlock_api_calls_total{result="denied"}[5m])) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Interlock is denied {{ $labels.service }} {{ $labels.action }}
          description: Run `interlock doctor`.
      - alert: InterlockQueueUnread
        expr: sum by (job) (rate(interlock_api_calls_total{action="ReceiveMessage", result="ok"}[2m])) == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: Interlock cannot read its interruption queue
          description: Spot warnings are being missed. Run `interlock doctor`.
      - alert: InterlockNoticesLate
        expr: histogram_quantile(0.9, sum by (job, le) (rate(interlock_interruption_message_queue_duration_seconds_bucket[5m]))) > 30
        labels: {severity: critical}
        annotations:
          summary: Notices wait over 30 s in the interruption queue
          description: A spot warning gives two minutes in all. Look at the workers, and at Temporal.
      - alert: InterlockWebhookFailing
        expr: sum by (job) (rate(interlock_webhook_deliveries_total{result="failed"}[5m])) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Interlock cannot post to its webhook
          description: The worker's log says why. It keeps trying.
