"""`deploy/install.sh`, with a real environment and pip, and tiny wheels in place of the index."""

import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

SCRIPT = Path(__file__).parents[2] / "deploy" / "install.sh"


def wheel(name, version, requires=()):
    info = f"{name}-{version}.dist-info"
    needs = "".join(f"Requires-Dist: {other}\n" for other in requires)
    Path("wheels").mkdir(exist_ok=True)
    with zipfile.ZipFile(f"wheels/{name}-{version}-py3-none-any.whl", "w") as archive:
        archive.writestr(f"{name}.py", f"def main(): print('{name} {version}')")
        archive.writestr(
            f"{info}/METADATA", f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n{needs}"
        )
        archive.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        archive.writestr(f"{info}/entry_points.txt", f"[console_scripts]\n{name} = {name}:main\n")
        archive.writestr(f"{info}/RECORD", "")


def install(**variables):
    Path("pyproject.toml").touch()
    pip = {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": "wheels", "PIP_CONFIG_FILE": os.devnull}
    environment = {"PATH": os.environ["PATH"], "PYTHON": sys.executable, "TORCH": "2.0", "GPU": "no"}
    command = ["sh", SCRIPT, ".venv", "tocsin"]
    return subprocess.run(command, env=environment | pip | variables, capture_output=True, text=True)


def output(name):
    return subprocess.run([f".venv/bin/{name}"], capture_output=True, text=True).stdout.strip()


@pytest.fixture
def wheels():
    wheel("torch", "2.0+cpu")
    wheel("torch", "2.1", ["cuda"])
    wheel("cuda", "1")
    wheel("tocsin", "1", ["torch"])


def test_an_install_takes_no_cuda_without_a_gpu_and_mends_a_half_finished_one(wheels):
    Path(".venv/bin").mkdir(parents=True)  # cut short before it had pip
    Path(".venv/bin/python").symlink_to(shutil.which("false"))
    assert install().returncode == 0
    torch = "torch 2.0+cpu" if sys.platform == "linux" else "torch 2.1"
    assert (output("tocsin"), output("torch")) == ("tocsin 1", torch)

    again = install()
    assert (again.returncode, again.stdout, again.stderr) == (0, "", "")

    (packages,) = Path(".venv/lib").glob("python*/site-packages")  # cut short while it unpacked torch
    for path in (
        *Path(".venv").glob(".installed-*"),
        packages / "torch.py",
        *packages.glob("torch-*/INSTALLER"),
    ):
        path.unlink()
    assert install().returncode == 0
    assert output("torch") == torch


def test_with_a_gpu_it_takes_the_usual_torch(wheels):
    assert install(GPU="yes").returncode == 0
    assert output("torch") == "torch 2.1"


def test_an_old_python_is_named():
    old = Path("python3.9").absolute()
    old.write_text('#!/bin/sh\n[ "$1" = --version ] && echo Python 3.9.2\n')
    old.chmod(0o755)
    done = install(PYTHON=str(old))
    assert done.returncode == 1 and "Python 3.11 or newer is needed" in done.stderr and "3.9.2" in done.stderr
    assert not Path(".venv").exists()
