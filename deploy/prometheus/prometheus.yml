global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files: [rules.yml]

alerting:
  alertmanagers:
    - static_configs:
        - targets: [alertmanager:9093]

scrape_configs:
  # Compose's DNS gives one address for each worker.
  - job_name: worker
    dns_sd_configs:
      - { names: [worker], type: A, port: 9461, refresh_interval: 10s }
  - job_name: ingest
    static_configs:
      - targets: [ingest:9462]
  - job_name: console
    static_configs:
      - targets: [console:9463]
  - job_name: trainer
    static_configs:
      - targets: [trainer:9464]
