# make .env, then docker compose up -d --build. See docs/deployment.md.
name: tocsin

x-service: &service
  restart: unless-stopped
  security_opt: [no-new-privileges:true]
  cap_drop: [ALL]
  logging:
    driver: json-file
    options: { max-size: 10m, max-file: "5" }

x-health: &health
  interval: 15s
  timeout: 10s
  retries: 4
  start_period: 2m

x-tocsin: &tocsin
  <<: *service
  build: { context: ., dockerfile: deploy/Dockerfile }
  init: true
  env_file: [{ path: .env, required: false }]
  volumes: [data:/var/lib/tocsin]
  # Each service waits for the broker and the database by itself.
  depends_on: [kafka, postgres]

x-settings: &settings
  TOCSIN_KAFKA: kafka:9092
  TOCSIN_DATABASE_URL: postgresql://tocsin@postgres:5432/tocsin
  # Apart from the URL, where some characters would need escaping.
  PGPASSWORD: ${POSTGRES_PASSWORD:?run make .env}
  TOCSIN_METRICS_HOST: 0.0.0.0

services:
  ingest:
    <<: *tocsin
    command: tocsin ingest ${SOURCES:-http}
    environment:
      <<: *settings
      TOCSIN_SOURCES__HTTP__HOST: 0.0.0.0
      TOCSIN_SOURCES__HTTP__PORT: 8081
    ports: [127.0.0.1:8081:8081]
    healthcheck:
      <<: *health
      test: [CMD, curl, -fsS, http://127.0.0.1:9462/health]

  worker:
    <<: *tocsin
    command: tocsin worker
    environment: *settings
    deploy:
      replicas: ${WORKERS:-1}
    healthcheck:
      <<: *health
      test: [CMD, curl, -fsS, http://127.0.0.1:9461/health]
      start_period: 30m # the first start downloads the encoder

  console:
    <<: *tocsin
    command: tocsin serve
    environment:
      <<: *settings
      TOCSIN_CONSOLE__HOST: 0.0.0.0
      TOCSIN_CONSOLE__PORT: 8470
    ports: [127.0.0.1:8470:8470]
    healthcheck:
      <<: *health
      test: [CMD, curl, -fsS, http://127.0.0.1:9463/health]

  trainer:
    <<: *tocsin
    command: tocsin retrain
    environment: *settings
    cpu_shares: 128 # an eighth of a worker's, when the cores are busy
    healthcheck:
      <<: *health
      test: [CMD, curl, -fsS, http://127.0.0.1:9464/health]

  kafka:
    <<: *service
    image: apache/kafka:3.9.1
    user: appuser
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LISTENERS: PLAINTEXT://:9092,CONTROLLER://localhost:9093
      KAFKA_ADVERTISED_LISTENERS: PLAINTEXT://kafka:9092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
      # A topic made by the broker would keep posts for a week.
      KAFKA_AUTO_CREATE_TOPICS_ENABLE: "false"
      # With no replica, only the disk keeps an acknowledged post through a power cut.
      KAFKA_LOG_FLUSH_INTERVAL_MESSAGES: 1
    volumes: [kafka:/var/lib/kafka/data]
    stop_grace_period: 1m
    healthcheck:
      <<: *health
      test: [CMD, /opt/kafka/bin/kafka-broker-api-versions.sh, --bootstrap-server, kafka:9092]
      interval: 1m # it starts a JVM
      timeout: 30s

  postgres:
    <<: *service
    image: postgres:17
    user: postgres
    # A statement that fails would be logged with its posts.
    command: postgres -c max_connections=200 -c log_min_error_statement=panic -c log_error_verbosity=terse
    environment:
      POSTGRES_USER: tocsin
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?run make .env}
    shm_size: 256m
    volumes: [postgres:/var/lib/postgresql/data]
    stop_grace_period: 1m
    healthcheck:
      <<: *health
      test: [CMD, pg_isready, -h, 127.0.0.1, -U, tocsin]

  prometheus:
    <<: *service
    image: prom/prometheus:v3.5.0
    user: nobody
    command: [--config.file=/etc/prometheus/prometheus.yml, --storage.tsdb.path=/prometheus]
    volumes: [./deploy/prometheus:/etc/prometheus:ro, prometheus:/prometheus]
    ports: [127.0.0.1:9090:9090]
    healthcheck:
      <<: *health
      test: [CMD, wget, -qO-, http://127.0.0.1:9090/-/ready]

  alertmanager:
    <<: *service
    image: prom/alertmanager:v0.28.1
    user: nobody
    entrypoint: [sh, /etc/alertmanager/start.sh, alertmanager]
    command: [--storage.path=/alertmanager, --cluster.listen-address=]
    environment:
      ALERTS_OPERATORS: ${ALERTS_OPERATORS:-}
      ALERTS_ENGINEERS: ${ALERTS_ENGINEERS:-}
      ALERTS_WATCHDOG: ${ALERTS_WATCHDOG:-}
    volumes: [./deploy/alertmanager:/etc/alertmanager:ro, alertmanager:/alertmanager]
    ports: [127.0.0.1:9093:9093]
    healthcheck:
      <<: *health
      test: [CMD, wget, -qO-, http://127.0.0.1:9093/-/ready]

  grafana:
    <<: *service
    image: grafana/grafana:12.1.1
    user: grafana
    environment:
      GF_SECURITY_ADMIN_PASSWORD: ${GRAFANA_PASSWORD:?run make .env}
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/tocsin.json
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_ANALYTICS_CHECK_FOR_UPDATES: "false"
      GF_NEWS_NEWS_FEED_ENABLED: "false"
    volumes:
      - ./deploy/grafana/provisioning:/etc/grafana/provisioning:ro
      - ./deploy/grafana/dashboards:/etc/grafana/dashboards:ro
      - grafana:/var/lib/grafana
    ports: [127.0.0.1:3000:3000]
    healthcheck:
      <<: *health
      test: [CMD, wget, -qO-, http://127.0.0.1:3000/api/health]

volumes:
  data:
  kafka:
  postgres:
  prometheus:
  alertmanager:
  grafana:
