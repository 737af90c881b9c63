"""`lastbyte report`"""

from typing import Annotated

import typer

from lastbyte.commands.options import RunFolder


def report(
    run: RunFolder,
    scenario: Annotated[
        str | None,
        typer.Option(metavar="FILE", help="Take the figures, baseline or mix from this scenario."),
    ] = None,
) -> None:
    """Redraw a run's summary, figures and report from its samples."""
    from lastbyte import analysis, runfolder

    view = None
    if scenario is not None:
        from lastbyte.scenario import load_view

        view = load_view(scenario, runfolder.read_record(run)["scenario"]["cells"])
    analysis.publish(run, view)
