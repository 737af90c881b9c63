"""`lastbyte headroom`"""

from pathlib import Path
from typing import Annotated

import typer

from lastbyte.commands.options import AllowExec, LinkChoice, LinkOption


def headroom(
    scenario: Annotated[str, typer.Argument(help="A YAML file, or a bundled scenario's name.")],
    out: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR", help="A new or empty folder [default: results/NAME-headroom-DATE-TIME]"
        ),
    ] = None,
    overrides: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="KEY=VALUE", help="Replace a key throughout."),
    ] = None,
    link: LinkOption = LinkChoice.AUTO,
    allow_exec: AllowExec = False,
) -> None:
    """Measure how large the chain may get before it costs a round trip."""
    from rich.console import Console

    from lastbyte import runfolder
    from lastbyte.commands import headroom_text
    from lastbyte.commands.folders import fresh_folder
    from lastbyte.scenario import ScenarioError, load
    from lastbyte.scenario.chains import template_summaries
    from lastbyte.testbed.ends import consent, support
    from lastbyte.testbed.headroom import answers

    loaded = load(scenario, overrides=overrides or ())
    for cell in loaded.cells:
        if cell.client:
            raise ScenarioError(
                cell.locate("client"), "headroom uses our client: --set client=none"
            )
    consent.require(loaded, allow_exec)
    support.check(loaded)
    runfolder.refuse_used(out)
    for line in template_summaries(loaded.cells):
        typer.echo(line, err=True)
    with Console(stderr=True).status("Trying chains of many sizes", refresh_per_second=2):
        found = answers.measure(loaded, link.value)
    headroom_text.show(found)
    rows = [answer.columns() for answer in found]
    file = (out or fresh_folder(f"{loaded.name}-headroom")) / "headroom.csv"
    with runfolder.writing(file):
        file.parent.mkdir(parents=True, exist_ok=True)
    runfolder.replace(file, map(runfolder.csv_line, [rows[0], *(row.values() for row in rows)]))
    typer.echo(f"\nWrote {file}")
