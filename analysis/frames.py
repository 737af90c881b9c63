"""A run as pandas frames, for notebooks."""

from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from lastbyte.analysis.report import summary
from lastbyte.analysis.run import Run


class Frames(NamedTuple):
    samples: pd.DataFrame
    summary: pd.DataFrame


def load(path: Path) -> Frames:
    run = Run(path)
    cells = pd.DataFrame([dict(cell.columns) for cell in run.cells])
    rows: list[list[Any]] = [
        [cell.columns["cell"], *row] for cell in run.cells for row in summary.rows(cell)
    ]
    statistics = pd.DataFrame(rows, columns=["cell", *summary.COLUMNS])
    return Frames(cells.merge(run.samples, on="cell"), cells.merge(statistics, on="cell"))
