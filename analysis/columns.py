"""A run's samples as arrays, with the link and the size that each sample met."""

from collections.abc import Mapping
from functools import cache, cached_property, lru_cache
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from lastbyte.paired import Values

TIMES = ("handshake", "ttfb", "ttlb")


class Columns:
    """Each array ends with one more NaN, so that row -1 stands for a missing sample."""

    def __init__(self, frame: pd.DataFrame, scenario: Mapping[str, Any]) -> None:
        self.frame = frame
        self.timeout_ms: float = scenario["timeout_ms"]
        self._cells = [cell["columns"] for cell in scenario["cells"]]
        totals = [
            sum(each["size_bytes"] for each in page["requests"]) for page in scenario["pages"]
        ]
        self._page_bytes = [
            np.nan if cell["page"] is None else totals[cell["page"]] for cell in scenario["cells"]
        ]
        self.column, self.least_in_cell = cache(self._column), cache(self._least_in_cell)
        # Only the latest metric is kept, and none of its columns, to save memory in a large run.
        self.metric = lru_cache(maxsize=1)(self._metric)

    def _column(self, name: str) -> Values:
        """A measured or drawn column, or else the value that each sample's cell has."""
        if name in self.frame:
            return np.append(self.frame[name].to_numpy(float), np.nan)
        return self.of_cells([cell[name] for cell in self._cells])

    @cached_property
    def response_bytes(self) -> Values:
        """Of all the responses of each sample."""
        repeated = self.column("size_bytes") * self.column("requests")
        return np.fmax(repeated, self.of_cells(self._page_bytes))

    def of_cells(self, values: ArrayLike) -> Values:
        """Give each sample its cell's value."""
        return np.append(np.array(values, dtype=float)[self.frame["cell"].to_numpy()], np.nan)

    def _least_in_cell(self, name: str) -> Values:
        """Give each sample the least value that a column has in its cell."""
        least = np.full(len(self._cells), np.nan)
        np.fmin.at(least, self.frame["cell"].to_numpy(), self.column(name)[:-1])
        return self.of_cells(least)

    def _metric(self, metric: str) -> Values:
        """A time that was never reached is infinite. CPU time is of completed connections."""
        values, completed = self._column(f"{metric}_ms"), ~np.isnan(self._column("ttlb_ms"))
        if metric not in TIMES:
            return np.where(completed, values, np.nan)
        # The user's client may leave a time out of every row. That time is unknown.
        blanks = np.bincount(
            self.frame["cell"], (np.isnan(values) & completed)[:-1], len(self._cells)
        )
        return np.where(np.isnan(values) & (self.of_cells(blanks) == 0), np.inf, values)

    def lag(self, metric: str) -> Values:
        """Returns each sample's lag in this metric, which is 0 for CPU time."""
        lags = self._column("handshake_lag_ms" if metric == "handshake" else "lag_ms")
        return np.where(
            np.isnan(self.metric(metric)), np.nan, np.nan_to_num(lags) * (metric in TIMES)
        )
