"""Replays samples of a run with their seeds, and captures them at both ends."""

import math
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from lastbyte.errors import UsageError
from lastbyte.scenario import Cell, Scenario
from lastbyte.testbed import links
from lastbyte.testbed.ends.profiles import Profile, issue_profiles
from lastbyte.testbed.host import sandbox
from lastbyte.testbed.sweep import budget, pace
from lastbyte.testbed.sweep.crew import Crew
from lastbyte.testbed.sweep.forecast import forecast
from lastbyte.testbed.sweep.job import Job
from lastbyte.testbed.trace.capture import Capture, Recorder

Row = Mapping[str, Any]

LARGEST_RESPONSE = 16 << 20
TOLERANCE = 0.02
# The seed fixes neither how many ACKs a fast burst gets, nor a sample's start relative to the
# kernel's timer ticks. So a replay whose time differs from the original's is retried, many at once.
TRIES_AT_ONCE = 32
MOST_TRIES = 1 + 3 * TRIES_AT_ONCE
PATIENCE_S = 20
LEAST_STAGGER_MS = 9


@dataclass(frozen=True)
class Original:
    """A sample to replay."""

    cell: Cell
    sample: int
    row: Row | None
    """The sample's row in the run, if it has one."""


@dataclass(frozen=True)
class Replay:
    capture: Capture
    tries: int
    """How many tries were made. This one came nearest to the original's time."""
    same_losses: bool
    same_time: bool
    lagged: bool
    """Whether lag was over budget. Packet times may then be off, even if the total matches."""


def replay(scenario: Scenario, originals: Sequence[Original], link: str) -> list[Replay]:
    """`link` is the back end that the run used. If this machine lacks it, the other is used."""
    if any(sum(each.cell.response_sizes) > LARGEST_RESPONSE for each in originals):
        raise UsageError(f"a trace holds responses of at most {LARGEST_RESPONSE >> 20} MiB")
    return list(sandbox.stream(_replay, scenario, originals, link))


def _replay(scenario: Scenario, originals: Sequence[Original], link: str) -> Iterator[Replay]:
    profiles = issue_profiles([each.cell for each in originals], Path(scenario.directory))
    key_log = sandbox.SCRATCH / "secrets"
    key_log.touch(0o600)
    sandbox.hand_to_programs(key_log)
    used = links.BACK_ENDS[link]
    back_end = links.choose("auto") if used.obstacle() else used
    crew = Crew("crew", pace.crew_cores()[0], back_end, profiles, scenario, key_log)
    costs = crew.warm_up(profiles)
    recorder = Recorder(crew, key_log)
    for original in originals:
        profile = next(each for each in profiles if original.cell in each.cells)
        job = _job(scenario, original, profile, costs[profile])
        tries = _try(recorder, job, partial(_faults, scenario, original.row))
        best = min(tries, key=tries.__getitem__)
        same_losses = used.repeats(job.link) and back_end.repeats(job.link)
        yield Replay(best, len(tries), same_losses, not tries[best].time, tries[best].lag)


def _job(scenario: Scenario, original: Original, profile: Profile, cpu_ms: float) -> Job:
    cell = original.cell
    guess = forecast(cell)
    gap_ms = max(LEAST_STAGGER_MS, 2 * (guess.connections * cpu_ms + guess.packets_cpu_ms))
    job = Job.of(profile, scenario, cell, original.sample, gap_ms / 1000)
    return replace(job, prints_waterfall=bool(cell.page))


class _Faults(NamedTuple):
    """How a try differs from the original. Tries are ranked by these fields, in this order."""

    time: bool
    lag: bool
    retransmissions: bool
    """Whether the retransmission counts differ. Among many tries, the time can match by chance."""
    share_off: float


def _try(recorder: Recorder, job: Job, judge: Callable[[Row], _Faults]) -> dict[Capture, _Faults]:
    tries = {capture: judge(capture.row) for capture in recorder.record([job])}
    size_bytes = job.page.size_bytes if job.page else job.size_bytes * job.requests
    count = min(TRIES_AT_ONCE, LARGEST_RESPONSE // max(size_bytes, 1))
    deadline = time.monotonic() + PATIENCE_S
    while len(tries) < MOST_TRIES and time.monotonic() < deadline:
        if not all(faults.time or faults.lag for faults in tries.values()):
            break
        captures = recorder.record([replace(job) for _ in range(count)])
        tries |= {capture: judge(capture.row) for capture in captures}
    return tries


def _faults(scenario: Scenario, wanted: Row | None, row: Row) -> _Faults:
    wanted = wanted or row
    share_off = _share_off(row, wanted)
    lag = budget.Timing.of(row, scenario.timeout_ms).share_of(scenario.lag_budget)
    counts = ("retransmissions_up", "retransmissions_down")
    other_counts = any(row.get(name) != wanted.get(name) for name in counts)
    return _Faults(share_off > TOLERANCE, lag > 1, other_counts, share_off)


def _share_off(row: Row, wanted: Row) -> float:
    """The relative difference in time to last byte. It is infinite if the statuses differ."""
    if row["status"] != wanted["status"]:
        return math.inf
    return float(abs(row["ttlb_ms"] / wanted["ttlb_ms"] - 1)) if row["status"] == "ok" else 0
