rule_files:
  - alerts.yml

scrape_configs:
  - job_name: vak
    scrape_interval: 1m
    # A scrape asks each store, and waits for one that hangs.
    scrape_timeout: 55s
    authorization:
      credentials_file: vak-metrics-token
    static_configs:
      # Each web machine itself, not the load balancer.
      - targets: ["127.0.0.1:8000"]
