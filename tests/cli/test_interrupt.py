"""Ctrl-C at the worst moments. The process sends it to itself, so that the moment is sure."""

import signal
import subprocess
import sys

import pytest

from tocsin.cli.main import PANELS

# As NumPy and PyTorch do, the importer passes off whatever goes wrong as an error of its own.
ON_IMPORT = """
import signal, sys

class Importer:
    def find_spec(self, name, *_):
        if name == {module!r}:
            try:
                signal.raise_signal(signal.SIGINT)
            except BaseException as error:
                raise ImportError(name) from error

sys.meta_path.insert(0, Importer())
"""
ON_EXIT = "import atexit, signal; atexit.register(signal.raise_signal, signal.SIGINT)"
AT_WORK = """
import os, signal, sys

def hook(event, arguments):
    if event == "os.mkdir" and "home" in str(arguments[0]):
        try:
            signal.raise_signal(signal.SIGINT)
        finally:
            os.write(1, b"cleaned up")

sys.addaudithook(hook)
"""


def run(prelude, *arguments, handler="default_int_handler"):
    # The tests may themselves run as a background job, which ignores Ctrl-C.
    script = f"import signal; signal.signal(signal.SIGINT, signal.{handler})\n{prelude}\n"
    command = [sys.executable, "-c", f"{script}from tocsin.cli.main import main; main()", *arguments]
    return subprocess.run(command, capture_output=True, text=True, timeout=120)


@pytest.mark.parametrize("command", [name for names in PANELS.values() for name in names])
def test_the_first_instant_of_any_command_prints_nothing(command):
    done = run(ON_IMPORT.format(module="typer"), command)
    assert (done.returncode, done.stdout, done.stderr) == (130, "", "")


def test_an_import_that_a_command_makes_later_prints_nothing():
    done = run(ON_IMPORT.format(module="pydantic"), "export")
    assert (done.returncode, done.stderr) == (130, "")


def test_a_command_that_is_at_work_cleans_up():
    done = run(AT_WORK, "export")
    assert (done.returncode, done.stdout, done.stderr.strip()) == (130, "cleaned up", "")


def test_the_last_instant_prints_nothing():
    done = run(ON_EXIT, "--version")
    assert (done.returncode, done.stderr) == (-signal.SIGINT, "")


def test_a_background_job_goes_on():
    assert run(ON_IMPORT.format(module="typer"), "--version", handler="SIG_IGN").returncode == 0
