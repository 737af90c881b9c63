"""What a Dask worker runs: one batch at a time, as a local sweep."""

import fcntl
import os
import platform
from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, cast

import dask.config
from dask.utils import parse_timedelta
from distributed import get_worker

from lastbyte import programs
from lastbyte.errors import LastbyteError
from lastbyte.testbed.sweep.measuring import measure
from lastbyte.testbed.sweep.plan import Event, Plan, Progress, Started

HOST_LOCK = Path("/run/lock/lastbyte")


def require_fit(build: str) -> None:
    """Refuses a worker with another build, or whose Dask profiler or tick would disturb timing."""
    if programs.versions()["build"] != build:
        raise _unfit("has another build of lastbyte: install one wheel on every machine")
    tick_s = parse_timedelta(dask.config.get("distributed.admin.tick.interval"))
    if dask.config.get("distributed.worker.profile.enabled") or tick_s < 1:
        raise _unfit(
            "would disturb the measurement: start its worker with"
            " DASK_DISTRIBUTED__WORKER__PROFILE__ENABLED=False"
            " and DASK_DISTRIBUTED__ADMIN__TICK__INTERVAL=1s"
        )


def describe(plan: Plan, build: str) -> dict[str, Any]:
    with _sweep(plan, build) as events:
        return cast(Started, next(events)).facts


def measure_batch(plan: Plan, build: str, tcp: dict[str, str]) -> list[Event]:
    with _sweep(plan, build) as events:
        started = cast(Started, next(events))
        if started.facts["tcp"] != tcp:
            raise _unfit("has other TCP settings than the rest: give all workers one kernel")
        kept: list[Event] = [started]
        peak_lanes = 0
        for event in events:
            if not isinstance(event, Progress):
                kept.append(event)
            elif _is_cancelled():
                raise _unfit("gave up a batch that was no longer wanted")
            else:
                peak_lanes = max(peak_lanes, event.lanes_in_use)
        return [*kept, Progress(peak_lanes, 0)]


@contextmanager
def _sweep(plan: Plan, build: str) -> Iterator[Generator[Event, None, None]]:
    require_fit(build)
    if get_worker().state.nthreads != 1:
        raise _unfit("would take several batches at once: start its worker with --nthreads 1")
    with _alone_on_host(), closing(measure(plan)) as events:
        yield events


@contextmanager
def _alone_on_host() -> Iterator[None]:
    """Allows one sweep on a host at a time. Unlike a Dask lock, flock ends when its holder dies."""
    HOST_LOCK.mkdir(parents=True, exist_ok=True)
    descriptor = os.open(HOST_LOCK, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)


def _is_cancelled() -> bool:
    """Dask only marks a running task as cancelled, as after Ctrl-C, so the task must check."""
    worker = get_worker()
    return worker.state.tasks[worker.get_current_task()].state == "cancelled"


def _unfit(reason: str) -> LastbyteError:
    return LastbyteError(f"{platform.node()} {reason}")
