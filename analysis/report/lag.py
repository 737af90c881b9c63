"""Reports the lag: how long the testbed itself delayed samples, against its budget."""

import math
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from lastbyte.analysis.report import tables
from lastbyte.analysis.results import Result, grouped
from lastbyte.analysis.run import Run
from lastbyte.analysis.text import wording
from lastbyte.analysis.text.labels import Labels
from lastbyte.analysis.text.page import Entry, Table
from lastbyte.analysis.text.wording import counted
from lastbyte.paired import Values
from lastbyte.scenario.model import LagBudget


def _spread(lags: Values) -> list[float]:
    """Returns the median, the 99th percentile and the largest."""
    lags = lags[~np.isnan(lags)]
    return list(np.percentile(lags, [50, 99, 100])) if len(lags) else [math.nan] * 3


def _over_budget(run: Run) -> NDArray[np.bool_]:
    """Marks each sample whose lag is over its budget."""
    budget = LagBudget(**run.scenario["lag_budget"])
    over = np.zeros(len(run.samples), dtype=bool)
    for metric in ("handshake", "ttlb"):
        times, lags = run.columns.metric(metric), run.columns.lag(metric)
        rows = np.flatnonzero(lags > budget.allowed_ms(0))
        allowed = map(budget.allowed_ms, np.minimum(times[rows], run.columns.timeout_ms).tolist())
        over[rows] |= lags[rows] > list(allowed)
    return over


def sentences(run: Run, labels: Labels) -> Iterator[str]:
    cells, budget = run.results({}, {}), run.scenario["lag_budget"]
    median, high, largest = (
        wording.shown(lag, wording.milliseconds)
        for lag in _spread(run.samples["lag_ms"].to_numpy())
    )
    yield (
        "Lag is the delay that the testbed may have added to a connection. Here it is"
        f" {median} at the median, {high} at p99 and {largest} at most."
    )
    yield (
        f"The budget is {budget['share_pct']:g}% of a connection's time, or"
        f" {budget['floor_ms']:g} ms if that is more. Over budget:"
        f" {_over_budget(run).sum():,} of the"
        f" {counted(len(run.samples), 'sample')} used."
        " Measured again because of lag:"
        f" {counted(sum(_remeasured(run).values()), 'single sample')}"
        f" and {counted(len(run.record.get('redone_cells', [])), 'whole cell')}."
    )
    if users := list(grouped((c for c in cells if c.columns.get("server")), labels.contender)):
        yield (
            f"{wording.listed(users)} ran on the user's server. The time that connections"
            " queued there, or that it waited for a core, was checked during the run and counts as"
            " lag. Its CPU time is that of its processes, shared among the connections in flight,"
            " so use the mean and not single samples."
        )
    yield from _users_client(cells, labels)


def _users_client(cells: Sequence[Result], labels: Labels) -> Iterator[str]:
    users = [cell for cell in cells if cell.columns.get("client")]
    if users:
        names = wording.listed(list(grouped(users, labels.contender)))
        yield f"For {names}, the times are as the user's client printed them."
    if unchecked := list(grouped((c for c in users if c.columns.get("server")), labels.contender)):
        yield (
            f"For {wording.listed(unchecked)}, both ends are the user's, so the group, cipher,"
            " protocol and HelloRetryRequests of the measured connections were not checked."
        )


def _remeasured(run: Run) -> dict[str, int]:
    return dict(run.record.get("remeasured", {}))


def table(run: Run, labels: Labels) -> Table:
    remeasured, over_budget = _remeasured(run), _over_budget(run)

    def row(cell: Result) -> list[Entry]:
        return [
            *map(tables.number_entry, _spread(cell.measured("lag_ms"))),
            tables.count_entry(over_budget[cell.rows].sum()),
            tables.count_entry(remeasured.get(str(cell.columns["cell"]), 0)),
        ]

    headings = ["Lag p50, ms", "Lag p99, ms", "Most, ms", "Over budget", "Measured again"]
    return tables.per_result(labels, headings, run.results({}, {}), row)
