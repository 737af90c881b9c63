"""Compares tun's times to last byte with netem's, cell by cell."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from scipy.stats import quantile_test

from lastbyte import programs
from lastbyte.scenario import Cell, LagBudget, load
from lastbyte.scenario.link import LINK_KEYS
from lastbyte.testbed.sweep.measuring import measure_rows
from lastbyte.testbed.sweep.plan import Plan

Rows = Sequence[Mapping[str, Any]]

SCENARIO = Path(__file__).with_name("conformance.yaml")
LOSSY_LIMIT = 0.10
# A cell is judged only if it has this many samples above its highest percentile.
STEADY_TAIL, RANDOM_TAIL = 3, 30
# Cells with loss or jitter need only agree within 10%, so they may have more lag. At the usual
# budget the QEMU guest would need hours.
RANDOM_LAG_BUDGET = LagBudget(share_pct=2, floor_ms=8)


class Agreement(StrEnum):
    YES = "yes"
    NO = "NO"
    NOT_JUDGED = "NOT JUDGED"


@dataclass(frozen=True)
class Form:
    """How much the check measures, and how strict it is."""

    percentiles: tuple[int, ...] = (50, 75, 90)
    steady_samples: int = 40
    random_samples: int = 1000
    steady_limit: float = 0.005
    confidence: float = 0.98
    """Of each back end's interval. At 0.98, two fail to overlap by chance about once in 1,000."""


class Comparison(NamedTuple):
    cell: Cell
    netem: list[float]
    tun: list[float]
    agreement: Agreement

    @property
    def differences(self) -> str:
        pairs = zip(self.netem, self.tun, strict=True)
        return " / ".join(f"{round(100 * (tun / netem - 1), 1) + 0:+.1f}" for netem, tun in pairs)


def cells() -> Sequence[Cell]:
    """The cells to compare. The h3 cells are left out if QUIC was not built."""
    every = load(str(SCENARIO)).cells
    return [cell for cell in every if cell.protocol != "h3" or programs.has_quic()]


def measure(wanted: Sequence[Cell], link: str, form: Form) -> Rows:
    rows = []
    for is_random, samples in ((False, form.steady_samples), (True, form.random_samples)):
        scenario = load(str(SCENARIO), samples=samples)
        if is_random:
            scenario = replace(scenario, lag_budget=RANDOM_LAG_BUDGET)
        if numbers := [cell.number for cell in wanted if cell.is_random == is_random]:
            rows += measure_rows(Plan(scenario, dict.fromkeys(numbers, range(samples)), link))
    return rows


def compare(cell: Cell, netem: Rows, tun: Rows, form: Form) -> Comparison:
    """The rows may hold other cells too."""
    sides = [[row for row in rows if row["cell"] == cell.number] for rows in (netem, tun)]
    times = [[row.get("ttlb_ms", math.inf) for row in rows] for rows in sides]
    values = [[_percentile(each, p) for p in form.percentiles] for each in times]
    tail = min(map(len, times)) * (100 - max(form.percentiles)) / 100
    too_few = tail < (RANDOM_TAIL if cell.is_random else STEADY_TAIL)
    if too_few or not np.isfinite(values).all():
        return Comparison(cell, values[0], values[1], Agreement.NOT_JUDGED)
    # A full queue drops packets or holds the sender back, and microseconds decide at which packet.
    overflows = cell.size_bytes > cell.queue * cell.segment_bytes
    limit = LOSSY_LIMIT if cell.is_random or overflows else form.steady_limit
    agrees = all(
        abs(on_tun / on_netem - 1) <= limit or (cell.is_random and _overlap(times, p, form))
        for p, on_netem, on_tun in zip(form.percentiles, *values, strict=True)
    )
    return Comparison(cell, values[0], values[1], Agreement.YES if agrees else Agreement.NO)


def _percentile(values: Sequence[float], percentile: int) -> float:
    return float(np.percentile(values, percentile, method="inverted_cdf")) if values else math.nan


def _overlap(times: Sequence[Sequence[float]], percentile: int, form: Form) -> bool:
    """Whether sampling error can explain the difference."""
    tests = [quantile_test(each, p=percentile / 100) for each in times]
    lows, highs = np.transpose([test.confidence_interval(form.confidence) for test in tests])
    return bool(lows.max() <= highs.min())


def describe(cell: Cell) -> str:
    """The protocol and link keys that are not at their defaults, and the size or page."""
    given = [
        f"{key.name} {value}{key.unit}"
        for key in LINK_KEYS.values()
        if (value := getattr(cell, key.column)) != key.default_value
        if not (key.follows and value == getattr(cell, key.follows.column))
    ]
    protocol = [] if cell.protocol == "h1" else [cell.protocol]
    response = f"page {cell.page.name}" if cell.page else f"size {cell.size_bytes // 1024}KiB"
    return ", ".join([*protocol, *given, response])
