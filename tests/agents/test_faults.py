"""The short form of benchmarks/faults.py: every fault once."""

import subprocess
import sys
from pathlib import Path

import pytest

SCRIPT = Path(__file__).parents[2] / "benchmarks" / "faults.py"


@pytest.mark.parametrize("runner", ["embedded", "kafka"])
def test_no_post_claim_or_correction_is_lost_while_things_break(runner):
    command = [sys.executable, SCRIPT, runner, "--posts=8000", "--rounds=1"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "8,000 posts sent, 8,000 stored" in done.stdout
