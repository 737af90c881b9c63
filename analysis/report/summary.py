"""`summary.csv`: a row for each cell, metric and percentile."""

from itertools import product

import pandas as pd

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
    """The columns that follow the cell's own, indexed by the cell's number."""
    pieces = [_piece(run, *key) for key in product(METRICS, runfolder.PERCENTILES)]
    return pd.concat(pieces).sort_index(kind="stable").round(4)


def _piece(run: Run, metric: str, percentile: int) -> pd.DataFrame:
    estimator = run.cells[0].estimator
    measures = estimator.percentiles(metric, percentile)
    samples, failed, _ = estimator.counts(metric)
    return pd.DataFrame(
        {"metric": metric, "percentile": percentile, "n": samples, "failed": failed}
        | {
            column: values
            for measure, columns in _MEASURES.items()
            for column, values in zip(columns, measures[measure], strict=True)
        }
        | {
            "baseline_cell": pd.Series(estimator.baselines).where(estimator.baselines >= 0),
            "supported": are_supported(measures["value_ms"]),
            "significant": spreadsheet.significance(measures["increase_pct"], estimator.compared),
            "samples_needed": estimator.samples_needed(metric, percentile),
        }
    )


def write(run: Run) -> None:
    spreadsheet.write(run.path / SUMMARY, run, run.cells, frame(run))
