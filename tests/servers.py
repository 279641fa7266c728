"""Real Postgres and Kafka on loopback, with no Docker. Each can be killed and started again."""

import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
import uuid
from contextlib import contextmanager, suppress
from pathlib import Path

import psycopg
from programs import creating, program
from sqlalchemy import make_url

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_for(condition, what="the condition", seconds=120):
    """Poll until `condition()` is true, and return it."""
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"Waited {seconds} s for {what}"
        time.sleep(0.05)
    return result


def listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def scratch_database(server_url, options=""):
    """The URL of a new, empty database on that server."""
    name = f"tocsin_test_{uuid.uuid4().hex}"
    with psycopg.connect(server_url, autocommit=True) as admin:
        admin.execute(f"CREATE DATABASE {name} {options}")
    try:
        yield make_url(server_url).set(database=name).render_as_string(hide_password=False)
    finally:
        with psycopg.connect(server_url, autocommit=True) as admin:
            admin.execute(f"DROP DATABASE {name} WITH (FORCE)")


class Server:
    process = None

    def __init__(self):
        self.folder = Path(tempfile.mkdtemp(prefix=f"tocsin-{type(self).__name__.lower()}-"))
        self.port = free_port()

    def __enter__(self):
        try:
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self.kill()
        shutil.rmtree(self.folder, ignore_errors=True)

    def kill(self):
        """SIGKILL, as in a crash. `start` brings it back on the same port with the same data."""
        if self.process:
            self.process.kill()
            self.process.wait()

    def _spawn(self, command, **options):
        with (self.folder / "log").open("ab") as log:
            return subprocess.Popen(command, stdout=log, stderr=log, cwd=self.folder, **options)

    def _await(self, ready):
        wait_for(lambda: ready() or self.process.poll() is not None, f"{type(self).__name__} to start")
        return self.process.poll() is None

    def _log(self):
        return (self.folder / "log").read_text(errors="replace")[-3000:]


class Postgres(Server):
    def __init__(self, *, durable=False):
        initdb, self._postgres = program("initdb"), program("postgres")
        super().__init__()
        self.url = f"postgresql://tocsin@127.0.0.1:{self.port}/postgres"
        self._options = ["max_connections=200", "unix_socket_directories=", f"fsync={durable}"]
        self._user = {"user": "nobody"} if os.geteuid() == 0 else {}  # Postgres refuses to run as root
        if self._user:
            shutil.chown(self.folder, "nobody")
        command = [initdb, "-Ddata", "-Utocsin", "-Atrust", "-EUTF8", "--no-locale", "-N"]
        assert self._spawn(command, **self._user).wait() == 0, self._log()

    def start(self):
        command = [self._postgres, "-Ddata", "-h127.0.0.1", f"-p{self.port}"]

        def started():
            self.process = self._spawn(command + [f"-c{option}" for option in self._options], **self._user)
            return self._await(self._answers)

        # After a kill it refuses to start until the last of its old backends has gone.
        wait_for(started, "Postgres to start", 60)

    def kill(self):
        """Its immediate shutdown: every backend dies at once, and the next start is a crash recovery."""
        if self.process:
            self.process.send_signal(signal.SIGQUIT)
            self.process.wait()

    def _answers(self):
        with suppress(psycopg.OperationalError), psycopg.connect(self.url):
            return True
        return False


class Kafka(Server):
    """Apache Kafka from the jars in conda-forge's `presto-server`, which is the one package that has them."""

    zookeeper = None

    def __init__(self, *, heap="384m"):
        self._java = self._install(heap)
        super().__init__()
        self.address = f"127.0.0.1:{self.port}"
        self._zookeeper_port = free_port()
        self._write(
            "zookeeper",
            {"dataDir": "zookeeper", "clientPortAddress": "127.0.0.1", "clientPort": self._zookeeper_port},
        )
        self.settings = {
            "listeners": f"PLAINTEXT://{self.address}",
            "log.dirs": "log-segments",
            "log.cleaner.enable": "false",
            "zookeeper.connect": f"127.0.0.1:{self._zookeeper_port}",
            "zookeeper.connection.timeout.ms": 60_000,
            "zookeeper.session.timeout.ms": 30_000,
            "offsets.topic.num.partitions": 1,
            "offsets.topic.replication.factor": 1,
            "group.initial.rebalance.delay.ms": 0,
            "group.min.session.timeout.ms": 1000,
        }

    def start(self):
        self._write("kafka", self.settings)
        if self.zookeeper is None:
            main = "org.apache.zookeeper.server.ZooKeeperServerMain"
            self.zookeeper = self._spawn([*self._java, main, "zookeeper.properties"])
        else:
            # A killed broker's registration would otherwise stand until its session timed out.
            main = "org.apache.zookeeper.ZooKeeperMain"
            server = self.settings["zookeeper.connect"]
            self._spawn([*self._java, main, "-server", server, "delete", "/controller"]).wait()
            self._spawn([*self._java, main, "-server", server, "delete", "/brokers/ids/1"]).wait()
        self.process = self._spawn(
            [*self._java, "kafka.Kafka", "kafka.properties", "--override", "broker.id=1"]
        )
        assert self._await(lambda: listening(self.port)), self._log()

    def add_scram_user(self, name, password):
        """Call it once the broker has started."""
        secrets = f"SCRAM-SHA-256=[password={password}],SCRAM-SHA-512=[password={password}]"
        command = [
            *self._java,
            "kafka.admin.ConfigCommand",
            "--zookeeper",
            self.settings["zookeeper.connect"],
        ]
        command += ["--alter", "--add-config", secrets, "--entity-type", "users", "--entity-name", name]
        assert self._spawn(command).wait() == 0, self._log()

    def __exit__(self, *_):
        if self.zookeeper:
            self.zookeeper.kill()
            self.zookeeper.wait()
        super().__exit__()

    def _write(self, name, settings):
        (self.folder / f"{name}.properties").write_text("".join(f"{k}={v}\n" for k, v in settings.items()))

    @staticmethod
    def _install(heap):
        prefix = Path(os.environ.get("KAFKA_ENV") or CACHE / "kafka-local")
        presto = prefix / "opt" / "presto-server"
        # A package gets its entry once its files are in place, so a fetch that was cut short is made again.
        if not all(any(prefix.glob(f"conda-meta/{name}-*.json")) for name in ("presto-server", "openjdk")):
            create = creating(program("micromamba"), prefix, "presto-server=0.284", "openjdk=11")
            subprocess.run(create, check=True)
        lacking = ("scala-library-2.12*.jar", "jackson-annotations-*.jar", "zstd-jni-*.jar")
        jars = [*(min(presto.rglob(name)) for name in lacking), presto / "plugin" / "kafka" / "*"]
        lean = [f"-Xmx{heap}", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-XX:-UsePerfData"]
        quiet = "-Dzookeeper.jmx.log4j.disable=true"
        return [prefix / "bin" / "java", *lean, quiet, "-cp", os.pathsep.join(map(str, jars))]
