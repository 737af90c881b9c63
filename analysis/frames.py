"""A run as pandas frames, for notebooks."""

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
    samples = spreadsheet.joined(run, run.cells, run.samples.set_index("cell"))
    return Frames(samples, spreadsheet.joined(run, run.cells, summary.frame(run)))


def load_changes(path: Path) -> pd.DataFrame:
    run = Run(path)
    compared = changes.results(run)
    return spreadsheet.joined(run, compared, changes.frame(compared))
