"""Every metric that Tocsin exports. No label ever holds a post's text, author or id."""

from prometheus_client import Counter, Gauge, Histogram

_SECONDS = (0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 300, 1800)

SERVICE_UP = Gauge("tocsin_service_up", "1 for each service that runs in this process.", ["service"])
DATABASE_ERRORS = Counter("tocsin_database_errors", "Database calls that failed and were tried again.")

# Sources
SOURCE_POSTS = Counter("tocsin_source_posts", "Messages that a source handed over.", ["source"])
SOURCE_REJECTED = Counter("tocsin_source_rejected", "Rows or frames that could not be read.", ["source"])
SOURCE_ERRORS = Counter("tocsin_source_errors", "Failed or broken connections to a source.", ["source"])
SOURCE_LAST_HEARD = Gauge(
    "tocsin_source_last_heard_timestamp_seconds", "When a live source last gave a sign of life.", ["source"]
)
X_READ_TODAY = Gauge("tocsin_x_posts_read_today", "Posts read from X since midnight UTC.")
X_DAILY_CAP = Gauge("tocsin_x_daily_cap", "The most posts that may be read from X in a day.")
PUBLISH_ERRORS = Counter("tocsin_publish_errors", "Sends to Kafka that failed and were tried again.")

# Workers
POSTS_STORED = Counter("tocsin_posts_stored", "New posts that step 1 stored.")
POSTS_ASSESSED = Counter("tocsin_posts_assessed", "Posts assessed, by step and level.", ["step", "level"])
DEAD_LETTERS = Counter("tocsin_dead_letters", "Records and posts put aside as unreadable.")
DEAD_LETTERS_KEPT = Gauge("tocsin_dead_letters_kept", "Dead letters that wait to be replayed or dropped.")
STEP_SECONDS = Histogram(
    "tocsin_step_seconds", "How long a step took over a batch.", ["step"], buckets=_SECONDS
)
LATENCY = Histogram("tocsin_latency_seconds", "From a post's receipt to its assessment.", buckets=_SECONDS)
KAFKA_LAG = Gauge("tocsin_kafka_lag_records", "Records in the topic that no worker has stored yet.")
KAFKA_LAG_AGE = Gauge("tocsin_kafka_lag_seconds", "The age of the record last read, while more are waiting.")
PENDING = Gauge("tocsin_pending_posts", "Stored posts that wait for step 2.")
PENDING_AGE = Gauge("tocsin_pending_oldest_seconds", "How long the oldest pending post has waited.")
MODEL = Gauge("tocsin_model_info", "1 for the bundle that this worker serves.", ["version"])
MODEL_ERRORS = Counter("tocsin_model_errors", "Failures of the model itself, and bundles refused.")

# Console
INCIDENTS = Gauge("tocsin_incidents", "Incidents that are not closed.", ["level", "status"])
INCIDENTS_RECENT = Gauge("tocsin_incidents_recent", "Urgent incidents opened in the last ten minutes.")
UNCLAIMED_AGE = Gauge("tocsin_unclaimed_oldest_seconds", "The longest wait for a claim.", ["level"])
HTTP_SECONDS = Histogram("tocsin_http_seconds", "Time to answer.", ["route", "status"], buckets=_SECONDS)
WEBHOOK_CALLS = Counter("tocsin_webhook_calls", "Calls to the alert webhook.", ["outcome"])

# Trainer
RETRAIN_RUNS = Counter("tocsin_retrain_runs", "Retraining runs, by model and verdict.", ["model", "verdict"])
RETRAIN_LAST = Gauge(
    "tocsin_retrain_last_timestamp_seconds", "When a run last ended with a verdict.", ["model", "verdict"]
)
RETRAIN_DUE = Gauge("tocsin_retrain_due_timestamp_seconds", "When the next run should start.")
RETRAIN_ROWS = Gauge("tocsin_retrain_rows", "The rows that the last run used.", ["model", "kind"])
RETRAIN_SCORE = Gauge("tocsin_retrain_score", "The last run's figure at the gate.", ["model", "bundle"])
