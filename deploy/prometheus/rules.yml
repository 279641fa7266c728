# Each alert has an entry in docs/runbook.md, and a test in rules.test.yml.
#
# Every worker and console reports the whole deployment's gauges, and the other services export them as 0. So
# gauges are taken with max, and counters are summed. `last_over_time` bridges a restart or a missed scrape,
# which would resolve an alert and raise it anew.
groups:
  - name: incidents
    rules:
      - alert: UrgentIncidentUnclaimed
        expr: max(last_over_time(tocsin_unclaimed_oldest_seconds{level="3"}[3m])) > 300
        labels: { severity: critical, team: operators }
        annotations:
          summary: A level-3 incident has waited {{ $value | humanizeDuration }} for a claim.
          runbook: docs/runbook.md#urgentincidentunclaimed

      - alert: RequestUnclaimed
        expr: max(last_over_time(tocsin_unclaimed_oldest_seconds{level="2"}[3m])) > 1800
        labels: { severity: warning, team: operators }
        annotations:
          summary: A level-2 incident has waited {{ $value | humanizeDuration }} for a claim.
          runbook: docs/runbook.md#requestunclaimed

      - alert: IncidentSurge
        expr: |
          max(last_over_time(tocsin_incidents_recent[3m])) >= 20
          unless
          max(last_over_time(tocsin_incidents_recent[3m]))
            <= 3 * max(avg_over_time(tocsin_incidents_recent[3h] offset 15m))
        for: 1m
        labels: { severity: critical, team: operators }
        annotations:
          summary: "{{ $value }} urgent incidents in ten minutes, far above the last three hours."
          runbook: docs/runbook.md#incidentsurge

  - name: pipeline
    rules:
      # The long range keeps a source whose process has gone.
      - alert: SourceSilent
        expr: time() - max by (source) (max_over_time(tocsin_source_last_heard_timestamp_seconds[6h])) > 300
        labels: { severity: critical, team: engineers }
        annotations:
          summary: "{{ $labels.source }} has given no sign of life for {{ $value | humanizeDuration }}."
          runbook: docs/runbook.md#sourcesilent

      - alert: XCapNear
        expr: max(last_over_time(tocsin_x_posts_read_today[3m])) / (max(last_over_time(tocsin_x_daily_cap[3m])) > 0) >= 0.8
        labels: { severity: warning, team: engineers }
        annotations:
          summary: "{{ $value | humanizePercentage }} of today's cap on posts from X is used."
          runbook: docs/runbook.md#xcapnear

      - alert: IngestMissing
        expr: absent(tocsin_service_up{service="ingest"})
        for: 3m
        labels: { severity: critical, team: engineers }
        annotations:
          summary: No source is being read.
          runbook: docs/runbook.md#ingestmissing

      - alert: WorkerMissing
        expr: absent(tocsin_service_up{service="worker"})
        for: 2m
        labels: { severity: critical, team: engineers }
        annotations:
          summary: No worker is running, so no post is being assessed.
          runbook: docs/runbook.md#workermissing

      # Counted, because a worker that is replaced comes back under another address.
      - record: tocsin:workers:count
        expr: count(tocsin_service_up{service="worker"})

      - alert: WorkerLost
        expr: tocsin:workers:count < max_over_time(tocsin:workers:count[1h])
        for: 5m
        labels: { severity: warning, team: engineers }
        annotations:
          summary: Fewer workers run than within the last hour ({{ $value }} now).
          runbook: docs/runbook.md#workerlost

      - alert: WorkerStuck
        expr: |
          max(min_over_time(tocsin_pending_posts[3m])) > 0
          unless on ()
          sum(increase(tocsin_step_seconds_count{step="assess"}[3m])) > 0
        for: 2m
        labels: { severity: critical, team: engineers }
        annotations:
          summary: Posts are pending, and no worker is assessing them.
          runbook: docs/runbook.md#workerstuck

      # Workers that are cut off from Kafka, or read another topic, see no lag.
      - alert: PostsNotArriving
        expr: |
          sum(increase(tocsin_source_posts_total[5m])) > 0
          unless on () sum(increase(tocsin_step_seconds_count[5m])) > 0
          unless on () time() - tocsin_step_seconds_created < 300
        for: 2m
        labels: { severity: critical, team: engineers }
        annotations:
          summary: Sources hand over posts, and no worker receives them.
          runbook: docs/runbook.md#postsnotarriving

      # Without this gauge the alerts on incidents are blind.
      - alert: ConsoleMissing
        expr: absent(tocsin_unclaimed_oldest_seconds{level="3"})
        for: 2m
        labels: { severity: critical, team: engineers }
        annotations:
          summary: The console is down or cannot read the queue, so unclaimed incidents raise no alert.
          runbook: docs/runbook.md#consolemissing

      # A service that keeps coming back for a moment never stays missing for long enough.
      - alert: ServiceRestarting
        expr: |
          max by (job) (
            changes(process_start_time_seconds[15m])
            and on (job, instance) last_over_time(tocsin_service_up[15m])
          ) >= 3
        labels: { severity: critical, team: engineers }
        annotations:
          summary: "{{ $labels.job }} has restarted {{ $value }} times in 15 minutes."
          runbook: docs/runbook.md#servicerestarting

      - alert: KafkaLagging
        expr: max(last_over_time(tocsin_kafka_lag_seconds[3m])) > 60
        for: 5m
        labels: { severity: warning, team: engineers }
        annotations:
          summary: Workers are {{ $value | humanizeDuration }} behind the topic.
          runbook: docs/runbook.md#kafkalagging

      # Half of the shortest broker.retention_hours that the settings allow. With no worker nobody measures
      # the lag, so their absence stands in for it.
      - alert: KafkaBacklogAtRisk
        expr: |
          max(last_over_time(tocsin_kafka_lag_seconds[10m])) > 1800
          or on ()
          (
            sum(increase(tocsin_source_posts_total[1d] offset 30m)) > 0
            unless on () last_over_time(tocsin_service_up{service="worker"}[30m])
          )
        labels: { severity: critical, team: engineers }
        annotations:
          summary: Posts have waited in Kafka for over 30 minutes. They are lost when its retention ends.
          runbook: docs/runbook.md#kafkabacklogatrisk

      - alert: KafkaUnreachable
        expr: sum(increase(tocsin_publish_errors_total[3m])) > 0
        for: 4m
        labels: { severity: critical, team: engineers }
        annotations:
          summary: Sends to Kafka keep failing, so the sources are held up.
          runbook: docs/runbook.md#kafkaunreachable

      - record: tocsin:pending_posts:max
        expr: max(last_over_time(tocsin_pending_posts[3m]))

      - alert: BacklogGrowing
        expr: tocsin:pending_posts:max > 1000 and deriv(tocsin:pending_posts:max[10m]) > 0
        for: 10m
        labels: { severity: warning, team: engineers }
        annotations:
          summary: "{{ $value | humanize }} posts are pending, and they come faster than they are assessed."
          runbook: docs/runbook.md#backloggrowing

      - alert: BacklogOld
        expr: max(last_over_time(tocsin_pending_oldest_seconds[3m])) > 900
        for: 5m
        labels: { severity: warning, team: engineers }
        annotations:
          summary: A post has waited {{ $value | humanizeDuration }} to be assessed.
          runbook: docs/runbook.md#backlogold

      - alert: DeadLetters
        expr: max(last_over_time(tocsin_dead_letters_kept[3m])) > 0
        labels: { severity: warning, team: engineers }
        annotations:
          summary: "Dead letters wait, and any may be a plea: {{ $value }}."
          runbook: docs/runbook.md#deadletters

      - alert: DatabaseErrors
        expr: sum(increase(tocsin_database_errors_total[90s])) > 0
        for: 2m
        labels: { severity: critical, team: engineers }
        annotations:
          summary: Calls to the database keep failing.
          runbook: docs/runbook.md#databaseerrors

      - alert: WebhookFailing
        expr: sum(increase(tocsin_webhook_calls_total{outcome="failed"}[3m])) > 0
        for: 4m
        labels: { severity: critical, team: engineers }
        annotations:
          summary: Tocsin's own webhook for unclaimed incidents keeps failing.
          runbook: docs/runbook.md#webhookfailing

  - name: models
    rules:
      # A worker exits when its model breaks. `increase` misses an error that is in a process's first sample.
      - alert: ModelBroken
        expr: |
          count(
            increase(tocsin_model_errors_total[15m]) > 0
            or
            (max_over_time(tocsin_model_errors_total[15m]) > 0
              and time() - max_over_time(tocsin_model_errors_created[15m]) < 900)
          )
        labels: { severity: critical, team: engineers }
        annotations:
          summary: A worker's model has failed, or a new bundle was refused.
          runbook: docs/runbook.md#modelbroken

      - record: tocsin:posts_assessed:rate5m
        expr: sum(rate(tocsin_posts_assessed_total[5m]))

      - record: tocsin:posts_flagged:rate5m
        expr: sum(rate(tocsin_posts_assessed_total{level=~"2|3"}[5m])) or 0 * tocsin:posts_assessed:rate5m

      - record: tocsin:posts_flagged:count1h
        expr: 3600 * avg_over_time(tocsin:posts_flagged:rate5m[1h])

      # How many the last hour's traffic would have had at the share of the day before it.
      - record: tocsin:posts_flagged:expected1h
        expr: |
          3600 * avg_over_time(tocsin:posts_assessed:rate5m[1h])
          * sum_over_time(tocsin:posts_flagged:rate5m[1d] offset 1h)
          / (sum_over_time(tocsin:posts_assessed:rate5m[1d] offset 1h) > 0)

      # Below 30 posts, a factor of three is chance.
      - alert: FlaggedShareDrift
        expr: |
          (tocsin:posts_flagged:count1h >= 30) > 3 * tocsin:posts_flagged:expected1h
          or
          tocsin:posts_flagged:count1h < (tocsin:posts_flagged:expected1h >= 30) / 3
        for: 15m
        labels: { severity: warning, team: engineers }
        annotations:
          summary: The share of posts flagged as urgent is three times above or below that of the last day.
          runbook: docs/runbook.md#flaggedsharedrift

      - alert: RetrainingFailed
        expr: |
          max by (model) (last_over_time(tocsin_retrain_last_timestamp_seconds{verdict="failed"}[1d]))
          == max by (model) (last_over_time(tocsin_retrain_last_timestamp_seconds[1d]))
        labels: { severity: warning, team: engineers }
        annotations:
          summary: The last retraining of the {{ $labels.model }} model failed.
          runbook: docs/runbook.md#retrainingfailed

      - alert: RetrainingOverdue
        expr: |
          time() - max(last_over_time(tocsin_retrain_due_timestamp_seconds[1h]) > 0) > 7200
          or on ()
          max(max_over_time(up{job="trainer"}[1h])) == 0
        for: 10m
        labels: { severity: warning, team: engineers }
        annotations:
          summary: A retraining is two hours late, or the trainer is down.
          runbook: docs/runbook.md#retrainingoverdue

  - name: watchdog
    rules:
      - alert: Watchdog
        expr: vector(1)
        labels: { severity: none, team: watchdog }
        annotations:
          summary: Always firing. If it stops arriving, alerts are not being delivered.
          runbook: docs/runbook.md#watchdog
