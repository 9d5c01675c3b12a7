# Prometheus alert rules for slurm-rt service. docs/monitoring.md describes the metrics.
groups:
  - name: slurm-rt
    rules:
      - alert: SlurmRtServiceDown
        expr: time() - slurm_rt_service_updated_timestamp_seconds > 600 or absent(slurm_rt_service_format)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: slurm-rt service does not write its metrics
          description: No node is being tested. Under cron, raise the 600 s above its interval.
      - alert: SlurmRtDrainCapReached
        expr: slurm_rt_service_alert{kind="cap"} == 1
        labels: {severity: critical}
        annotations:
          summary: Too many nodes of {{ $labels.cluster }} fail, and none is being drained
          description: The test or a shared system is the likely cause. Run slurm-rt service status.
      - alert: SlurmRtServiceTrouble
        expr: slurm_rt_service_alert{kind!="cap"} == 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: slurm-rt service has an alert of the kind {{ $labels.kind }} on {{ $labels.cluster }}
          description: Run slurm-rt service status.
      - alert: SlurmRtConfigRefused
        expr: slurm_rt_service_config_ok == 0
        labels: {severity: warning}
        annotations:
          summary: slurm-rt service refused its new configuration
          description: The old one runs, but a restart would fail. Run slurm-rt service status.
      - alert: SlurmRtNodeHeld
        expr: slurm_rt_service_drained_nodes{held="true"} > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} nodes of {{ $labels.cluster }} flap, and wait for a person"
      - alert: SlurmRtNodesStale
        expr: >
          sum without (standing) (slurm_rt_service_suite_nodes{standing="stale"})
          / sum without (standing) (slurm_rt_service_suite_nodes) > 0.25
        for: 6h
        labels: {severity: info}
        annotations:
          summary: Over a quarter of the nodes of {{ $labels.cluster }} are overdue for {{ $labels.suite }}
          description: They are seldom idle, or Slurm does not start the tests.
