"""Has the testbed replay a sample that the analysis chose, and the analysis explain the capture."""

import sys
from dataclasses import replace
from pathlib import Path

from lastbyte.analysis.run import Run
from lastbyte.analysis.trace import folder, story
from lastbyte.analysis.trace.choice import Choice, choose
from lastbyte.analysis.trace.connection import Connection
from lastbyte.scenario import Cell, Scenario
from lastbyte.testbed.ends import consent
from lastbyte.testbed.trace.replay import Original, Replay, replay


def trace(
    path: Path, cell: str, sample: int | None, percentile: float, out: Path | None, allow_exec: bool
) -> None:
    run = Run(path)
    choices = choose(run, cell, sample, percentile)
    out = out or path / f"trace-{choices[0].cell}-{choices[0].sample}"
    folder.check(out)
    scenario = Scenario.from_resolved(run.scenario)
    cells = tuple(scenario.cells[choice.cell] for choice in choices)
    consent.require(replace(scenario, cells=cells), allow_exec)

    print(f"Replaying sample {choices[0].sample} of cell {choices[0].cell}", file=sys.stderr)
    originals = [Original(scenario.cells[each.cell], each.sample, each.row) for each in choices]
    replays = replay(scenario, originals, run.record["link"])
    traces = list(map(_explained, choices, cells, replays))
    folder.write(out, traces, run.scenario)
    print(*map(story.summary, traces), *story.notices(traces), sep="\n")
    print(f"\nTrace: {out / folder.PAGE}")


def _explained(choice: Choice, cell: Cell, made: Replay) -> story.Traced:
    seen = made.capture
    connection = Connection(cell.columns(), seen.row, seen.at_client, seen.at_server, seen.secrets)
    return story.Traced(
        choice, connection, made.tries, made.same_losses, made.same_time, made.lagged
    )
