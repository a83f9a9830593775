# A whole configuration for a Prometheus that watches the mesh. If you have one already, take the
# job and the rule file into it. The rules need a scrape at least every 15 s.

rule_files:
  - urds.rules.yml

scrape_configs:
  - job_name: urds
    scrape_interval: 10s
    scrape_timeout: 5s
    file_sd_configs:
      # A list such as: [{targets: ["node1:9636", "node2:9636"]}]
      - files: [urds.targets.yml]
