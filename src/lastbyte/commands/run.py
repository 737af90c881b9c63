"""`lastbyte run`"""

import sys
from pathlib import Path
from typing import Annotated

import typer

from lastbyte.commands.options import AllowExec, LinkChoice, LinkOption, Scheduler


def run(
    scenario: Annotated[str, typer.Argument(help="A YAML file, or a bundled scenario's name.")],
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="A new or empty folder [default: results/NAME-DATE-TIME]"),
    ] = None,
    samples: Annotated[int | None, typer.Option(metavar="N", help="Samples for each cell.")] = None,
    precision: Annotated[
        str | None,
        typer.Option(metavar="1%", help="Stop each comparison once it is known this well."),
    ] = None,
    overrides: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="KEY=VALUE", help="Replace a key in every cell."),
    ] = None,
    only: Annotated[
        str | None, typer.Option(metavar="FIGURE", help="Run just the cells of one figure.")
    ] = None,
    lanes: Annotated[
        int | None, typer.Option(metavar="N", min=1, help="The most samples at once.")
    ] = None,
    link: LinkOption = LinkChoice.AUTO,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Show the cells and an estimate, and stop.")
    ] = False,
    allow_exec: AllowExec = False,
    scheduler: Scheduler = None,
) -> None:
    """Sweep a scenario, and write its report."""
    from lastbyte.commands import preview, recording
    from lastbyte.scenario import load
    from lastbyte.scenario.chains import template_summaries
    from lastbyte.testbed.ends import consent, support
    from lastbyte.testbed.sweep.plan import Plan

    loaded = load(
        scenario, overrides=overrides or (), samples=samples, precision=precision, only=only
    )
    for note in preview.population_notes(loaded):
        print(note, file=sys.stderr)
    consent.require(loaded, allow_exec, starts_programs=not dry_run)
    support.check(loaded)
    for line in (*template_summaries(loaded.cells), *preview.page_readings(loaded)):
        typer.echo(line, err=True)
    if dry_run:
        preview.show(loaded, lanes)
    else:
        recording.begin(Plan.whole(loaded, link.value, lanes), out, scheduler)
