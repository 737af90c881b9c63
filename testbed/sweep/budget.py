"""The lag budget: how much of a reported time may be the testbed's own."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Self

from lastbyte.runfolder import PERCENTILES
from lastbyte.scenario import Scenario


class Checkpoint(NamedTuple):
    time_ms: float
    lag_ms: float


class Timing(NamedTuple):
    """A sample at the two points where its lag is checked. A failed one ends where it failed."""

    handshake: Checkpoint
    end: Checkpoint

    @classmethod
    def of(cls, row: Mapping[str, Any], timeout_ms: float) -> Self:
        end = Checkpoint(row.get("ttlb_ms") or row.get("elapsed_ms", timeout_ms), row["lag_ms"])
        if not row.get("handshake_ms"):
            return cls(end, end)
        return cls(Checkpoint(row["handshake_ms"], row["handshake_lag_ms"]), end)


def budget_ms(scenario: Scenario, time_ms: float) -> float:
    budget = scenario.lag_budget
    return max(budget.floor_ms, time_ms * budget.share_pct / 100)


def share_of_budget(scenario: Scenario, timing: Timing) -> float:
    return max(point.lag_ms / budget_ms(scenario, point.time_ms) for point in timing)


def is_distorted(scenario: Scenario, timings: Sequence[Timing]) -> bool:
    """Whether taking each sample's lag off its time would move a percentile past the budget."""
    for points in zip(*timings, strict=True):
        measured = sorted(point.time_ms for point in points)
        ideal = sorted(point.time_ms - point.lag_ms for point in points)
        for percentile in PERCENTILES:
            rank = math.ceil(len(points) * percentile / 100) - 1
            if measured[rank] - ideal[rank] > budget_ms(scenario, measured[rank]):
                return True
    return False
