"""The work of `lastbyte trace`: choose a sample, replay it, and explain its packets."""

import sys
from dataclasses import replace
from pathlib import Path

from lastbyte import runfolder
from lastbyte.analysis.run import Run
from lastbyte.analysis.trace import folder, story
from lastbyte.analysis.trace.choice import Choice, choose
from lastbyte.analysis.trace.connection import Connection
from lastbyte.analysis.trace.page_load import PageLoad
from lastbyte.analysis.trace.quic.connection import QuicConnection
from lastbyte.errors import UsageError
from lastbyte.scenario import Cell, Scenario
from lastbyte.testbed.ends import consent
from lastbyte.testbed.sweep.resume import require_measurable
from lastbyte.testbed.trace.replay import Original, Replay, replay


def trace(
    path: Path, cell: str, sample: int | None, percentile: float, out: Path | None, allow_exec: bool
) -> None:
    run = Run(path)
    choices = choose(run, cell, sample, percentile)
    if not out:
        out = path / f"trace-{choices[0].cell}-{choices[0].sample}"
        runfolder.refuse_link(out)
    folder.check(out)
    scenario = Scenario.from_resolved(run.scenario)
    require_measurable(scenario, run.record["link"])
    # A page load and a single connection have different charts, so leave the baseline out if only
    # one of the two is a page.
    is_page = [bool(scenario.cells[each.cell].page) for each in choices]
    choices = choices[: is_page.count(is_page[0])]
    cells = tuple(scenario.visit(scenario.cells[each.cell], each.sample) for each in choices)
    if any(each.client for each in cells):
        raise UsageError(
            "a trace needs our client's TLS keys, and this cell or its baseline has `client`"
        )
    consent.require(replace(scenario, cells=cells), allow_exec)

    print(f"Replaying sample {choices[0].sample} of cell {choices[0].cell}", file=sys.stderr)
    originals = [
        Original(met, each.sample, each.row) for met, each in zip(cells, choices, strict=True)
    ]
    replays = replay(scenario, originals, run.record["link"])
    traces = list(map(_explained, choices, cells, replays))
    summaries = folder.write(out, traces, run.scenario)
    print(*summaries, *story.notices(traces), sep="\n")
    print(f"\nTrace: {out / folder.PAGE}")


def _explained(choice: Choice, cell: Cell, made: Replay) -> story.Traced[Connection | PageLoad]:
    seen = made.capture
    frames = seen.at_client, seen.at_server
    kind = QuicConnection if cell.protocol == "h3" else Connection
    connection = (
        PageLoad(cell.columns(), cell.page, seen.row, frames, seen.secrets)
        if cell.page
        else kind(cell.columns(), seen.row, *frames, seen.secrets)
    )
    return story.Traced(
        choice, connection, made.tries, made.same_losses, made.same_time, made.lagged
    )
