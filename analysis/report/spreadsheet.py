"""Puts each result's own columns before its rows of statistics, in a CSV file."""

from collections.abc import Sequence
from itertools import chain
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from lastbyte import runfolder
from lastbyte.analysis.results import Result
from lastbyte.analysis.run import Run
from lastbyte.analysis.statistics.estimates import are_significant, are_supported
from lastbyte.paired import Flags, Values

_WHOLE_NUMBERS = ("baseline_cell", "samples_needed")


def significance(changes: Values, compared: Flags | bool = True) -> NDArray[np.object_]:
    """Returns whether each change is significant, or None where it has no interval."""
    return np.where(compared & are_supported(changes), are_significant(changes), np.array(None))


def write(file: Path, run: Run, results: Sequence[Result], rows: pd.DataFrame) -> None:
    """The index of `rows` holds places in `results`."""
    names = list(run.cells[0].columns)
    prefixes = [runfolder.csv_prefix(result.values_of(names)) for result in results]
    rows = rows.astype({name: "Int64" for name in _WHOLE_NUMBERS if name in rows})
    ends = rows.to_csv(index=False, header=False).encode().splitlines(keepends=True)
    lines = (prefixes[place] + end for place, end in zip(rows.index, ends, strict=True))
    runfolder.replace(file, chain([runfolder.csv_line([*names, *rows])], lines))
