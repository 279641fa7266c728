"""The checks of `tocsin doctor`. Each imports its own part, so that a broken one hides no other."""

import os
import shutil
import subprocess
from collections.abc import Callable, Iterator
from contextlib import closing
from datetime import timedelta
from difflib import get_close_matches
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from ..core.errors import ModelError, StorageError, TocsinError
from ..core.post import now
from ..core.service import describe
from ..core.settings import Settings, load_settings, settings_file

if TYPE_CHECKING:
    from ..storage.database import Database

Finding = tuple[Literal["ok", "warn", "FAIL"], str]
Findings = Iterator[Finding]

GIGABYTE = 10**9
PLEA = "Please help, my family is trapped on the roof and the water is rising"


def examine(*, webhook: bool) -> Iterator[tuple[str, Finding]]:
    try:
        settings = load_settings()
    except TocsinError as error:
        yield "settings", ("FAIL", str(error))
        return
    checks: list[Callable[[Settings], Findings]] = [_settings, _folder, _broker, _database, _gpu, _model]
    for check in [*checks, _webhook] if webhook else checks:
        part = check.__name__.removeprefix("_")
        try:
            yield from ((part, finding) for finding in check(settings))
        except TocsinError as error:
            yield part, ("FAIL", str(error))
        except ImportError as error:
            yield part, ("FAIL", f"Cannot import {error.name or 'a library'}. Install Tocsin again.")
        except Exception as error:
            yield part, ("FAIL", f"The check broke: {describe(error)}.")


def _settings(settings: Settings) -> Findings:
    from ..triage.reader import Reader

    Reader(settings.desk)
    path = settings_file()
    yield "ok", f"Read from {path.absolute()} and the environment." if path else "No tocsin.toml is in use."
    known = [f"TOCSIN_{name.upper()}" for name in (*Settings.model_fields, "config")]
    for name in sorted(map(str.upper, os.environ)):
        head = name.partition("__")[0]
        if head.startswith("TOCSIN_") and head not in known and not head.startswith("TOCSIN_TEST_"):
            like = get_close_matches(head, known, 1, 0.7)
            hint = f" The nearest is {like[0]}." if like else ""
            yield "warn", f"{name} is no setting, and is ignored.{hint} Two underscores follow a section."
    if not (settings.desk.countries or settings.desk.bounds or settings.desk.places_file):
        yield "warn", "No region is set, so place names are not put on the map. Set desk.countries."


def _folder(settings: Settings) -> Findings:
    home = settings.folder()
    free = shutil.disk_usage(home).free / GIGABYTE
    if not os.access(home, os.W_OK):
        yield "FAIL", f"Cannot write to {home}. Change its owner, or set TOCSIN_HOME to another folder."
    elif home.stat().st_mode & 0o077:
        yield "warn", f"Other users can look into {home}. Run: chmod 700 {home}"
    elif free < 2:
        yield "warn", f"{home} has only {free:.1f} GB free. Make room, or lower worker.retention_days."
    else:
        yield "ok", f"{home}, with {free:.0f} GB free."


def _broker(settings: Settings) -> Findings:
    if not settings.kafka:
        yield "ok", "None is set, so sources hand their posts straight to the database."
        return
    from kafka import KafkaAdminClient, errors
    from kafka.admin import ConfigResource, ConfigResourceType

    from ..agents.broker import HOUR_MS, connect

    topic, wanted = settings.broker.topic, settings.broker.retention_hours
    try:
        with closing(connect(KafkaAdminClient, settings)) as admin:
            if topic not in admin.list_topics():
                yield "ok", f"Kafka at {settings.kafka} answers. The first service will create {topic}."
                return
            asked = ConfigResource(ConfigResourceType.TOPIC, topic, ["retention.ms"])
            configs = admin.describe_configs([asked], config_filter="all")["topic"][topic]
    except (errors.KafkaError, OSError) as error:
        raise StorageError(
            f"Cannot use Kafka at {settings.kafka} ({type(error).__name__}). Check that it is running, that "
            "its advertised address can be reached from here, and broker.tls and broker.sasl."
        ) from None
    hours = int(configs["retention.ms"]["value"]) / HOUR_MS
    kept = f"{topic} keeps records for {f'{hours:g} hours' if hours >= 0 else 'ever'}"
    if abs(hours - wanted) < 0.01:
        yield "ok", f"Kafka at {settings.kafka} answers. {kept}."
    else:
        advice = f"Set its retention.ms to {int(wanted * HOUR_MS)}, or change the setting."
        yield "warn", f"{kept}, but broker.retention_hours is {wanted:g}. {advice}"


def _database(settings: Settings) -> Findings:
    from ..storage.database import FILE_NAME, Database, database_url, known_revisions, revision_of

    if not settings.database_url and not Path(settings.home, FILE_NAME).exists():
        yield "ok", f"The first service will create {settings.home / FILE_NAME}."
        return
    with closing(Database(database_url(settings))) as database:
        try:
            with database.read() as connection:
                found, known = revision_of(connection), known_revisions()
        except StorageError as error:
            raise StorageError(f"{error} Check that it is running, and TOCSIN_DATABASE_URL.") from None
        if found == known[-1]:
            yield "ok", f"{database} answers, and its schema is up to date."
            yield from _at_work(database)
        elif found is None:
            yield "ok", f"{database} answers. The first service will create its tables."
        elif found in known:
            yield (
                "warn",
                f"The next service will upgrade schema {found} of {database}. First: tocsin backup FILE",
            )
        else:
            yield "FAIL", f"{database} has schema {found}, from a newer Tocsin. Upgrade Tocsin."


def _at_work(database: "Database") -> Findings:
    from ..storage import dead_letters, queue
    from ..storage.liveness import workers_seen
    from ..storage.sources import SourceStore

    with database.read() as connection:
        workers = workers_seen(connection, now() - timedelta(minutes=1))
        pending, letters = queue.backlog(connection).count, dead_letters.count(connection)
    if pending and not workers:
        yield "warn", f"No worker is running, and posts are pending: {pending:,}. Start `tocsin worker`."
    if letters:
        yield "warn", f"Dead letters wait: {letters:,}. See `tocsin dead-letters list`."
    for source in SourceStore(database).heartbeats():
        if trouble := source.trouble(now()):
            yield "warn", f"No posts are coming from {source.name}. {trouble}"


def _gpu(settings: Settings) -> Findings:
    import torch

    from ..models.encoder.hardware import choose

    hardware = choose(settings.model.device, settings.model.precision)
    if hardware.gpu:
        yield "ok", f"{torch.cuda.get_device_name(hardware.device)}, in {hardware.precision}."
    elif settings.model.device == "auto" and _driver_sees_gpu():
        cure = "update NVIDIA's driver" if torch.version.cuda else "pip install --force-reinstall torch"
        yield "warn", f"There is a GPU, but torch {torch.__version__} cannot use it. To cure that: {cure}"
    else:
        yield "ok", f"None is in use. The model runs on the CPU, in {hardware.precision}."


def _driver_sees_gpu() -> bool:
    tool = shutil.which("nvidia-smi")
    return bool(
        tool and subprocess.run([tool, "-L"], capture_output=True, timeout=30).stdout.startswith(b"GPU")
    )


def _model(settings: Settings) -> Findings:
    from ..models import load

    model = load(settings)
    if not model.assess([PLEA, "أنا محاصر في البيت"])[0].urgent:
        raise ModelError(
            f"{model.version} does not flag a plain plea. Check model.bundle and model.sensitivity."
        )
    yield "ok", f"{model.version} loads, and flags a plain plea."


def _webhook(settings: Settings) -> Findings:
    from ..web.webhook import call

    call(settings.alerts, {"event": "test", "text": "A test from tocsin doctor.", "incidents": []})
    yield "ok", "alerts.webhook accepted a test."
