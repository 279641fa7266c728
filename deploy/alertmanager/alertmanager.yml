# start.sh puts ALERTS_OPERATORS, ALERTS_ENGINEERS and ALERTS_WATCHDOG in place of the three .invalid
# addresses. For Slack, Telegram, e-mail or a pager, give a receiver its own slack_configs and so on.
route:
  receiver: engineers
  group_by: [alertname]
  group_wait: 15s
  group_interval: 1m
  repeat_interval: 4h
  routes:
    - matchers: [team="watchdog"]
      receiver: watchdog
      group_wait: 0s
      repeat_interval: 1m
    - matchers: [team="operators", severity="critical"]
      receiver: operators
      group_wait: 0s
      repeat_interval: 10m
    - matchers: [team="operators"]
      receiver: operators
      repeat_interval: 1h
    - matchers: [severity="critical"]
      repeat_interval: 30m

inhibit_rules:
  - source_matchers: [alertname="IngestMissing"]
    target_matchers: [alertname="SourceSilent"]
  - source_matchers: [alertname=~"WorkerMissing|WorkerStuck|DatabaseErrors"]
    target_matchers: [alertname=~"PostsNotArriving|KafkaLagging|BacklogGrowing|BacklogOld"]

receivers:
  - name: operators
    webhook_configs:
      - url: "http://operators.invalid"
  - name: engineers
    webhook_configs:
      - url: "http://engineers.invalid"
  - name: watchdog
    webhook_configs:
      - { url: "http://watchdog.invalid", send_resolved: false }
