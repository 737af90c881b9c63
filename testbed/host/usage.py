"""What the kernel has counted for a process and everything under it."""

import os
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

_TICK_MS = 1000 / os.sysconf("SC_CLK_TCK")
_CHILDREN_TICKS = slice(13, 15)  # cutime and cstime, counted from the state in /proc/PID/stat


class Usage(NamedTuple):
    cpu_ms: float
    wait_ms: float
    """Ready to run, but waiting for a core."""


class UsageMeter:
    def __init__(self, pid: int) -> None:
        self._pid = pid
        self._cpu_ms = 0.0
        self._waits_ms: dict[Path, float] = {}

    def read(self) -> Usage:
        """Since the last reading."""
        cpu_ms, waits_ms = 0.0, {}
        for pid in family(self._pid):
            with suppress(OSError):  # it has just ended
                cpu_ms += _cpu_ms(pid)
                for thread in Path(f"/proc/{pid}/task").iterdir():
                    waits_ms[thread] = int((thread / "schedstat").read_text().split()[1]) / 1e6
        waited = sum(max(0, now - self._waits_ms.get(each, 0)) for each, now in waits_ms.items())
        used = max(0, cpu_ms - self._cpu_ms)
        self._cpu_ms += used
        self._waits_ms = waits_ms
        return Usage(used, waited)


def family(pid: int) -> list[int]:
    """The process, and then all that descend from it."""
    return [pid, *(each for child in _children(pid) for each in family(child))]


def _children(pid: int) -> Iterator[int]:
    with suppress(OSError):
        for thread in Path(f"/proc/{pid}/task").iterdir():
            with suppress(OSError):
                yield from map(int, (thread / "children").read_text().split())


def _cpu_ms(pid: int) -> float:
    """With its threads and children that have ended."""
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    process_clock = ~pid << 3 | 2  # as clock_getcpuclockid(3) makes it, which Python lacks
    own_ms = 1000 * time.clock_gettime(process_clock)
    return own_ms + _TICK_MS * sum(map(int, fields[_CHILDREN_TICKS]))
