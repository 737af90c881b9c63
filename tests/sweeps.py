"""Runs real sweeps for the tests."""

import subprocess
import sys
from pathlib import Path

import pandas as pd

from lastbyte.scenario import load
from lastbyte.testbed.sweep.measuring import measure_rows
from lastbyte.testbed.sweep.plan import Plan

LASTBYTE = Path(sys.executable).with_name("lastbyte")
# For tests that count bytes and round trips, on a machine that may be busy.
ANY_LAG = "lag_budget: {floor: 10ms, share: 2%}\n"


def write_scenario(folder, text):
    path = folder / "scenario.yaml"
    path.write_text(text)
    return path


def lastbyte(*arguments, status=0, **options):
    """Run the command as a user would, and expect this exit status and no traceback."""
    command = [LASTBYTE, *map(str, arguments)]
    result = subprocess.run(
        command, capture_output=True, text=True, timeout=300, check=False, **options
    )
    assert result.returncode == status, result.stdout + result.stderr
    assert "Traceback" not in result.stderr
    return result


def sweep(folder, text, **options):
    """The rows that samples.csv would hold, without the time that a report takes."""
    scenario = load(str(write_scenario(folder, text)))
    return pd.DataFrame(measure_rows(Plan.whole(scenario, **options)))
