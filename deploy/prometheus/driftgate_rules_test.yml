# For `promtool test rules`. Each story lists every alert that fires, so a stray one fails it.
rule_files: [driftgate_rules.yml]
evaluation_interval: 5m

tests:
  - name: A busy, healthy sensor with harmless skips and an unused gRPC source raises nothing
    interval: 5m
    input_series:
      - series: up{job="driftgate"}
        values: 1x900
      - series: driftgate_flows_total
        values: 0+9000x900
      - series: driftgate_alerting_flows_total
        values: 0+90x900
      - series: driftgate_windows_lost_total
        values: 0x900
      - series: driftgate_store_failing
        values: 0x900
      - series: driftgate_model_version
        values: 3x900
      - series: driftgate_state{state="frozen"}
        values: 0x900
      - series: driftgate_state{state="awaiting_approval"}
        values: 0x900
      - series: driftgate_output_failing{output="alerts.file"}
        values: 0x900
      - series: driftgate_output_dropped_total{output="alerts.file"}
        values: 7x900
      - series: driftgate_api_refused_total{reason="limit"}
        values: 0+1x900
      - series: driftgate_source_state{kind="capture", source="eth1", state="failing"}
        values: 0x900
      - series: driftgate_source_state{kind="grpc", state="silent"}
        values: 1x900
      - series: driftgate_source_lag_seconds{kind="capture", source="eth1"}
        values: 120x900
      - series: driftgate_source_lag_seconds{kind="grpc"}
        values: 86400x900
      - series: driftgate_source_flows_total{kind="capture", source="eth1"}
        values: 0+9000x900
      - series: driftgate_source_dropped_total{kind="capture", source="eth1", reason="not_ip"}
        values: 0+5000x900
      - series: driftgate_source_dropped_total{kind="capture", source="eth1", reason="malformed_header"}
        values: 0+3x900
      - series: driftgate_source_dropped_total{kind="capture", source="eth1", reason="kernel_drop"}
        values: 40x900
      - series: driftgate_drift_alarms_in_a_row
        values: 0x400 1+1x20 0x480
      - series: driftgate_label_backlog
        values: 12x900
      - series: driftgate_labels
        values: 0+1x900
      - series: driftgate_estimated_recall
        values: 0.9x900
    promql_expr_test:
      - eval_time: 74h
        expr: &firing sum without (alertstate) (ALERTS{alertstate="firing"})
        exp_samples: []

  - name: The daemon stops answering
    interval: 1m
    input_series:
      - series: up{job="driftgate"}
        values: 1 0x10
      - series: up{job="another"}
        values: 0x10
    promql_expr_test:
      - eval_time: 4m
        expr: *firing
        exp_samples: []
      - eval_time: 10m
        expr: *firing
        exp_samples:
          - labels: '{alertname="DriftgateDown", severity="critical", job="driftgate"}'
            value: 1

  - name: The daemon keeps crashing
    interval: 5m
    input_series:
      - series: driftgate_start_time_seconds
        values: 0 290 290 890 890 1490 1490
    promql_expr_test:
      - eval_time: 20m
        expr: *firing
        exp_samples: []
      - eval_time: 30m
        expr: *firing
        exp_samples:
          - labels: '{alertname="DriftgateRestarting", severity="warning"}'
            value: 1

  - name: The disk fills, then is cleared
    interval: 5m
    input_series:
      - series: driftgate_store_failing
        values: 0 1x3 0x6
      - series: driftgate_windows_lost_total
        values: 0+5x4 20x6
      - series: driftgate_output_failing{output="alerts.file"}
        values: 0 1x3 0x6
      - series: driftgate_output_dropped_total{output="alerts.file"}
        values: 0+5x4 20x6
    promql_expr_test:
      - eval_time: 15m
        expr: *firing
        exp_samples:
          - labels: '{alertname="DriftgateStoreFailing", severity="critical"}'
            value: 1
          - labels: '{alertname="DriftgateWindowsLost", severity="warning"}'
            value: 1
          - labels: '{alertname="DriftgateOutputFailing", severity="critical", output="alerts.file"}'
            value: 1
          - labels: '{alertname="DriftgateOutputDropping", severity="warning", output="alerts.file"}'
            value: 1
      - eval_time: 45m
        expr: *firing
        exp_samples: []

  - name: A client goes on using a revoked token
    interval: 1m
    input_series:
      - series: driftgate_api_refused_total{reason="unauthenticated"}
        values: 0+60x30
    promql_expr_test:
      - eval_time: 10m
        expr: *firing
        exp_samples: []
      - eval_time: 25m
        expr: *firing
        exp_samples:
          - labels: '{alertname="DriftgateCallsRefused", severity="warning", reason="unauthenticated"}'
            value: 1

  - name: The tap is unplugged
    interval: 5m
    input_series:
      - series: driftgate_flows_total
        values: 900x6
      - series: driftgate_source_state{kind="capture", source="eth1", state="silent"}
        values: 1x6
    promql_expr_test:
      - eval_time: 5m
        expr: *firing
        exp_samples: []
      - eval_time: 25m
        expr: *firing
        exp_samples:
          - labels: '{alertname="DriftgateNoFlows", severity="critical"}'
            value: 1
          - labels: '{alertname="DriftgateSourceSilent", severity="warning", kind="capture", source="eth1", state="silent"}'
            value: 1

  - name: The interface is gone
    interval: 5m
    input_series:
      - series: driftgate_source_state{kind="capture", source="eth1", state="failing"}
        values: 1x3
    promql_expr_test:
      - eval_time: 10m
        expr: *firing
        exp_samples:
          - labels: '{alertname="DriftgateSourceFailing", severity="critical", kind="capture", source="eth1", state="failing"}'
            value: 1

  - name: The link is too fast
    interval: 1m
    input_series:
      - series: driftgate_source_flows_total{kind="capture", source="eth1"}
        values: 0+900x60
      - series: driftgate_source_dropped_total{kind="capture", source="eth1", reason="kernel_drop"}
        values: 0+900x60
      - series: driftgate_source_lag_seconds{kind="capture", source="eth1"}
        values: 1000x60
    promql_expr_test:
      - eval_time: 10m
        expr: *firing
        exp_samples: []
      - eval_time: 50m
        expr: *firing
        exp_samples:
          - labels: '{alertname="DriftgateKernelDrops", severity="warning", kind="capture", source="eth1", reason="kernel_drop"}'
            value: 1
          - labels: '{alertname="DriftgateSourceLagging", severity="warning", kind="capture", source="eth1"}'
            value: 1

  - name: An exporter sends no templates
    interval: 1m
    input_series:
      - series: driftgate_source_flows_total{kind="netflow"}
        values: 0x60
      - series: driftgate_source_dropped_total{kind="netflow", reason="set_without_template"}
        values: 0+30x60
    promql_expr_test:
      - eval_time: 20m
        expr: *firing
        exp_samples: []
      - eval_time: 40m
        expr: *firing
        exp_samples:
          - labels: '{alertname="DriftgateInputUnusable", severity="warning", kind="netflow", reason="set_without_template"}'
            value: 1

  - name: A mirror port doubles each packet, and one rotated log is gone
    interval: 1m
    input_series:
      - series: driftgate_source_flows_total{kind="capture"}
        values: 0+10x90
      - series: driftgate_source_dropped_total{kind="capture", reason="duplicate_packet"}
        values: 0+300x90
      - series: driftgate_source_dropped_total{kind="follow", reason="file_gone"}
        values: _x10 1x80
    promql_expr_test:
      - eval_time: 45m
        expr: *firing
        exp_samples:
          - labels: '{alertname="DriftgateLogLost", severity="warning", kind="follow", reason="file_gone"}'
            value: 1
      - eval_time: 80m
        expr: *firing
        exp_samples: []

  - name: No first model is learnt
    interval: 5m
    input_series:
      - series: driftgate_model_version
        values: 0x30
    promql_expr_test:
      - eval_time: 1h
        expr: *firing
        exp_samples: []
      - eval_time: 2h
        expr: *firing
        exp_samples:
          - labels: '{alertname="DriftgateNoModel", severity="info"}'
            value: 1

  - name: The network changes and nobody labels
    interval: 5m
    input_series:
      - series: driftgate_flows_total
        values: 0+900x320
      - series: driftgate_alerting_flows_total
        values: 0+300x320
      - series: driftgate_drift_alarms_in_a_row
        values: 0x12 1+1x308
      - series: driftgate_label_backlog
        values: 12x320
      - series: driftgate_labels
        values: 500x320
      - series: driftgate_estimated_recall
        values: 0.3x320
    promql_expr_test:
      - eval_time: 2h
        expr: *firing
        exp_samples:
          - labels: '{alertname="DriftgateAlertFlood", severity="warning"}'
            value: 1
      - eval_time: 25h
        expr: *firing
        exp_samples:
          - labels: '{alertname="DriftgateAlertFlood", severity="warning"}'
            value: 1
          - labels: '{alertname="DriftgateLastingDrift", severity="info"}'
            value: 1
          - labels: '{alertname="DriftgateLabelsUnanswered", severity="warning"}'
            value: 1
          - labels: '{alertname="DriftgateLowRecall", severity="warning"}'
            value: 1

  - name: An approval is forgotten
    interval: 5m
    input_series:
      - series: driftgate_state{state="awaiting_approval"}
        values: 1x60
    promql_expr_test:
      - eval_time: 3h
        expr: *firing
        exp_samples: []
      - eval_time: 4h
        expr: *firing
        exp_samples:
          - labels: '{alertname="DriftgateAwaitingApproval", severity="warning", state="awaiting_approval"}'
            value: 1

  - name: A freeze is forgotten
    interval: 5m
    input_series:
      - series: driftgate_state{state="frozen"}
        values: 1x900
    promql_expr_test:
      - eval_time: 2d
        expr: *firing
        exp_samples: []
      - eval_time: 3d
        expr: *firing
        exp_samples:
          - labels: '{alertname="DriftgateFrozen", severity="info", state="frozen"}'
            value: 1

  - name: A canary refuses a model, and another sensor is cut off until its spool overflows
    interval: 5m
    input_series:
      - series: driftgate_fleet_canary_version
        values: 4x20
      - series: driftgate_sensor_refusing{sensor="a"}
        values: 1x20
      - series: driftgate_sensor_last_contact_seconds{sensor="a"}
        values: 1x20
      - series: driftgate_sensor_last_contact_seconds{sensor="b"}
        values: 0+300x20
      - series: driftgate_fleet_failing{instance="b"}
        values: 1x20
      - series: driftgate_sensor_lost_windows_total{sensor="b"}
        values: 0x9 0+5x10
    promql_expr_test:
      - eval_time: 0m
        expr: *firing
        exp_samples: []
      - eval_time: 1h
        expr: *firing
        exp_samples:
          - labels: '{alertname="DriftgateRolloutStalled", severity="warning"}'
            value: 1
          - labels: '{alertname="DriftgateSensorRefusing", severity="critical", sensor="a"}'
            value: 1
          - labels: '{alertname="DriftgateSensorSilent", severity="critical", sensor="b"}'
            value: 1
          - labels: '{alertname="DriftgateNatsFailing", severity="warning", instance="b"}'
            value: 1
          - labels: '{alertname="DriftgateSensorLosing", severity="warning", sensor="b"}'
            value: 1
