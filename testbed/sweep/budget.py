"""Checks samples against the lag budget: how much of a time may be the testbed's own."""

import math
from collections.abc import Collection, Mapping
from statistics import fmean
from typing import Any, NamedTuple, Self

from lastbyte.runfolder import PERCENTILES
from lastbyte.scenario import LagBudget


class Checkpoint(NamedTuple):
    time_ms: float
    lag_ms: float


class Timing(NamedTuple):
    """A sample at the two points where its lag is checked. A failed one ends where it failed."""

    handshake: Checkpoint
    end: Checkpoint
    ttlb_ms: float | None

    @classmethod
    def of(cls, row: Mapping[str, Any], timeout_ms: float) -> Self:
        ttlb_ms = row.get("ttlb_ms")
        end = Checkpoint(ttlb_ms or row.get("elapsed_ms", timeout_ms), row["lag_ms"])
        if not row.get("handshake_ms"):
            return cls(end, end, ttlb_ms)
        return cls(Checkpoint(row["handshake_ms"], row["handshake_lag_ms"]), end, ttlb_ms)

    def share_of(self, budget: LagBudget) -> float:
        return max(lag / budget.allowed_ms(time) for time, lag in (self.handshake, self.end))


def is_distorted(budget: LagBudget, timings: Collection[Timing]) -> bool:
    """Whether taking the lag off would move the mean or a percentile by more than the budget."""
    handshakes, ends = [each.handshake for each in timings], [each.end for each in timings]
    return bool(timings) and (_is_moved(budget, handshakes) or _is_moved(budget, ends))


def _is_moved(budget: LagBudget, points: Collection[Checkpoint]) -> bool:
    measured = sorted(point.time_ms for point in points)
    ideal = sorted(point.time_ms - point.lag_ms for point in points)
    ranks = (math.ceil(len(points) * percentile / 100) - 1 for percentile in PERCENTILES)
    pairs = [(fmean(measured), fmean(ideal)), *((measured[rank], ideal[rank]) for rank in ranks)]
    return any(time - without_lag > budget.allowed_ms(time) for time, without_lag in pairs)


def add_lag(row: dict[str, Any], in_handshake_ms: float, in_all_ms: float) -> None:
    """For lag that our client cannot see."""
    row["lag_ms"] = round(row["lag_ms"] + in_all_ms, 3)
    if "handshake_lag_ms" in row:
        row["handshake_lag_ms"] = round(row["handshake_lag_ms"] + in_handshake_ms, 3)
