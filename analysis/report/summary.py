"""`summary.csv`: a row for each cell, metric and percentile."""

import math
from collections.abc import Iterator
from itertools import product
from typing import Any

from lastbyte import runfolder
from lastbyte.analysis.run import METRICS, Result, Run
from lastbyte.analysis.statistics import percentiles
from lastbyte.analysis.statistics.percentiles import Estimate

SUMMARY = "summary.csv"
COLUMNS = (
    *("metric", "percentile", "n", "failed"),
    *("value_ms", "low_ms", "high_ms"),
    *("increase_pct", "increase_low_pct", "increase_high_pct"),
    *("increase_ms", "increase_low_ms", "increase_high_ms"),
    *("baseline_cell", "supported", "significant", "samples_needed"),
)
"""The columns that follow the cell's own."""


def rows(cell: Result) -> Iterator[list[Any]]:
    baseline = cell.baseline.columns["cell"] if cell.baseline else None
    for metric, percentile in product(METRICS, runfolder.PERCENTILES):
        distribution = cell.distribution(metric)
        value = cell.estimate(metric, percentile)
        percent = cell.estimate(metric, percentile, "increase_pct")
        increase = cell.estimate(metric, percentile, "increase_ms")
        yield [
            *(metric, percentile, len(distribution.values), distribution.failed),
            *(None if math.isnan(part) else round(part, 4) for part in value + percent + increase),
            baseline,
            value.supported,
            percent.significant if cell.compared and percent.supported else None,
            samples_needed(cell, metric, percentile, percent),
        ]


def samples_needed(result: Result, metric: str, percentile: float, change: Estimate) -> int | None:
    """How many samples a cell needs, where it has too few for an interval or for a verdict."""
    size = result.distribution(metric).effective_size
    enough = percentiles.samples_to_support(percentile)
    if 0 < size < enough:
        return enough
    if not result.compared or not change.supported or change.significant:
        return None
    needed = percentiles.samples_to_settle(change, size)
    return int(needed) if math.isfinite(needed) else None


def write(run: Run) -> None:
    def lines() -> Iterator[bytes]:
        yield runfolder.csv_line([*run.cells[0].columns, *COLUMNS])
        for cell in run.cells:
            prefix = runfolder.csv_prefix(cell.columns.values())
            yield from (prefix + runfolder.csv_line(row) for row in rows(cell))

    runfolder.replace(run.path / SUMMARY, lines())
