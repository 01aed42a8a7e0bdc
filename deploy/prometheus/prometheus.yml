# Add these parts to your Prometheus configuration. The rules expect the job's name.
rule_files:
  - driftgate_rules.yml

scrape_configs:
  - job_name: driftgate
    scrape_interval: 30s
    metrics_path: /metrics
    authorization:
      type: Bearer
      # Holds a token with the role viewer. Let only Prometheus read it.
      credentials_file: /etc/prometheus/driftgate.token
    static_configs:
      # The setting http.listen. A DNS name must be in http.hosts.
      - targets: ["127.0.0.1:8440"]
    # Off loopback the daemon requires TLS:
    # scheme: https
    # tls_config:
    #   ca_file: /etc/prometheus/driftgate-ca.pem
