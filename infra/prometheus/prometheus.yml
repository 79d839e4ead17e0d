global:
  scrape_interval: 15s

rule_files: [alerts.yml]

scrape_configs:
  - job_name: backscroll
    static_configs:
      # One for each worker.
      - targets: ["127.0.0.1:9464"]
