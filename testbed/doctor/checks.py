"""One small check for each property of the machine that a sweep depends on."""

import os
import statistics
import time
from collections.abc import Iterator
from pathlib import Path

from lastbyte.testbed.doctor.finding import Finding, Verdict, judged
from lastbyte.testbed.host import tcp
from lastbyte.testbed.host.child import real_time_allowed
from lastbyte.testbed.links import BACK_ENDS

TIMER_PROBES = 500


def load() -> Finding:
    before = _idle_and_total_ticks()
    time.sleep(0.5)
    idle, total = (now - then for now, then in zip(_idle_and_total_ticks(), before, strict=True))
    busy = 1 - idle / max(total, 1)
    detail = f"{busy:.0%} busy, with {len(os.sched_getaffinity(0))} cores to use"
    return judged("Load", busy < 0.2, detail, "stop other work, or a sweep slows", Verdict.NOTE)


def inside_sandbox() -> Iterator[Finding]:
    yield Finding("Privileges", Verdict.OK, "may make namespaces")
    for name, back_end in BACK_ENDS.items():
        obstacle = back_end.obstacle()
        yield Finding(name, Verdict.NOTE if obstacle else Verdict.OK, obstacle or "available")
    yield _congestion_controls()
    real_time = real_time_allowed()
    detail = "real-time" if real_time else "ordinary"
    yield judged("Priority", real_time, detail, "with sudo, other work matters less", Verdict.NOTE)
    yield _timers()


def _congestion_controls() -> Finding:
    names = tcp.congestion_controls()
    remedy = "the default is cubic, so sudo modprobe tcp_cubic"
    return judged("Congestion", "cubic" in names, ", ".join(names), remedy, Verdict.NOTE)


def _timers() -> Finding:
    lateness_ms = []
    for _ in range(TIMER_PROBES):
        due = time.monotonic() + 0.001
        time.sleep(0.001)
        lateness_ms.append(1000 * (time.monotonic() - due))
    median, *_, rare = statistics.quantiles(lateness_ms, n=100)[49:]
    detail = f"late by {median:.2f} ms at p50 and {rare:.2f} ms at p99"
    remedy = "use a quieter machine, or one with high-resolution timers"
    return judged("Timers", median < 0.25 and rare < 2, detail, remedy, Verdict.NOTE)


def _idle_and_total_ticks() -> tuple[int, int]:
    ticks = [int(word) for word in Path("/proc/stat").read_text().split()[1:9]]
    return ticks[3] + ticks[4], sum(ticks)
