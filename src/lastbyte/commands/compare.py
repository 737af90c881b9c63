"""`lastbyte compare`"""

import re
from pathlib import Path
from typing import Annotated

import typer

REGRESSION = 3


def _percentage(text: str) -> float:
    if not (match := re.fullmatch(r"\s*(\d+\.?\d*|\.\d+)\s*%\s*|0", text)):
        raise typer.BadParameter(f"{text!r} is not a percentage, such as 2% or 0.5%")
    return float(match[1] or 0)


def compare(
    before: Annotated[Path, typer.Argument(help="The run folder to compare with.")],
    after: Annotated[Path, typer.Argument(help="The run folder to judge.")],
    fail_over: Annotated[
        float | None,
        typer.Option(
            parser=_percentage,
            metavar="2%",
            help="Exit with status 3 where the second run is surely slower by more than this.",
        ),
    ] = None,
    ignore: Annotated[
        list[str] | None,
        typer.Option(metavar="KEY", help="Pair cells although this key differs. May be repeated."),
    ] = None,
) -> None:
    """Set two runs side by side on the cells that they share."""
    from lastbyte.analysis.report import comparison

    if comparison.compare(before, after, fail_over, ignore or []):
        raise typer.Exit(REGRESSION)
