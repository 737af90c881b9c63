"""`summary.csv`: a row for each cell, metric and percentile."""

from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from lastbyte import runfolder
from lastbyte.analysis.report import spreadsheet
from lastbyte.analysis.run import Run
from lastbyte.analysis.statistics.estimates import are_supported
from lastbyte.scenario.figures import METRICS

SUMMARY = "summary.csv"
_MEASURES = {
    "value_ms": ("value_ms", "low_ms", "high_ms"),
    "increase_pct": ("increase_pct", "increase_low_pct", "increase_high_pct"),
    "increase_ms": ("increase_ms", "increase_low_ms", "increase_high_ms"),
}


def frame(run: Run) -> pd.DataFrame:
    """Returns the statistics columns of `summary.csv`, indexed by cell number."""
    keys = list(product(METRICS, runfolder.PERCENTILES))
    pieces = [_piece(run, *key) for key in keys]
    metrics, percentiles = zip(*keys, strict=True)
    which = np.tile(np.arange(len(keys)), len(run.cells))
    columns: dict[str, Any] = {
        "metric": pd.Categorical(metrics).take(which),
        "percentile": np.take(percentiles, which),
    }
    for name in list(pieces[0]):
        values = np.stack([piece.pop(name) for piece in pieces], axis=1).ravel()
        columns[name] = values.round(4) if values.dtype == float else values
    return pd.DataFrame(columns, np.arange(len(run.cells)).repeat(len(keys)), copy=False)


def _piece(run: Run, metric: str, percentile: int) -> dict[str, NDArray[Any]]:
    estimator = run.cells[0].estimator
    measures = estimator.percentiles(metric, percentile)
    samples, failed, _ = estimator.counts(metric)
    return {
        "n": samples,
        "failed": failed,
        **{
            column: values
            for measure, columns in _MEASURES.items()
            for column, values in zip(columns, measures[measure], strict=True)
        },
        "baseline_cell": np.where(estimator.baselines < 0, np.nan, estimator.baselines),
        "supported": are_supported(measures["value_ms"]),
        "significant": spreadsheet.significance(measures["increase_pct"], estimator.compared),
        "samples_needed": estimator.samples_needed(metric, percentile),
    }


def write(run: Run) -> None:
    spreadsheet.write(run.path / SUMMARY, run, run.cells, frame(run))
