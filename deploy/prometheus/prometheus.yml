global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files: [alerts.yml]

scrape_configs:
  # The API reports for the whole cluster, so workers are not scraped.
  - job_name: consift
    authorization:
      credentials_file: /tmp/token
    static_configs:
      - targets: ["api:8000"]
