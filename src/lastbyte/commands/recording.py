"""Writes what the testbed reports into a run folder, and has it analysed."""

import shlex
import sys
import time
from collections.abc import Generator, Iterator
from contextlib import closing
from datetime import datetime
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from lastbyte import programs
from lastbyte.commands.folders import fresh_folder
from lastbyte.commands.progress import ProgressBar
from lastbyte.errors import LastbyteError, UsageError
from lastbyte.runfolder import RunWriter, refuse_used
from lastbyte.scenario import Scenario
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
    Started,
)
from lastbyte.testbed.sweep.resume import remaining_order, require_same

SAVE_INTERVAL_S = 10


def begin(order: Plan, out: Path | None, scheduler: str | None = None) -> None:
    refuse_used(out)
    began = time.monotonic()
    record = _new_record(order)
    with closing(_measure(order, scheduler)) as events:
        # The folder comes last, so that a run that cannot start leaves nothing behind.
        record |= _facts(events)
        with RunWriter.create(out or fresh_folder(order.scenario.name), record) as writer:
            _record(writer, order, events, began)
    _publish(writer.path)


def resume(path: Path, allow_exec: bool, scheduler: str | None = None) -> None:
    began = time.monotonic()
    with RunWriter.reopen(path) as writer:
        if not writer.record["finished"]:
            scenario = Scenario.from_resolved(writer.record["scenario"])
            consent.require(scenario, allow_exec)
            if ("hosts" in writer.record) != bool(scheduler):
                raise UsageError(f"this run was begun with{'out' if scheduler else ''} --scheduler")
            if not scheduler:
                require_same("machine", writer.record["machine"], machine.describe())
            order = remaining_order(writer, scenario)
            with closing(_measure(order, scheduler)) as events:
                require_same("TCP", writer.record["tcp"], _facts(events)["tcp"])
                _record(writer, order, events, began - writer.record["wall_s"])
    _publish(path)


def _measure(order: Plan, scheduler: str | None) -> Generator[Event, None, None]:
    if not scheduler:
        return measure(order)
    if not find_spec("distributed"):
        raise UsageError("--scheduler needs Dask: install lastbyte with its [cluster] extra")
    from lastbyte.testbed.cluster import batches

    return batches.measure(order, scheduler)


def _new_record(order: Plan) -> dict[str, Any]:
    return {
        "finished": False,
        "started": datetime.now().astimezone().isoformat(timespec="seconds"),
        "wall_s": 0,
        "versions": programs.versions(),
        "lanes": order.lanes,
        "peak_lanes": 0,
        "remeasured": {},
        "redone_cells": [],
        "scenario": order.scenario.resolved(),
    }


def _facts(events: Iterator[Event]) -> dict[str, Any]:
    first = next(events)
    assert isinstance(first, Started)
    return first.facts


def _record(writer: RunWriter, order: Plan, events: Iterator[Event], began: float) -> None:
    def save() -> float:
        writer.record["wall_s"] = round(time.monotonic() - began, 3)
        writer.save_record()
        return time.monotonic()

    hint = (
        f"The samples so far are kept. Go on with: lastbyte resume {shlex.quote(str(writer.path))}"
    )
    try:
        saved_at = time.monotonic()
        with ProgressBar(order) as bar:
            for event in events:
                _write(writer, event)
                bar.show(event)
                if time.monotonic() - saved_at > SAVE_INTERVAL_S:
                    saved_at = save()
        writer.record["finished"] = True
        save()
    except KeyboardInterrupt:
        save()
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
            record["remeasured"][str(cell)] = record["remeasured"].get(str(cell), 0) + 1
        case Discarded(cell):
            writer.keep(lambda other, _: other != cell)
            record["redone_cells"] = sorted({cell, *record["redone_cells"]})
        case Progress(lanes_in_use):
            record["peak_lanes"] = max(record["peak_lanes"], lanes_in_use)


def _publish(path: Path) -> None:
    from lastbyte.analysis import publish

    publish(path)
