"""A run as pandas frames, for notebooks."""

import gc
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from lastbyte.analysis.report import changes, summary
from lastbyte.analysis.results import Result
from lastbyte.analysis.run import Run


class Frames(NamedTuple):
    samples: pd.DataFrame
    summary: pd.DataFrame


def load(path: Path) -> Frames:
    with _garbage_collected_once():
        cells, *tables = _tables(Run(path))
    return Frames(*(_joined(cells, rows) for rows in tables))


def load_changes(path: Path) -> pd.DataFrame:
    run = Run(path)
    compared = changes.results(run)
    return _joined(_columns(run, compared), changes.frame(compared))


def _tables(run: Run) -> tuple[pd.DataFrame, pd.DataFrame, pd.DataFrame]:
    return _columns(run, run.cells), run.samples.set_index("cell"), summary.frame(run)


def _columns(run: Run, results: Sequence[Result]) -> pd.DataFrame:
    """A row for each result. Text becomes categories, which take an eighth of the memory."""
    names = list(run.cells[0].columns)
    own = pd.DataFrame([result.values_of(names) for result in results], columns=names)
    return own.astype(dict.fromkeys(own.select_dtypes(exclude=["number", "bool"]), "category"))


def _joined(results: pd.DataFrame, rows: pd.DataFrame) -> pd.DataFrame:
    """The index of `rows` holds places in `results`. Where both have a column, `rows` wins."""
    places = rows.index.to_numpy()
    columns = {name: results[name].array.take(places) for name in results.columns}
    return pd.DataFrame(columns | {name: rows[name].array for name in rows.columns}, copy=False)


@contextmanager
def _garbage_collected_once() -> Iterator[None]:
    """Python would search a large run's objects for garbage many times while they are made."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()
    gc.collect()  # The run's working arrays are as large as the frames that follow.
