"""A run folder's samples as one checked frame."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from lastbyte import runfolder, selection
from lastbyte.errors import UsageError

_NUMBERS = [name for name, kind in runfolder.MEASURED.items() if kind is not str]
_TEXTS = [name for name, kind in runfolder.MEASURED.items() if kind is str]


def read_samples(path: Path, record: Mapping[str, Any]) -> pd.DataFrame:
    """The samples that may be used, in the order of their cells and numbers."""
    samples = _read_frame(path)
    _check_numbers(path, samples, record["scenario"]["cells"])
    return samples if record["finished"] else _unbroken_prefixes(samples)


def _read_frame(path: Path) -> pd.DataFrame:
    """`cell` and the measured columns. A cell's other columns are in the record."""
    file = runfolder.samples_file(path)
    types = {"cell": "int64", **dict.fromkeys(_NUMBERS, "float64"), "sample": "int64"}
    types |= dict.fromkeys(_TEXTS, "category")
    try:
        rows = sum(1 for _ in runfolder.whole_lines(path)) - 1
        samples = pd.read_csv(
            file, usecols=list(types), dtype=types, nrows=rows, keep_default_na=False, na_values=""
        )
    except (OSError, EOFError, ValueError) as error:
        raise UsageError(f"cannot read {file}: {error}") from None
    for name in _TEXTS:
        samples[name] = samples[name].cat.rename_categories(runfolder.unescape)
    return samples.sort_values(["cell", "sample"], ignore_index=True)


def _check_numbers(path: Path, samples: pd.DataFrame, cells: Sequence[selection.PlainCell]) -> None:
    if strays := set(samples["cell"].unique()) - {cell["columns"]["cell"] for cell in cells}:
        raise UsageError(f"{path} has samples of a cell {min(strays)}, which its scenario lacks")
    if repeats := samples.duplicated(["cell", "sample"]).sum():
        raise UsageError(f"{path} has {repeats:,} of its samples more than once")


def _unbroken_prefixes(samples: pd.DataFrame) -> pd.DataFrame:
    """What a kill cuts off is mostly slow, so the samples after a gap would read too fast."""
    unbroken = samples["sample"] == samples.groupby("cell").cumcount()
    return samples[unbroken].reset_index(drop=True)
