"""What every test may ask for: a clean environment, either database, a broker, and the real command."""

import os
import subprocess
import uuid
from contextlib import ExitStack, closing

import hypothesis
import pytest
from fakes import TOCSIN, FakeAssessor
from servers import Kafka, Postgres, scratch_database

from tocsin.core.settings import load_settings
from tocsin.storage.database import open_database

hypothesis.settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=60,
    suppress_health_check=[hypothesis.HealthCheck.too_slow, hypothesis.HealthCheck.function_scoped_fixture],
)
hypothesis.settings.load_profile("seeded")


def _users_settings():
    return [name for name in os.environ if name.upper().startswith("TOCSIN_") and "_TEST_" not in name]


@pytest.fixture(scope="session", autouse=True)
def _no_users_settings(tmp_path_factory):
    """For the fixtures that outlive a test."""
    with pytest.MonkeyPatch.context() as patch:
        for name in _users_settings():
            patch.delenv(name)
        folder = tmp_path_factory.mktemp("session")
        patch.setenv("TOCSIN_HOME", str(folder / "home"))
        patch.setenv("TOCSIN_METRICS_PORT", "0")
        patch.chdir(folder)
        yield


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """Each test runs in `tmp_path`, with a data folder of its own that does not exist yet."""
    monkeypatch.setenv("TOCSIN_HOME", str(tmp_path / "home"))
    monkeypatch.chdir(tmp_path)
    return tmp_path / "home"


@pytest.fixture(scope="session")
def postgres_server():
    """The URL of the run's shared server. To kill one, make a `servers.Postgres` of your own."""
    if url := os.environ.get("TOCSIN_TEST_POSTGRES"):
        yield url
    else:
        with Postgres() as server:
            yield server.url


@pytest.fixture(scope="session")
def kafka_server():
    """The address of the run's shared broker. To kill one, make a `servers.Kafka` of your own."""
    if address := os.environ.get("TOCSIN_TEST_KAFKA"):
        yield address
    else:
        with Kafka() as server:
            yield server.address


@pytest.fixture
def postgres(postgres_server, monkeypatch):
    """Points the settings at an empty Postgres database, and gives its URL."""
    with scratch_database(postgres_server) as url:
        monkeypatch.setenv("TOCSIN_DATABASE_URL", url)
        yield url


@pytest.fixture
def kafka(kafka_server, monkeypatch):
    """Points the settings at a topic and group of this test's own, and gives the broker's address."""
    name = f"tocsin-test-{uuid.uuid4().hex}"
    monkeypatch.setenv("TOCSIN_KAFKA", kafka_server)
    monkeypatch.setenv("TOCSIN_BROKER__TOPIC", name)
    monkeypatch.setenv("TOCSIN_BROKER__GROUP", name)
    monkeypatch.setenv("TOCSIN_BROKER__PARTITIONS", "4")
    return kafka_server


@pytest.fixture(params=["sqlite", "postgres"])
def database(request, home):
    """A migrated database of each kind. The settings, and so any command that the test runs, point at it.

    For one kind alone: `@pytest.mark.parametrize("database", ["sqlite"], indirect=True)`.
    """
    if request.param == "postgres":
        request.getfixturevalue("postgres")
    with closing(open_database(load_settings())) as database:
        yield database


@pytest.fixture
def assessor():
    return FakeAssessor()


@pytest.fixture
def tocsin():
    """`tocsin("export", "--all")` runs the command with the fake model, and gives the finished process."""

    def run(*arguments, check=True, **options):
        command = [*TOCSIN, *map(str, arguments)]
        done = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=240, **options)
        assert "Traceback" not in done.stderr, done.stderr
        assert not check or done.returncode == 0, done.stderr
        return done

    return run


@pytest.fixture
def spawn(tmp_path):
    """`spawn("worker", NAME="value")` starts the command with the fake model, until the test ends.

    The process has `log`, the path of its standard output and error.
    """
    with ExitStack() as stack:

        def start(*arguments, **variables):
            path = tmp_path / f"{arguments[0]}-{uuid.uuid4().hex[:6]}.log"
            environment = os.environ | {name: str(value) for name, value in variables.items()}
            with path.open("wb") as log:
                command = [*TOCSIN, *map(str, arguments)]
                process = subprocess.Popen(command, stdout=log, stderr=log, env=environment)
            process.log = path
            stack.callback(lambda: print(path.name, path.read_text()[-4000:], sep="\n"))
            stack.enter_context(process)
            stack.callback(process.kill)
            return process

        yield start
