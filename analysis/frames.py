"""A run as pandas frames, for notebooks."""

import gc
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from lastbyte.analysis.report import changes, spreadsheet, summary
from lastbyte.analysis.run import Run


class Frames(NamedTuple):
    samples: pd.DataFrame
    summary: pd.DataFrame


def load(path: Path) -> Frames:
    run = Run(path)
    cells, samples = [cell.columns for cell in run.cells], run.samples.set_index("cell")
    statistics = summary.frame(run)
    del run
    gc.collect()  # The run's working arrays are as large as the frames that follow.
    return Frames(*(spreadsheet.joined(cells[0], cells, rows) for rows in (samples, statistics)))


def load_changes(path: Path) -> pd.DataFrame:
    run = Run(path)
    compared = changes.results(run)
    return spreadsheet.joined(
        run.cells[0].columns, [result.columns for result in compared], changes.frame(compared)
    )
