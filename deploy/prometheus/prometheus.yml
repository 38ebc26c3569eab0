global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files: [rules.yml]

scrape_configs:
  - job_name: unvisor
    static_configs:
      - targets: ["unvisor:9464"]
    # compose.replicas.yaml lists the host's other replicas there.
    file_sd_configs:
      - files: [/etc/targets/*.yml]
