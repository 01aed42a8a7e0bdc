# Alerts on the detector's health. `critical` means that attacks may be going unreported or that
# work is being lost, `warning` needs someone within a day, and `info` is for a ticket.
groups:
  - name: driftgate-service
    rules:
      - alert: DriftgateDown
        expr: up{job="driftgate"} == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: The daemon cannot be scraped.
          description: Check `systemctl status driftgated`, and that the scrape's token is not revoked.

      - alert: DriftgateRestarting
        expr: changes(driftgate_start_time_seconds[1h]) >= 3
        labels: {severity: warning}
        annotations:
          summary: The daemon has restarted three times or more in an hour.
          description: "`journalctl -u driftgated` says why."

      - alert: DriftgateStoreFailing
        expr: driftgate_store_failing == 1
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: The store cannot be written, so no label or promotion is accepted.
          description: Scoring goes on. `driftgate status` gives the error; check for a full disk.

      - alert: DriftgateWindowsLost
        expr: increase(driftgate_windows_lost_total[15m]) > 0
        labels: {severity: warning}
        annotations:
          summary: Windows were scored but not stored.
          description: Their flows cannot be found or labelled. Check the state directory's disk.

      - alert: DriftgateOutputFailing
        expr: driftgate_output_failing == 1
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: The output {{ $labels.output }} cannot be written.
          description: Run `driftgate doctor` to see why.

      - alert: DriftgateOutputDropping
        expr: increase(driftgate_output_dropped_total[15m]) > 0
        labels: {severity: warning}
        annotations:
          summary: The output {{ $labels.output }} has dropped lines.
          description: Its destination was failing or too slow, so your SIEM has a gap.

      - alert: DriftgateCallsRefused
        expr: rate(driftgate_api_refused_total[5m]) > 0.1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: API calls keep being refused as {{ $labels.reason }}.
          description: A client has a wrong token or role or is over its limits, or someone is guessing.

  - name: driftgate-sources
    rules:
      - alert: DriftgateNoFlows
        expr: rate(driftgate_flows_total[10m]) == 0
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: No flow is arriving.
          description: "`driftgate status` shows the state of each source."

      - alert: DriftgateSourceFailing
        expr: driftgate_source_state{state=~"failing|refused"} == 1
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: The source {{ $labels.kind }} {{ $labels.source }} is {{ $labels.state }}.
          description: "`driftgate status` gives the cause."

      # gRPC is always there, whether or not anything uses it.
      - alert: DriftgateSourceSilent
        expr: driftgate_source_state{state="silent", kind!="grpc"} == 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: The source {{ $labels.kind }} {{ $labels.source }} gives no flows.
          description: Check its tap, exporter or log writer. On a quiet link, raise sources.silent_seconds.

      # Lag includes the timeouts of meters and exporters. gRPC clients may send recorded traffic.
      - alert: DriftgateSourceLagging
        expr: driftgate_source_lag_seconds{kind!="grpc"} > 900
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The source {{ $labels.kind }} {{ $labels.source }} is over 15 minutes behind.
          description: It is catching up, scoring is too slow, or its clock is wrong.

      - alert: DriftgateKernelDrops
        expr: rate(driftgate_source_dropped_total{reason="kernel_drop"}[5m]) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The kernel keeps dropping packets of {{ $labels.kind }} {{ $labels.source }}.
          description: Raise capture.buffer_megabytes, or net.core.rmem_max for the collector.

      # The reasons that are left out are no loss of flows, but for the one that has its own alert.
      - alert: DriftgateInputUnusable
        expr: |
          rate(driftgate_source_dropped_total{
            reason!~"not_ip|tunnel_fragment|not_a_flow_event|not_a_conn_log|summary_row",
            reason!~"duplicate_packet|duplicate_record|logged_twice|copy_of_a_log|not_traffic",
            reason!~"connection_created|record_without_tuple|record_without_counters|kernel_drop"}[10m])
          > ignoring (reason) group_left 0.05 * rate(driftgate_source_flows_total[10m])
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: The source {{ $labels.kind }} {{ $labels.source }} skips input as {{ $labels.reason }}.
          description: It does so over once for every 20 flows. The daemon's log may show an example.

      # A reason has no series before its first count, so increase() would miss that one.
      - alert: DriftgateLogLost
        expr: |
          driftgate_source_dropped_total{reason=~"file_gone|unreadable_file"}
          unless driftgate_source_dropped_total == driftgate_source_dropped_total offset 1h
        labels: {severity: warning}
        annotations:
          summary: A file of {{ $labels.source }} was not read to its end.
          description: It is damaged, or was removed while the daemon was down. The daemon's log says which.

  - name: driftgate-model
    rules:
      - alert: DriftgateNoModel
        expr: driftgate_model_version == 0
        for: 2h
        labels: {severity: info}
        annotations:
          summary: There is no model, so only behaviours and signatures detect.
          description: Import one with `driftgate models import`, or see what `driftgate status` waits for.

      - alert: DriftgateAlertFlood
        expr: rate(driftgate_alerting_flows_total[15m]) / rate(driftgate_flows_total[15m]) > 0.2
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: Over a fifth of all flows alert.
          description: It is a large attack, or the model no longer fits. Label some alerts, or roll back.

      - alert: DriftgateLastingDrift
        expr: avg_over_time((driftgate_drift_alarms_in_a_row > bool 0)[6h:5m]) > 0.8
        for: 18h
        labels: {severity: info}
        annotations:
          summary: Traffic has differed from the model's baseline for most of a day.
          description: "`driftgate proposals` shows why no challenger has replaced it."

      - alert: DriftgateLabelsUnanswered
        expr: driftgate_label_backlog > 0 and changes(driftgate_labels[24h]) == 0
        for: 24h
        labels: {severity: warning}
        annotations:
          summary: Label requests are open, and nobody has labelled for over a day.
          description: The model cannot adapt without answers. Run `driftgate labels review`.

      - alert: DriftgateAwaitingApproval
        expr: driftgate_state{state="awaiting_approval"} == 1
        for: 4h
        labels: {severity: warning}
        annotations:
          summary: A challenger has passed the gate and waits for an operator.
          description: Read `driftgate proposals`, then promote or reject it.

      - alert: DriftgateFrozen
        expr: driftgate_state{state="frozen"} == 1
        for: 3d
        labels: {severity: info}
        annotations:
          summary: Adaptation has been frozen for three days.
          description: "`driftgate unfreeze` lets it resume."

      # The estimate rests on few labels, hence the long wait.
      - alert: DriftgateLowRecall
        expr: driftgate_estimated_recall < 0.5
        for: 12h
        labels: {severity: warning}
        annotations:
          summary: The model is estimated to miss over half of the attacks.
          description: Answer the open label requests, and report the misses that you know of.

  - name: driftgate-fleet
    rules:
      - alert: DriftgateNatsFailing
        expr: driftgate_fleet_failing == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The daemon cannot do its part through NATS.
          description: Sensors go on scoring, and spool. `driftgate status` gives the cause.

      - alert: DriftgateSensorSilent
        expr: driftgate_sensor_last_contact_seconds > 300
        labels: {severity: critical}
        annotations:
          summary: The sensor {{ $labels.sensor }} has not been heard from.
          description: It is down, or cut off from NATS.

      - alert: DriftgateSensorRefusing
        expr: driftgate_sensor_refusing == 1 or increase(driftgate_sensor_refused_total[15m]) > 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: The sensor {{ $labels.sensor }} and its coordinator refuse what the other sends.
          description: A key or a feature set differs, or someone is meddling. See `driftgate status`.

      - alert: DriftgateSensorLosing
        expr: |
          increase(driftgate_sensor_lost_windows_total[15m]) > 0
          or increase(driftgate_sensor_lost_alerts_total[15m]) > 0
        labels: {severity: warning}
        annotations:
          summary: The spool of the sensor {{ $labels.sensor }} has overflowed.
          description: The flows were scored, but the coordinator lacks them or their alerts.

      - alert: DriftgateRolloutStalled
        expr: driftgate_fleet_canary_version > 0
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: A committed model has not got past its canaries.
          description: "`driftgate status` says what it waits for."
