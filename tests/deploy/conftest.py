"""The compose file as Compose reads it, and Prometheus's neighbours on loopback."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest
from programs import program

ROOT = Path(__file__).parents[2]


@pytest.fixture
def project(tmp_path):
    """A copy of the deployment's files, so that a user's own .env is never read."""
    folder = tmp_path / "project"
    shutil.copytree(ROOT / "deploy", folder / "deploy")
    for name in ("Makefile", "docker-compose.yml", "docker-compose.gpu.yml"):
        shutil.copy(ROOT / name, folder)
    subprocess.run([program("make"), ".env"], cwd=folder, check=True, capture_output=True)
    return folder


@pytest.fixture
def compose(project):
    """`compose()` gives the services, with the variables filled in."""

    def read(*overrides, **variables):
        files = [f"--file={name}" for name in ("docker-compose.yml", *overrides)]
        command = [program("docker-compose"), *files, "config", "--format=json"]
        done = subprocess.run(command, cwd=project, env=variables, capture_output=True, text=True)
        if done.returncode:
            raise ValueError(done.stderr)
        return json.loads(done.stdout)["services"]

    return read
