# For `promtool test rules`: all is well for 10 minutes, and then everything goes wrong.
rule_files: [../../../deploy/helm/monitoring/alerts.yaml]
tests:
  - interval: 1m
    input_series:
      - {series: 'interlock_build_info{job="i"}', values: 1+0x10 stale}
      - {series: 'interlock_operations_listed{job="i"}', values: 1+0x10 0+0x30}
      - {series: 'interlock_halt_age_seconds{job="i", instance="a", kind="Fleet", reason="NoRoute"}', values: 60+0x10 4000+0x30}
      - {series: 'interlock_halt_age_seconds{job="i", instance="b", kind="Fleet", reason="NoRoute"}', values: 60+0x10 4000+0x30}
      - {series: 'interlock_worker_ready{job="i", instance="a"}', values: 1+0x10 0+0x30}
      - {series: 'interlock_halts{job="i", kind="Deploy", reason="WorkflowStuck"}', values: _x11 1+0x29}
      - {series: 'interlock_halt_age_seconds{job="i", instance="a", kind="Deploy", reason="WorkflowStuck"}', values: _x11 90000+0x29}
      - {series: 'interlock_operations_ended_total{job="i", kind="Drain", phase="Failed"}', values: 0+0x30 1+0x10}
      - {series: 'interlock_api_calls_total{job="i", service="EC2", action="DescribeFleets", result="ok"}', values: 0+100x40}
      - {series: 'interlock_api_calls_total{job="i", service="EC2", action="DescribeFleets", result="throttled"}', values: 0+1x10 11+20x30}
      - {series: 'interlock_api_calls_total{job="i", service="SQS", action="ReceiveMessage", result="ok"}', values: 0+24x10 240+0x30}
      - {series: 'interlock_api_calls_total{job="i", service="SQS", action="ReceiveMessage", result="denied"}', values: 0+0x10 0+24x30}
      - {series: 'interlock_interruption_message_queue_duration_seconds_bucket{job="i", le="1"}', values: 0+5x10 50+0x30}
      - {series: 'interlock_interruption_message_queue_duration_seconds_bucket{job="i", le="60"}', values: 0+5x40}
      - {series: 'interlock_interruption_message_queue_duration_seconds_bucket{job="i", le="+Inf"}', values: 0+5x40}
      - {series: 'interlock_webhook_deliveries_total{job="i", result="failed"}', values: 0+0x10 0+2x30}
    promql_expr_test:
      - {eval_time: 10m, expr: ALERTS, exp_samples: []}
      - eval_time: 40m
        expr: count by (alertname) (ALERTS{alertstate="firing"})
        exp_samples:
          - {labels: '{alertname="InterlockNoWorker"}', value: 1}
          - {labels: '{alertname="InterlockCannotListOperations"}', value: 1}
          - {labels: '{alertname="InterlockHalted"}', value: 1}
          - {labels: '{alertname="InterlockHaltedLong"}', value: 1}
          - {labels: '{alertname="InterlockWorkerNotReady"}', value: 1}
          - {labels: '{alertname="InterlockWorkflowStuck"}', value: 1}
          - {labels: '{alertname="InterlockFailed"}', value: 1}
          - {labels: '{alertname="InterlockThrottled"}', value: 1}
          - {labels: '{alertname="InterlockDenied"}', value: 1}
          - {labels: '{alertname="InterlockQueueUnread"}', value: 1}
          - {labels: '{alertname="InterlockNoticesLate"}', value: 1}
          - {labels: '{alertname="InterlockWebhookFailing"}', value: 1}
