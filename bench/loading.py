"""Times `lastbyte.load` on a million made-up rows in 20,000 cells."""

import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from random import Random

from lastbyte import runfolder
from lastbyte.runfolder.columns import SAMPLES
from lastbyte.scenario import Scenario, load

_SCENARIO = Path(__file__).with_name("scenarios") / "million.yaml"
# The peak that getrusage() gives would include that of the process that started this one.
_LOAD = "import lastbyte, sys; lastbyte.load(sys.argv[1]); print(open('/proc/self/status').read())"
_RECORD = {
    **{"finished": True, "started": "2027-01-01T00:00:00", "wall_s": 0, "link": "tun"},
    **{"lanes": None, "peak_lanes": 0, "real_time": False},
    **{"versions": {}, "machine": {}, "tcp": {}},
}


def time_load(run: Path) -> tuple[float, int]:
    """The seconds, with Python's start, and the peak of memory in bytes."""
    scenario = load(str(_SCENARIO))
    writer = runfolder.RunWriter.create(run, _RECORD | {"scenario": scenario.resolved()})
    with writer, (run / SAMPLES).open("ab") as samples:
        samples.writelines(_lines(scenario))
    began = time.monotonic()
    status = subprocess.check_output([sys.executable, "-c", _LOAD, run], text=True)
    return time.monotonic() - began, 1024 * int(status.partition("VmHWM:")[2].split()[0])


def _lines(scenario: Scenario) -> Iterator[bytes]:
    draw = Random(1).random
    fixed = {
        name: {str: "ok", int: 1234, float: 0.123}[kind]
        for name, kind in runfolder.MEASURED.items()
    }
    for cell in scenario.cells:
        prefix = runfolder.csv_prefix(cell.columns().values())
        for sample in range(scenario.samples):
            times = {
                f"{name}_ms": round(trips * cell.rtt_ms + draw(), 3)
                for trips, name in enumerate(("tcp", "handshake", "ttfb", "ttlb"), 1)
            }
            yield prefix + runfolder.csv_line((fixed | times | {"sample": sample}).values())
