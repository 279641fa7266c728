# promtool test rules deploy/prometheus/rules.test.yml
rule_files: [rules.yml]
evaluation_interval: 1m

tests:
  - name: an unclaimed level 3 fires once for two consoles, outlasts their restart, and ends with the claim
    interval: 1m
    input_series:
      - series: tocsin_unclaimed_oldest_seconds{level="3", instance="a"}
        values: 0+60x7 stale _ 600 0x5
      - series: tocsin_unclaimed_oldest_seconds{level="3", instance="b"}
        values: 0+60x7 stale
      - series: tocsin_unclaimed_oldest_seconds{level="2", instance="a"}
        values: 900x20
    alert_rule_test:
      - { eval_time: 5m, alertname: UrgentIncidentUnclaimed }
      - eval_time: 9m
        alertname: UrgentIncidentUnclaimed
        exp_alerts:
          - exp_labels: { severity: critical, team: operators }
            exp_annotations:
              summary: A level-3 incident has waited 7m 0s for a claim.
              runbook: docs/runbook.md#urgentincidentunclaimed
      - { eval_time: 11m, alertname: UrgentIncidentUnclaimed }

  - name: a level 2 may wait half an hour
    interval: 1m
    input_series:
      - series: tocsin_unclaimed_oldest_seconds{level="2"}
        values: 0+60x40
    alert_rule_test:
      - { eval_time: 30m, alertname: RequestUnclaimed }
      - eval_time: 31m
        alertname: RequestUnclaimed
        exp_alerts:
          - exp_labels: { severity: warning, team: operators }
            exp_annotations:
              summary: A level-2 incident has waited 31m 0s for a claim.
              runbook: docs/runbook.md#requestunclaimed

  - name: a surge is measured against the hours before it
    interval: 1m
    input_series:
      - series: tocsin_incidents_recent{instance="a"}
        values: 10x200 25x9 60x10
      - series: tocsin_incidents_recent{instance="b"}
        values: 10x200 25x9 60x10
      - series: tocsin_incidents_recent{job="worker"}
        values: 0x220
    alert_rule_test:
      - { eval_time: 200m, alertname: IncidentSurge }
      - { eval_time: 209m, alertname: IncidentSurge }
      - eval_time: 213m
        alertname: IncidentSurge
        exp_alerts:
          - exp_labels: { severity: critical, team: operators }
            exp_annotations:
              summary: 60 urgent incidents in ten minutes, far above the last three hours.
              runbook: docs/runbook.md#incidentsurge

  - name: with no history a busy start is a surge, until it is the rule
    interval: 1m
    input_series:
      - series: tocsin_incidents_recent
        values: 40x60
    alert_rule_test:
      - eval_time: 5m
        alertname: IncidentSurge
        exp_alerts:
          - exp_labels: { severity: critical, team: operators }
            exp_annotations:
              summary: 40 urgent incidents in ten minutes, far above the last three hours.
              runbook: docs/runbook.md#incidentsurge
      - { eval_time: 30m, alertname: IncidentSurge }

  - name: a few incidents after none are no surge
    interval: 1m
    input_series:
      - series: tocsin_incidents_recent
        values: 0x60 8x10
    alert_rule_test:
      - { eval_time: 68m, alertname: IncidentSurge }

  - name: a source is silent even if its process has gone, but not if another has taken over
    interval: 1m
    input_series:
      - series: tocsin_source_last_heard_timestamp_seconds{source="x", instance="a"}
        values: 0+60x10 stale
      - series: tocsin_source_last_heard_timestamp_seconds{source="bluesky", instance="a"}
        values: 0+60x10 stale
      - series: tocsin_source_last_heard_timestamp_seconds{source="bluesky", instance="b"}
        values: _x11 660+60x40
    alert_rule_test:
      - { eval_time: 15m, alertname: SourceSilent }
      - eval_time: 40m
        alertname: SourceSilent
        exp_alerts:
          - exp_labels: { severity: critical, team: engineers, source: x }
            exp_annotations:
              summary: x has given no sign of life for 30m 0s.
              runbook: docs/runbook.md#sourcesilent

  - name: the cap on X warns before it is reached
    interval: 1m
    input_series:
      - series: tocsin_x_posts_read_today
        values: 0+100x10
      - series: tocsin_x_daily_cap
        values: 1000x10
    alert_rule_test:
      - { eval_time: 7m, alertname: XCapNear }
      - eval_time: 9m
        alertname: XCapNear
        exp_alerts:
          - exp_labels: { severity: warning, team: engineers }
            exp_annotations:
              summary: 90% of today's cap on posts from X is used.
              runbook: docs/runbook.md#xcapnear

  - name: no cap is never near
    interval: 1m
    input_series:
      - series: tocsin_x_posts_read_today
        values: 500x10
      - series: tocsin_x_daily_cap
        values: 0x10
    alert_rule_test:
      - { eval_time: 5m, alertname: XCapNear }

  - name: ingest may restart, but not stay away
    interval: 1m
    input_series:
      - series: tocsin_service_up{service="ingest"}
        values: 1x4 stale _ 1x4 stale
    alert_rule_test:
      - { eval_time: 6m, alertname: IngestMissing }
      - { eval_time: 8m, alertname: IngestMissing }
      - eval_time: 16m
        alertname: IngestMissing
        exp_alerts:
          - exp_labels: { severity: critical, team: engineers, service: ingest }
            exp_annotations:
              summary: No source is being read.
              runbook: docs/runbook.md#ingestmissing

  - name: workers are missing only when the last has gone
    interval: 1m
    input_series:
      - series: tocsin_service_up{service="worker", job="worker", instance="a"}
        values: 1x4 stale
      - series: tocsin_service_up{service="worker", job="worker", instance="b"}
        values: 1x14 stale
    alert_rule_test:
      - { eval_time: 14m, alertname: WorkerMissing }
      - { eval_time: 16m, alertname: WorkerMissing }
      - eval_time: 18m
        alertname: WorkerMissing
        exp_alerts:
          - exp_labels: { severity: critical, team: engineers, service: worker }
            exp_annotations:
              summary: No worker is running, so no post is being assessed.
              runbook: docs/runbook.md#workermissing

  - name: a worker that never came up is missing
    interval: 1m
    alert_rule_test:
      - eval_time: 3m
        alertname: WorkerMissing
        exp_alerts:
          - exp_labels: { severity: critical, team: engineers, service: worker }
            exp_annotations:
              summary: No worker is running, so no post is being assessed.
              runbook: docs/runbook.md#workermissing

  - name: a worker that is replaced is not lost
    interval: 1m
    input_series:
      - series: tocsin_service_up{service="worker", job="worker", instance="a"}
        values: 1x90
      - series: tocsin_service_up{service="worker", job="worker", instance="b"}
        values: 1x4 stale
      - series: tocsin_service_up{service="worker", job="worker", instance="c"}
        values: _x7 1x12 stale
    alert_rule_test:
      - { eval_time: 15m, alertname: WorkerLost }
      - eval_time: 27m
        alertname: WorkerLost
        exp_alerts:
          - exp_labels: { severity: warning, team: engineers }
            exp_annotations:
              summary: Fewer workers run than within the last hour (1 now).
              runbook: docs/runbook.md#workerlost
      - { eval_time: 85m, alertname: WorkerLost }

  - name: workers are stuck when none of them assesses what is pending
    interval: 1m
    input_series:
      - series: tocsin_pending_posts{instance="a"}
        values: 50x30
      - series: tocsin_pending_posts{instance="b"}
        values: 50x30
      - series: tocsin_pending_posts{job="console"}
        values: 0x30
      - series: tocsin_step_seconds_count{step="assess", instance="a"}
        values: 7x30
      - series: tocsin_step_seconds_count{step="assess", instance="b"}
        values: 0+10x15 150x15
    alert_rule_test:
      - { eval_time: 15m, alertname: WorkerStuck }
      - eval_time: 22m
        alertname: WorkerStuck
        exp_alerts:
          - exp_labels: { severity: critical, team: engineers }
            exp_annotations:
              summary: Posts are pending, and no worker is assessing them.
              runbook: docs/runbook.md#workerstuck

  - name: a worker that has never finished a batch is stuck, but not while idle
    interval: 1m
    input_series:
      - series: tocsin_pending_posts
        values: 0x10 5x10
    alert_rule_test:
      - { eval_time: 10m, alertname: WorkerStuck }
      - eval_time: 18m
        alertname: WorkerStuck
        exp_alerts:
          - exp_labels: { severity: critical, team: engineers }
            exp_annotations:
              summary: Posts are pending, and no worker is assessing them.
              runbook: docs/runbook.md#workerstuck

  - name: posts that are sent must reach a worker, but none need be sent
    interval: 1m
    input_series:
      - series: tocsin_source_posts_total{source="x"}
        values: 0+9x20 180x20
      - series: tocsin_step_seconds_count{step="store"}
        values: 0+3x10 30x30
      - series: tocsin_step_seconds_created{step="store"}
        values: 0x41
    alert_rule_test:
      - { eval_time: 12m, alertname: PostsNotArriving }
      - eval_time: 19m
        alertname: PostsNotArriving
        exp_alerts:
          - exp_labels: { severity: critical, team: engineers }
            exp_annotations:
              summary: Sources hand over posts, and no worker receives them.
              runbook: docs/runbook.md#postsnotarriving
      - { eval_time: 30m, alertname: PostsNotArriving }

  - name: a new worker's first and only batch counts
    interval: 1m
    input_series:
      - series: tocsin_source_posts_total{source="http"}
        values: 4x9 5x20
      - series: tocsin_step_seconds_count{step="store"}
        values: _x10 1x20
      - series: tocsin_step_seconds_created{step="store"}
        values: _x10 590x20
    alert_rule_test:
      - { eval_time: 13m, alertname: PostsNotArriving }
      - { eval_time: 15m, alertname: PostsNotArriving }

  - name: the incident gauge must be there
    interval: 1m
    input_series:
      - series: tocsin_unclaimed_oldest_seconds{level="3"}
        values: 0x9 stale
    alert_rule_test:
      - { eval_time: 9m, alertname: ConsoleMissing }
      - { eval_time: 11m, alertname: ConsoleMissing }
      - eval_time: 13m
        alertname: ConsoleMissing
        exp_alerts:
          - exp_labels: { severity: critical, team: engineers, level: "3" }
            exp_annotations:
              summary: The console is down or cannot read the queue, so unclaimed incidents raise no alert.
              runbook: docs/runbook.md#consolemissing

  - name: three restarts of one of our services are a loop
    interval: 1m
    input_series:
      - series: tocsin_service_up{service="worker", job="worker", instance="a"}
        values: 1x40
      - series: process_start_time_seconds{job="worker", instance="a"}
        values: 0x9 600 stale 720 stale 840x26
      - series: process_start_time_seconds{job="other", instance="z"}
        values: 0+60x40
    alert_rule_test:
      - { eval_time: 13m, alertname: ServiceRestarting }
      - eval_time: 15m
        alertname: ServiceRestarting
        exp_alerts:
          - exp_labels: { severity: critical, team: engineers, job: worker }
            exp_annotations:
              summary: worker has restarted 3 times in 15 minutes.
              runbook: docs/runbook.md#servicerestarting
      - { eval_time: 30m, alertname: ServiceRestarting }

  - name: a burst is no lag, and a lasting lag of any worker is
    interval: 1m
    input_series:
      - series: tocsin_kafka_lag_seconds{instance="a"}
        values: 0 200 200 0x7 120x10
      - series: tocsin_kafka_lag_seconds{instance="b"}
        values: 0x21
    alert_rule_test:
      - { eval_time: 7m, alertname: KafkaLagging }
      - eval_time: 18m
        alertname: KafkaLagging
        exp_alerts:
          - exp_labels: { severity: warning, team: engineers }
            exp_annotations:
              summary: Workers are 2m 0s behind the topic.
              runbook: docs/runbook.md#kafkalagging

  - name: an old backlog is at risk, also across a restart
    interval: 1m
    input_series:
      - series: tocsin_kafka_lag_seconds{instance="a"}
        values: 0+60x35 stale
      - series: tocsin_service_up{service="worker", job="worker", instance="a"}
        values: 1x35 stale
    alert_rule_test:
      - { eval_time: 29m, alertname: KafkaBacklogAtRisk }
      - eval_time: 32m
        alertname: KafkaBacklogAtRisk
        exp_alerts:
          - exp_labels: { severity: critical, team: engineers }
            exp_annotations:
              summary: Posts have waited in Kafka for over 30 minutes. They are lost when its retention ends.
              runbook: docs/runbook.md#kafkabacklogatrisk
      - eval_time: 40m
        alertname: KafkaBacklogAtRisk
        exp_alerts:
          - exp_labels: { severity: critical, team: engineers }
            exp_annotations:
              summary: Posts have waited in Kafka for over 30 minutes. They are lost when its retention ends.
              runbook: docs/runbook.md#kafkabacklogatrisk

  - name: with no worker to measure the lag, posts that were sent are at risk
    interval: 1m
    input_series:
      - series: tocsin_source_posts_total{source="x"}
        values: 0+100x5 500x1300
      - series: tocsin_service_up{service="worker", job="worker", instance="a"}
        values: 1x2 stale _x1200 1x50
    alert_rule_test:
      - { eval_time: 25m, alertname: KafkaBacklogAtRisk }
      - eval_time: 35m
        alertname: KafkaBacklogAtRisk
        exp_alerts:
          - exp_labels: { severity: critical, team: engineers }
            exp_annotations:
              summary: Posts have waited in Kafka for over 30 minutes. They are lost when its retention ends.
              runbook: docs/runbook.md#kafkabacklogatrisk
      - eval_time: 19h
        alertname: KafkaBacklogAtRisk
        exp_alerts:
          - exp_labels: { severity: critical, team: engineers }
            exp_annotations:
              summary: Posts have waited in Kafka for over 30 minutes. They are lost when its retention ends.
              runbook: docs/runbook.md#kafkabacklogatrisk
      - { eval_time: 21h, alertname: KafkaBacklogAtRisk }

  - name: with nothing sent, nothing is at risk
    interval: 1m
    input_series:
      - series: tocsin_source_posts_total{source="x"}
        values: 0x60
    alert_rule_test:
      - { eval_time: 60m, alertname: KafkaBacklogAtRisk }

  - name: one failed send is no outage
    interval: 1m
    input_series:
      - series: tocsin_publish_errors_total
        values: 0 0 1x10 2+5x10
    alert_rule_test:
      - { eval_time: 5m, alertname: KafkaUnreachable }
      - { eval_time: 8m, alertname: KafkaUnreachable }
      - eval_time: 19m
        alertname: KafkaUnreachable
        exp_alerts:
          - exp_labels: { severity: critical, team: engineers }
            exp_annotations:
              summary: Sends to Kafka keep failing, so the sources are held up.
              runbook: docs/runbook.md#kafkaunreachable

  - name: a backlog alerts while it grows, and not while it shrinks
    interval: 1m
    input_series:
      - series: tocsin_pending_posts{instance="a"}
        values: 0+500x20 10000-200x30
      - series: tocsin_pending_posts{instance="b"}
        values: 0+500x20 10000-200x30
    alert_rule_test:
      - { eval_time: 10m, alertname: BacklogGrowing }
      - eval_time: 16m
        alertname: BacklogGrowing
        exp_alerts:
          - exp_labels: { severity: warning, team: engineers }
            exp_annotations:
              summary: 8k posts are pending, and they come faster than they are assessed.
              runbook: docs/runbook.md#backloggrowing
      - { eval_time: 35m, alertname: BacklogGrowing }

  - name: a post should not wait a quarter of an hour
    interval: 1m
    input_series:
      - series: tocsin_pending_oldest_seconds
        values: 0+60x30
    alert_rule_test:
      - { eval_time: 19m, alertname: BacklogOld }
      - eval_time: 25m
        alertname: BacklogOld
        exp_alerts:
          - exp_labels: { severity: warning, team: engineers }
            exp_annotations:
              summary: A post has waited 25m 0s to be assessed.
              runbook: docs/runbook.md#backlogold

  - name: dead letters alert until they are dealt with
    interval: 1m
    input_series:
      - series: tocsin_dead_letters_kept{instance="a"}
        values: 0 0 3x60 0x5
      - series: tocsin_dead_letters_kept{instance="b"}
        values: 0 0 3x60 0x5
    alert_rule_test:
      - { eval_time: 1m, alertname: DeadLetters }
      - eval_time: 50m
        alertname: DeadLetters
        exp_alerts:
          - exp_labels: { severity: warning, team: engineers }
            exp_annotations:
              summary: "Dead letters wait, and any may be a plea: 3."
              runbook: docs/runbook.md#deadletters
      - { eval_time: 65m, alertname: DeadLetters }

  - name: database errors alert while they go on, and a restart is none
    interval: 1m
    input_series:
      - series: tocsin_database_errors_total{instance="a"}
        values: 9x4 0x25
      - series: tocsin_database_errors_total{instance="b"}
        values: 0 0 1x12 2+30x5 152x10
    alert_rule_test:
      - { eval_time: 3m, alertname: DatabaseErrors }
      - { eval_time: 5m, alertname: DatabaseErrors }
      - { eval_time: 8m, alertname: DatabaseErrors }
      - eval_time: 19m
        alertname: DatabaseErrors
        exp_alerts:
          - exp_labels: { severity: critical, team: engineers }
            exp_annotations:
              summary: Calls to the database keep failing.
              runbook: docs/runbook.md#databaseerrors
      - { eval_time: 25m, alertname: DatabaseErrors }

  - name: a webhook that keeps failing
    interval: 1m
    input_series:
      - series: tocsin_webhook_calls_total{outcome="failed"}
        values: 0 0 1x10 2+12x10
      - series: tocsin_webhook_calls_total{outcome="sent"}
        values: 0+1x22
    alert_rule_test:
      - { eval_time: 8m, alertname: WebhookFailing }
      - eval_time: 19m
        alertname: WebhookFailing
        exp_alerts:
          - exp_labels: { severity: critical, team: engineers }
            exp_annotations:
              summary: Tocsin's own webhook for unclaimed incidents keeps failing.
              runbook: docs/runbook.md#webhookfailing

  - name: a model error alerts though the worker has exited
    interval: 1m
    input_series:
      - series: tocsin_model_errors_total{instance="a"}
        values: 0x30 1 stale
      - series: tocsin_model_errors_created{instance="a"}
        values: 0x31 stale
    alert_rule_test:
      - { eval_time: 30m, alertname: ModelBroken }
      - eval_time: 40m
        alertname: ModelBroken
        exp_alerts:
          - exp_labels: { severity: critical, team: engineers }
            exp_annotations:
              summary: A worker's model has failed, or a new bundle was refused.
              runbook: docs/runbook.md#modelbroken
      - { eval_time: 50m, alertname: ModelBroken }

  - name: an error in a worker's first sample alerts, but not for ever
    interval: 1m
    input_series:
      - series: tocsin_model_errors_total{instance="a"}
        values: _x30 1x40
      - series: tocsin_model_errors_created{instance="a"}
        values: _x30 1790x40
    alert_rule_test:
      - eval_time: 31m
        alertname: ModelBroken
        exp_alerts:
          - exp_labels: { severity: critical, team: engineers }
            exp_annotations:
              summary: A worker's model has failed, or a new bundle was refused.
              runbook: docs/runbook.md#modelbroken
      - { eval_time: 60m, alertname: ModelBroken }

  - name: ten times the traffic at the same share is no drift
    interval: 1m
    input_series:
      - series: tocsin_posts_assessed_total{step="model", level="0", instance="a"}
        values: 0+1000x180 0+10000x120
      - series: tocsin_posts_assessed_total{step="model", level="2", instance="a"}
        values: 0+5x180 0+50x120
    alert_rule_test:
      - { eval_time: 30m, alertname: FlaggedShareDrift }
      - { eval_time: 170m, alertname: FlaggedShareDrift }
      - { eval_time: 220m, alertname: FlaggedShareDrift }
      - { eval_time: 300m, alertname: FlaggedShareDrift }

  - name: the share rises
    interval: 1m
    input_series:
      - series: tocsin_posts_assessed_total{step="model", level="0", instance="a"}
        values: 0+1000x300
      - series: tocsin_posts_assessed_total{step="model", level="2", instance="a"}
        values: 0+5x180 900+50x120
    alert_rule_test:
      - { eval_time: 180m, alertname: FlaggedShareDrift }
      - eval_time: 240m
        alertname: FlaggedShareDrift
        exp_alerts:
          - exp_labels: { severity: warning, team: engineers }
            exp_annotations:
              summary: The share of posts flagged as urgent is three times above or below that of the last day.
              runbook: docs/runbook.md#flaggedsharedrift

  - name: nothing is flagged any more
    interval: 1m
    input_series:
      - series: tocsin_posts_assessed_total{step="model", level="0", instance="a"}
        values: 0+1000x180 stale
      - series: tocsin_posts_assessed_total{step="model", level="3", instance="a"}
        values: 0+5x180 stale
      - series: tocsin_posts_assessed_total{step="model", level="0", instance="b"}
        values: _x181 0+1000x120
    alert_rule_test:
      - { eval_time: 180m, alertname: FlaggedShareDrift }
      - eval_time: 260m
        alertname: FlaggedShareDrift
        exp_alerts:
          - exp_labels: { severity: warning, team: engineers }
            exp_annotations:
              summary: The share of posts flagged as urgent is three times above or below that of the last day.
              runbook: docs/runbook.md#flaggedsharedrift

  - name: a handful of posts is no drift
    interval: 1m
    input_series:
      - series: tocsin_posts_assessed_total{step="model", level="0", instance="a"}
        values: 0+10x300
      - series: tocsin_posts_assessed_total{step="model", level="2", instance="a"}
        values: 0x180 0+0.2x120
    alert_rule_test:
      - { eval_time: 260m, alertname: FlaggedShareDrift }

  - name: a failed retraining alerts until that model's next run ends well
    interval: 1m
    input_series:
      - series: tocsin_retrain_last_timestamp_seconds{model="urgency", verdict="kept"}
        values: 1x29 1800x10
      - series: tocsin_retrain_last_timestamp_seconds{model="urgency", verdict="failed"}
        values: _x10 600x14 stale
      - series: tocsin_retrain_last_timestamp_seconds{model="dialect", verdict="promoted"}
        values: _x11 660x30
    alert_rule_test:
      - { eval_time: 9m, alertname: RetrainingFailed }
      - eval_time: 28m
        alertname: RetrainingFailed
        exp_alerts:
          - exp_labels: { severity: warning, team: engineers, model: urgency }
            exp_annotations:
              summary: The last retraining of the urgency model failed.
              runbook: docs/runbook.md#retrainingfailed
      - { eval_time: 31m, alertname: RetrainingFailed }

  - name: a retraining that has not ended two hours after it was due
    interval: 1m
    input_series:
      - series: tocsin_retrain_due_timestamp_seconds{job="trainer"}
        values: 600x160 90000x10
      - series: up{job="trainer"}
        values: 1x170
    alert_rule_test:
      - { eval_time: 125m, alertname: RetrainingOverdue }
      - eval_time: 145m
        alertname: RetrainingOverdue
        exp_alerts:
          - exp_labels: { severity: warning, team: engineers }
            exp_annotations:
              summary: A retraining is two hours late, or the trainer is down.
              runbook: docs/runbook.md#retrainingoverdue
      - { eval_time: 165m, alertname: RetrainingOverdue }

  - name: a trainer that has gone
    interval: 1m
    input_series:
      - series: tocsin_retrain_due_timestamp_seconds
        values: 90000x10 stale
      - series: up{job="trainer"}
        values: 1x10 0x100
    alert_rule_test:
      - { eval_time: 60m, alertname: RetrainingOverdue }
      - eval_time: 85m
        alertname: RetrainingOverdue
        exp_alerts:
          - exp_labels: { severity: warning, team: engineers }
            exp_annotations:
              summary: A retraining is two hours late, or the trainer is down.
              runbook: docs/runbook.md#retrainingoverdue

  - name: a deployment with no trainer is never overdue
    interval: 1m
    input_series:
      - series: tocsin_retrain_due_timestamp_seconds{job="run"}
        values: 0x200
    alert_rule_test:
      - { eval_time: 200m, alertname: RetrainingOverdue }

  - name: the watchdog needs no data
    interval: 1m
    alert_rule_test:
      - eval_time: 0m
        alertname: Watchdog
        exp_alerts:
          - exp_labels: { severity: none, team: watchdog }
            exp_annotations:
              summary: Always firing. If it stops arriving, alerts are not being delivered.
              runbook: docs/runbook.md#watchdog
