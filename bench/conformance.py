"""Runs one scenario on netem and on tun in one guest kernel, and compares the distributions."""

import math
import os
import sys
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Annotated, NamedTuple

import numpy as np
import typer

from bench import in_guest
from lastbyte.analysis.statistics.percentiles import Distribution, Estimate, corrected, difference
from lastbyte.errors import LastbyteError
from lastbyte.scenario import Cell, LagBudget, Scenario, load
from lastbyte.testbed.links.link import Link
from lastbyte.testbed.sweep.plan import Plan

SCENARIO = Path(__file__).with_name("scenarios") / "conformance.yaml"
PERCENTILES = (50, 75, 90)
STEADY_LIMIT, RANDOM_LIMIT = 0.005, 0.10
STEADY_SHARE = 100  # a link without chance in it needs this many times fewer samples
# The guest has one slow core. Cells that are judged to 10% would take hours at the usual budget.
RANDOM_LAG_BUDGET = LagBudget(share_pct=2, floor_ms=8)
MOST_GUESTS = 4


class Comparison(NamedTuple):
    cell: Cell
    netem: list[Estimate]
    tun: list[Estimate]

    @property
    def drops_or_varies(self) -> bool:
        return Link.of(self.cell).is_random or self.cell.queue < Link.queue

    def agrees(self, comparisons: int, steady_limit: float = STEADY_LIMIT) -> bool:
        limit = RANDOM_LIMIT if self.drops_or_varies else steady_limit
        for netem, tun in zip(self.netem, self.tun, strict=True):
            gap = difference(corrected(tun, comparisons), corrected(netem, comparisons))
            by_chance = self.drops_or_varies and not gap.significant
            if not (abs(gap.value) <= limit * netem.value or by_chance):
                return False
        return True


def all_agree(comparisons: list[Comparison], steady_limit: float = STEADY_LIMIT) -> bool:
    return all(each.agrees(len(comparisons), steady_limit) for each in comparisons)


def compare(samples: int) -> list[Comparison]:
    """The guests share the cells out. Each measures its own on both back ends."""
    scenario = load(str(SCENARIO), samples=samples)
    guests = min(len(os.sched_getaffinity(0)), MOST_GUESTS)
    shares = [scenario.cells[first::guests] for first in range(guests)]
    with ThreadPoolExecutor(guests) as pool:
        parts = pool.map(partial(_compare_in_one_guest, scenario), shares)
        return sorted(chain.from_iterable(parts), key=lambda each: each.cell.number)


def _compare_in_one_guest(scenario: Scenario, cells: Sequence[Cell]) -> list[Comparison]:
    few = range(max(scenario.samples // STEADY_SHARE, 3))
    steady = {cell.number: few for cell in cells if not Link.of(cell).is_random}
    random = {cell.number: range(scenario.samples) for cell in cells if cell.number not in steady}
    lenient = replace(scenario, lag_budget=RANDOM_LAG_BUDGET)
    orders = [
        order
        for link in ("netem", "tun")
        for order in (Plan(scenario, steady, link), Plan(lenient, random, link))
    ]
    rows = in_guest.measure(orders, timeout_s=1200 + 5 * scenario.samples)
    netem, tun = rows[0] + rows[1], rows[2] + rows[3]
    return [Comparison(cell, _percentiles(netem, cell), _percentiles(tun, cell)) for cell in cells]


def _percentiles(rows: in_guest.Rows, cell: Cell) -> list[Estimate]:
    times = np.array([row.get("ttlb_ms", math.inf) for row in rows if row["cell"] == cell.number])
    distribution = Distribution.of([(times, 1)])
    return [distribution.percentile(percentile) for percentile in PERCENTILES]


def _describe(cell: Cell) -> str:
    parts = [
        f"{cell.bandwidth_mbit} Mbit, {cell.rtt_ms} ms",
        cell.uplink_mbit != cell.bandwidth_mbit and f"{cell.uplink_mbit} Mbit up",
        cell.queue < Link.queue and f"queue {cell.queue}",
        cell.loss_pct and f"{cell.loss_pct}% loss",
        cell.jitter_ms and f"{cell.jitter_ms} ms {cell.jitter_distribution} jitter",
        f"{cell.size_bytes // 1024} KiB",
    ]
    return ", ".join(str(part) for part in parts if part)


def table(comparisons: list[Comparison]) -> Iterator[str]:
    yield "| Link and response | Placement | netem, ms | tun, ms | tun over netem, % | Agree |"
    yield "|---|---|---|---|---|---|"
    for each in comparisons:
        pairs = list(zip(each.netem, each.tun, strict=True))
        columns = [
            _describe(each.cell),
            each.cell.placement,
            " / ".join(f"{netem.value:.1f}" for netem, _ in pairs),
            " / ".join(f"{tun.value:.1f}" for _, tun in pairs),
            " / ".join(f"{100 * (tun.value / netem.value - 1):+.1f}" for netem, tun in pairs),
            "yes" if each.agrees(len(comparisons)) else "NO",
        ]
        yield f"| {' | '.join(columns)} |"


def main(samples: Annotated[int, typer.Option(min=30)] = 1000) -> None:
    """Compare the time to last byte on tun and netem, at p50, p75 and p90."""
    try:
        comparisons = compare(samples)
    except LastbyteError as error:
        sys.exit(str(error))
    print("\n".join(table(comparisons)))
    sys.exit(not all_agree(comparisons))


if __name__ == "__main__":
    typer.run(main)
