"""What a command and all the processes under it take of the machine."""

import os
import select
import subprocess
import sys
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from lastbyte.testbed.host.usage import family

LASTBYTE = Path(sys.executable).with_name("lastbyte")
GONE = (FileNotFoundError, ProcessLookupError)


class Usage(NamedTuple):
    wall_s: float
    cpu_s: float
    """Of the whole machine, so that the kernel's share counts too."""
    peak_bytes: int


def watch(command: Sequence[str | Path]) -> Usage:
    began, busy_before, peak = time.monotonic(), _busy_s(), 0
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        ended = os.pidfd_open(process.pid)
        while not select.select([ended], [], [], 0.5)[0]:
            peak = max(peak, sum(map(_memory_bytes, family(process.pid))))
        os.close(ended)
    if process.returncode != 0:
        raise SystemExit(process.returncode)
    return Usage(time.monotonic() - began, _busy_s() - busy_before, peak)


def _busy_s() -> float:
    user, nice, system, _, _, irq, softirq = map(int, Path("/proc/stat").read_text().split()[1:8])
    return (user + nice + system + irq + softirq) / os.sysconf("SC_CLK_TCK")


def _memory_bytes(pid: int) -> int:
    """The proportional set size, which counts a shared page once among its sharers."""
    with suppress(*GONE):
        for line in Path(f"/proc/{pid}/smaps_rollup").read_text().splitlines():
            if line.startswith("Pss:"):
                return int(line.split()[1]) * 1024
    return 0
