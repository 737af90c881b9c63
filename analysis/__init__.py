"""From a run folder to statistics, figures and a report. Needs no root, C program or network."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any


def publish(path: Path, view: Mapping[str, Any] | None = None) -> None:
    """Write `summary.csv`, `figures/` and `report.html`, and print the table.

    `view` replaces the run's own baseline, mix or figures.
    """
    # Imported here so that reading a run does not load matplotlib.
    from lastbyte.analysis.report import publishing

    publishing.publish(Path(path), view)
