"""The Faust app: one agent, which hands each batch to step 1 and acknowledges it after the commit."""

import asyncio
import logging
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import faust
from faust.types import Message
from mode.threads import WorkerThread

from ..core.settings import Settings
from .broker import addresses, tls_context

Store = Callable[[list[Message]], bool]
"""Blocks until the records are committed. False if they are not, and then no later ones will be."""


def build(settings: Settings, store: Store) -> faust.App:
    """Call it on the loop that will run it."""
    broker, worker = settings.broker, settings.worker
    credentials: Any = tls_context(broker)
    if broker.password:
        credentials = faust.SASLCredentials(
            username=broker.username,
            password=broker.password.get_secret_value(),
            mechanism=broker.sasl,
            ssl_context=credentials,
        )
    app = _App(
        broker.group,
        broker=[f"kafka://{address}" for address in addresses(settings)],
        broker_credentials=credentials,
        broker_commit_interval=1,
        broker_heartbeat_interval=min(1, broker.session_seconds / 3),
        broker_session_timeout=broker.session_seconds,
        broker_rebalance_timeout=broker.session_seconds,
        broker_request_timeout=broker.session_seconds + 10,
        # A broker that has just started may not know the topic yet. No partition is read until the next look.
        consumer_metadata_max_age_ms=5000,
        loop=asyncio.get_running_loop(),
        stream_buffer_maxsize=worker.batch_records,
        stream_recovery_delay=0.01,
        table_standby_replicas=0,
        topic_allow_declare=False,
        topic_disable_leader=True,
        web_enabled=False,
    )
    # Raw, because a record that Faust cannot decode stalls the agent.
    topic = app.topic(broker.topic, key_serializer="raw", value_serializer="raw", allow_empty=True)

    @app.agent(topic, name="step-1")
    async def step_1(stream: Any) -> None:
        # `take` would acknowledge a batch that failed.
        async for events in stream.noack_take(worker.batch_records, within=worker.batch_seconds):
            if await asyncio.to_thread(store, [event.message for event in events]):
                for event in events:
                    await stream.ack(event)

    reader = _reader(app)
    reader.Worker, reader.on_crash = _Daemon, lambda *_: None  # its own prints a traceback
    return app


async def leave(app: faust.App) -> None:
    """Commit what is acknowledged, and leave the group so that the others take over at once.

    This stands in for `app.stop()`, which deadlocks if a rebalance is under way.
    """
    await asyncio.wait([asyncio.ensure_future(app.consumer.commit())], timeout=2)
    with suppress(Exception):
        app.consumer.unacked.clear()  # or a rebalance would wait for them
        reader = _reader(app)
        closing = asyncio.run_coroutine_threadsafe(reader._consumer.stop(), reader.thread_loop)
        await asyncio.wait([asyncio.wrap_future(closing)], timeout=2)


def reading(app: faust.App) -> bool:
    """Whether its consumer lives, and so may be holding partitions."""
    thread: threading.Thread | None = _reader(app)._thread
    return thread is not None and thread.is_alive()


def _reader(app: faust.App) -> Any:
    """The thread in which Faust runs aiokafka. These names are private, so their versions are pinned."""
    consumer: Any = app.consumer
    return consumer._thread


class _App(faust.App):
    logger = logging.getLogger("faust.tocsin")

    def _create_directories(self) -> None:
        """They are for tables, and this app has none."""


class _Daemon(WorkerThread):
    """Faust's own would keep the process from ending."""

    def start(self) -> None:
        self.daemon = True
        super().start()

    def run(self) -> None:
        with suppress(BaseException):  # it shows as the app's `crash_reason`
            super().run()
