"""Options that several commands share."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer


class LinkChoice(StrEnum):
    AUTO = "auto"
    NETEM = "netem"
    TUN = "tun"


LinkOption = Annotated[LinkChoice, typer.Option(help="What shapes the links.")]
RunFolder = Annotated[Path, typer.Argument(metavar="RUN", help="A run folder.")]
AllowExec = Annotated[
    bool,
    typer.Option(
        "--allow-exec", help="Let the scenario start its server or client, or load providers."
    ),
]
Scheduler = Annotated[
    str | None,
    typer.Option(metavar="ADDRESS", help="Measure on the workers of this Dask scheduler."),
]
