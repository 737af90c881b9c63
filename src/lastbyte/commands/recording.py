"""The work of `run` and `resume`: measure, write the run folder, then write the report."""

import shlex
import sys
import time
from collections.abc import Generator, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import datetime
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from lastbyte import programs
from lastbyte.commands.folders import fresh_folder
from lastbyte.commands.progress import ProgressBar
from lastbyte.errors import LastbyteError, UsageError
from lastbyte.runfolder import RunWriter, refuse_used
from lastbyte.testbed.ends import consent
from lastbyte.testbed.host import machine
from lastbyte.testbed.sweep.measuring import measure
from lastbyte.testbed.sweep.plan import (
    Discarded,
    Event,
    Plan,
    Progress,
    Remeasured,
    Sample,
    Settled,
    Started,
)
from lastbyte.testbed.sweep.resume import remaining_plan, require_measurable, require_same

SAVE_INTERVAL_S = 10


def begin(plan: Plan, out: Path | None, scheduler: str | None = None) -> None:
    refuse_used(out)
    began = time.monotonic()
    record = _new_record(plan)
    with closing(_measure(plan, scheduler)) as events:
        # The folder is made only now, so that a run that cannot start leaves nothing behind.
        record |= _facts(events)
        if record["fall_back"]:
            print(record["fall_back"], file=sys.stderr)
        with RunWriter.create(out or fresh_folder(plan.scenario.name), record) as writer:
            _record(writer, plan, events, began)
    _publish(writer.path)


def resume(path: Path, allow_exec: bool, scheduler: str | None = None) -> None:
    with RunWriter.reopen(path) as writer:
        if not writer.record["finished"]:
            _go_on(writer, allow_exec, scheduler)
    _publish(path)


def _go_on(writer: RunWriter, allow_exec: bool, scheduler: str | None) -> None:
    record = writer.record
    began = time.monotonic() - record["wall_s"]
    require_measurable(writer.scenario, record["link"])
    consent.require(writer.scenario, allow_exec)
    if ("hosts" in record) != bool(scheduler):
        raise UsageError(f"this run was begun with{'out' if scheduler else ''} --scheduler")
    if not scheduler:
        require_same("machine", record["machine"], machine.describe())
    plan = remaining_plan(writer)
    with closing(_measure(plan, scheduler)) as events:
        require_same("TCP", record["tcp"], _facts(events)["tcp"])
        # Delete the rows to be measured again only now, so that a refused resume changes nothing.
        again = {cell: set(samples) for cell, samples in plan.wanted.items()}
        writer.keep(lambda cell, sample: sample not in again.get(cell, ()))
        _record(writer, plan, events, began)


def _measure(plan: Plan, scheduler: str | None) -> Generator[Event, None, None]:
    if not scheduler:
        return measure(plan)
    if not find_spec("distributed"):
        raise UsageError("--scheduler needs Dask: install lastbyte with its [cluster] extra")
    from lastbyte.testbed.cluster import batches

    return batches.measure(plan, scheduler)


def _new_record(plan: Plan) -> dict[str, Any]:
    return {
        "finished": False,
        "started": datetime.now().astimezone().isoformat(timespec="seconds"),
        "wall_s": 0,
        "versions": programs.versions(),
        "lanes": plan.lanes,
        "peak_lanes": 0,
        "remeasured": {},
        "redone_cells": [],
        "scenario": plan.scenario.resolved(),
    }


def _facts(events: Iterator[Event]) -> dict[str, Any]:
    # The report's libraries take a second to import, and a core is free while the testbed starts.
    with ThreadPoolExecutor() as pool:
        pool.submit(import_module, "lastbyte.analysis.report.publishing")
        first = next(events)
    assert isinstance(first, Started)
    return first.facts


def _record(writer: RunWriter, plan: Plan, events: Iterator[Event], began: float) -> None:
    hint = (
        f"The samples so far are kept. Go on with: lastbyte resume {shlex.quote(str(writer.path))}"
    )
    try:
        saved_at = time.monotonic()
        with ProgressBar(plan) as bar:
            for event in events:
                _write(writer, event)
                bar.show(event)
                writer.record["wall_s"] = round(time.monotonic() - began, 3)
                if time.monotonic() - saved_at > SAVE_INTERVAL_S:
                    writer.save_record()
                    saved_at = time.monotonic()
        writer.finish()
    except KeyboardInterrupt:
        writer.save_record()
        print(hint, file=sys.stderr)
        raise
    except LastbyteError as error:
        raise LastbyteError(f"{error}\n{hint}") from None


def _write(writer: RunWriter, event: Event) -> None:
    record = writer.record
    match event:
        case Sample(cell, measured):
            writer.append(cell, measured)
        case Started(facts):
            record["hosts"][facts["machine"]["host"]] = facts["machine"]
            record["real_time"] &= facts["real_time"]
        case Remeasured(cell):
            writer.set_count("remeasured", cell, record["remeasured"].get(str(cell), 0) + 1)
        case Discarded(cell):
            record["redone_cells"] = sorted({cell, *record["redone_cells"]})
            writer.keep(lambda other, _: other != cell)
        case Settled(cell, samples):
            writer.set_count("settled", cell, samples)
        case Progress(lanes_in_use):
            record["peak_lanes"] = max(record["peak_lanes"], lanes_in_use)


def _publish(path: Path) -> None:
    from lastbyte.analysis import publish

    publish(path)
