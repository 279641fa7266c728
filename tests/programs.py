"""The programs that tests run: found on this machine, or else fetched from conda-forge with micromamba.

A test whose program cannot be had is skipped, with a note of what to install. In CI it fails.
"""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

# As root, Postgres is run as `nobody`, who cannot read root's home.
_USERS_CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
CACHE = (Path("/var/cache") if os.geteuid() == 0 else _USERS_CACHE) / "tocsin-tests"

_PACKAGES = {
    "docker-compose": "docker-compose",
    "initdb": "postgresql=17",
    "postgres": "postgresql=17",
}
_ALSO = {
    "alertmanager": ["prometheus-alertmanager"],
    "chromium": [
        "chromium-browser",
        "google-chrome",
        "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
    ],
    "docker-compose": ["/usr/libexec/docker/cli-plugins/docker-compose"],
}
_POSTGRES = "Postgres (apt install postgresql) or micromamba, or set TOCSIN_TEST_POSTGRES to a server's URL"
_PROMETHEUS = "Prometheus (apt install prometheus)"
_ADVICE = {
    "alertmanager": "Alertmanager (apt install prometheus-alertmanager)",
    "chromium": "Chromium (apt install chromium) or Google Chrome",
    "docker-compose": "Docker Compose or micromamba",
    "initdb": _POSTGRES,
    "micromamba": "micromamba, which fetches Kafka, or set TOCSIN_TEST_KAFKA to a broker's host:port",
    "postgres": _POSTGRES,
    "prometheus": _PROMETHEUS,
    "promtool": _PROMETHEUS,
}


def program(name):
    """The path of a program. If it cannot be had, the calling test or fixture goes no further."""
    if path := _find(name) or _fetch(name):
        return str(path)
    advice = f"Install {_ADVICE.get(name, name)}."
    if os.environ.get("CI"):
        pytest.fail(advice, pytrace=False)
    pytest.skip(advice)


def _find(name):
    debian = sorted(
        Path("/usr/lib/postgresql").glob(f"*/bin/{name}"), key=lambda path: -float(path.parts[-3])
    )
    return next(filter(None, map(shutil.which, [*debian, name, *_ALSO.get(name, ())])), None)


def _fetch(name):
    if not (package := _PACKAGES.get(name)):
        return None
    prefix = CACHE / package.replace("=", "-")
    if not (prefix / "fetched").exists() and shutil.which("micromamba"):
        shutil.rmtree(prefix, ignore_errors=True)
        if subprocess.run(creating("micromamba", prefix, package), umask=0o022, timeout=1200).returncode == 0:
            (prefix / "fetched").touch()
    return prefix / "bin" / name if (prefix / "fetched").exists() else None


def creating(micromamba, prefix, *packages):
    """The command that installs these from conda-forge."""
    return [micromamba, "create", "-qy", "-p", prefix, "--override-channels", "-cconda-forge", *packages]
