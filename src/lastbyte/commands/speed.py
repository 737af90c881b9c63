"""`lastbyte speed`"""

from pathlib import Path
from typing import Annotated

import typer

from lastbyte.commands.options import AllowExec


def speed(
    scenario: Annotated[
        str, typer.Argument(help="The scenario whose handshakes are timed: a file or a name.")
    ] = "quick",
    out: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR", help="A new or empty folder [default: results/speed-DATE-TIME]"
        ),
    ] = None,
    rounds: Annotated[
        int, typer.Option(metavar="N", min=6, max=10_000, help="Batches of each primitive.")
    ] = 30,
    allow_exec: AllowExec = False,
) -> None:
    """Time the primitives on each code path, and the CPU cost of a scenario's handshakes."""
    from dataclasses import replace

    from rich.console import Console

    from lastbyte import runfolder
    from lastbyte.analysis.speed import report
    from lastbyte.commands import folders
    from lastbyte.scenario import load
    from lastbyte.testbed.ends import consent, support
    from lastbyte.testbed.speed import record

    loaded = load(scenario)
    ours = replace(
        loaded, cells=tuple(cell for cell in loaded.cells if not (cell.server or cell.client))
    )
    consent.require(ours, allow_exec)
    support.check(ours)
    runfolder.refuse_used(out)
    folder = out or folders.fresh_folder("speed")
    with runfolder.writing(folder):
        folder.mkdir(parents=True, exist_ok=True)
    with Console(stderr=True).status("Checking and timing the primitives and the handshakes"):
        measured = record.measure(ours, rounds)
    measured["own_servers"] = sorted(
        {cell.config for cell in loaded.cells if cell.server or cell.client}
    )
    report.publish(folder, measured)
