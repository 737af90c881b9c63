"""The testbed's own error: how long it kept samples waiting, against its budget."""

import math
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from lastbyte.analysis.report import tables
from lastbyte.analysis.run import Result, Run, grouped
from lastbyte.analysis.statistics.percentiles import Values
from lastbyte.analysis.text import wording
from lastbyte.analysis.text.labels import Labels
from lastbyte.analysis.text.page import Entry, Table
from lastbyte.analysis.text.wording import counted


def _spread(lags: Values) -> list[float]:
    """The median, the 99th percentile and the largest."""
    lags = lags[~np.isnan(lags)]
    return list(np.percentile(lags, [50, 99, 100])) if len(lags) else [math.nan] * 3


def _over_budget(run: Run, cell: Result) -> int:
    budget = run.scenario["lag_budget"]

    def over(lag: str, time: str) -> NDArray[np.bool_]:
        allowed = np.maximum(budget["floor_ms"], cell.measured(time) * budget["share_pct"] / 100)
        return np.asarray(cell.measured(lag) > allowed)

    return int((over("lag_ms", "ttlb_ms") | over("handshake_lag_ms", "handshake_ms")).sum())


def sentences(run: Run, labels: Labels) -> Iterator[str]:
    cells, budget = run.results({}, {}), run.scenario["lag_budget"]
    median, high, largest = (
        wording.shown(lag, wording.milliseconds)
        for lag in _spread(run.samples["lag_ms"].to_numpy())
    )
    yield (
        "Lag is how much of a connection's time may be the testbed's own. Here it is"
        f" {median} at the median, {high} at p99 and {largest} at most."
    )
    yield (
        f"The budget is {budget['share_pct']:g}% of a connection's time, and at least"
        f" {budget['floor_ms']:g} ms. Over it:"
        f" {sum(_over_budget(run, cell) for cell in cells):,} of the"
        f" {counted(len(run.samples), 'sample')} used."
        f" Measured again because of lag: {counted(sum(_remeasured(run).values()), 'sample')}"
        f" singly, and {counted(len(run.record.get('redone_cells', [])), 'whole cell')}."
    )
    if own := list(grouped((c for c in cells if c.columns.get("server")), labels.contender)):
        yield (
            f"With {wording.listed(own)} the server is not lastbyte's own. The server's share of"
            " the lag is unknown, and is in none of these figures."
        )


def _remeasured(run: Run) -> dict[str, int]:
    return dict(run.record.get("remeasured", {}))


def table(run: Run, labels: Labels) -> Table:
    remeasured = _remeasured(run)
    rows: dict[Result, Sequence[Entry]] = {
        cell: [
            *map(tables.number_entry, _spread(cell.measured("lag_ms"))),
            tables.count_entry(_over_budget(run, cell)),
            tables.count_entry(remeasured.get(str(cell.columns["cell"]), 0)),
        ]
        for cell in run.results({}, {})
    }
    headings = ["Lag p50, ms", "Lag p99, ms", "Most, ms", "Over budget", "Measured again"]
    return tables.per_result(labels, headings, rows)
