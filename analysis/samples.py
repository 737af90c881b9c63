"""A run folder's samples as one checked frame."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from lastbyte.runfolder.rows import read_rows


def read_samples(path: Path, record: Mapping[str, Any]) -> pd.DataFrame:
    """Returns `cell`, the drawn columns and the measured ones, sorted by cell and sample."""
    samples = read_rows(path, record)
    # A kill cuts off mostly slow samples, so those after a gap would be biased low.
    unbroken = samples["sample"] == samples.groupby("cell").cumcount()
    return samples if unbroken.all() else samples[unbroken].reset_index(drop=True)
