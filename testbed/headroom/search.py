"""Finds the length of the server's flight at which the handshake's time jumps.

Each sweep tries about ten lengths for every search, and the next sweep subdivides the interval
in which the time jumped.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import accumulate, pairwise

from lastbyte.errors import LastbyteError
from lastbyte.scenario import Cell, LagBudget, Scenario
from lastbyte.testbed.headroom import probes
from lastbyte.testbed.sweep.measuring import measure_rows
from lastbyte.testbed.sweep.plan import Plan

RESOLUTION_BYTES = 30
_MARGIN_BYTES = 10
"""ECDSA signatures vary in length, so a flight right at the limit fits only some of the time."""
_INTERVALS = 10
_SAMPLES = 3
"""The testbed can only add time, so the fastest sample counts."""
_LAG_BUDGET = LagBudget(share_pct=2, floor_ms=10)
_TIMEOUT_MS = 3_600_000
_OPEN_WINDOW = 1000


@dataclass(eq=False)
class Search:
    cell: Cell
    """As `probes.steady` returns it."""
    fits: int = 0
    """The longest flight seen to need no wait for an ACK, or 0 if even the shortest needs one."""
    waits: int | None = None
    """The shortest flight seen to make the server wait for an ACK."""
    wait_ms: float = 0

    def lengths(self) -> list[int]:
        """The flight lengths to try next. The first sweep spans the initial window, and adds 0,
        which means the shortest flight with a window too large to limit it."""
        if self.waits:
            count = min(_INTERVALS, math.ceil((self.waits - self.fits) / _MARGIN_BYTES))
            return _spread(self.fits - _MARGIN_BYTES, self.waits + _MARGIN_BYTES, count)
        if self.fits:
            return _spread(self.fits, probes.LARGEST_FLIGHT_BYTES, _INTERVALS)
        most = min((self.cell.initcwnd + 2) * self.cell.mtu, probes.LARGEST_FLIGHT_BYTES)
        return [0, *_spread(probes.SMALLEST_FLIGHT_BYTES, most, _INTERVALS)]

    def probe(self, length: int) -> Cell:
        cell = probes.with_flight(self.cell, length or probes.SMALLEST_FLIGHT_BYTES)
        return cell if length else replace(cell, initcwnd=_OPEN_WINDOW, congestion="cubic")

    def narrow(self, handshake_ms: dict[int, float]) -> None:
        """Updates `fits` and `waits` from the handshake time measured at each of `lengths`."""
        byte_ms = probes.byte_ms(self.cell)
        idle_ms = {
            length: time_ms - max(length, probes.SMALLEST_FLIGHT_BYTES) * byte_ms
            for length, time_ms in handshake_ms.items()
        }
        # A real wait delays every longer flight too. So use the minimum over all longer flights,
        # and a single slow sample cannot look like a wait.
        least = list(accumulate(reversed(idle_ms.values()), min))[::-1]
        jumps = [after - before for before, after in pairwise(least)]
        enough = max(self._shortest_wait_ms(), max(jumps) / 4)
        found = [
            (*pair, ms) for pair, ms in zip(pairwise(idle_ms), jumps, strict=True) if ms >= enough
        ]
        if found:
            self.fits, self.waits, self.wait_ms = found[0]
        elif self.wait_ms > self.cell.rtt_ms / 2:
            raise LastbyteError(
                f"the times of config {self.cell.config} changed between two sweeps, so its limit"
                " cannot be found; try again on a quieter machine"
            )
        else:
            # The link is never idle, or the server paces its packets. Look among longer flights.
            self.fits, self.waits, self.wait_ms = max(idle_ms), None, 0

    @property
    def is_done(self) -> bool:
        if self.waits:
            return not self.fits or self.waits - self.fits <= RESOLUTION_BYTES
        return self.fits >= probes.LARGEST_FLIGHT_BYTES

    def _shortest_wait_ms(self) -> float:
        """The smallest jump that counts as a wait. Less may be computation, or packet headers."""
        return max(self.cell.rtt_ms / 8, 10, 400 * probes.byte_ms(self.cell))


def run(scenario: Scenario, cells: Iterable[Cell], back_end: str) -> dict[Cell, Search]:
    """The finished search of each cell. Cells that would be measured alike share one."""
    shared: dict[Cell, Search] = {}
    searches = {}
    for cell in cells:
        steady = probes.steady(cell)
        searches[cell] = shared.setdefault(replace(steady, number=0, config=""), Search(steady))
    while unfinished := [search for search in shared.values() if not search.is_done]:
        _sweep(scenario, unfinished, back_end)
    return searches


def _sweep(scenario: Scenario, searches: list[Search], back_end: str) -> None:
    tries = [(search, length) for search in searches for length in search.lengths()]
    cells = [replace(search.probe(length), number=n) for n, (search, length) in enumerate(tries)]
    times: dict[Search, dict[int, float]] = {search: {} for search in searches}
    for (search, length), time_ms in zip(
        tries, _fastest_ms(scenario, cells, back_end), strict=True
    ):
        times[search][length] = time_ms
    for search in searches:
        search.narrow(times[search])


def _fastest_ms(scenario: Scenario, cells: list[Cell], back_end: str) -> list[float]:
    probing = replace(
        scenario,
        cells=tuple(cells),
        samples=_SAMPLES,
        precision_pct=None,
        population=None,
        timeout_ms=_TIMEOUT_MS,
        lag_budget=_LAG_BUDGET,
        view=scenario.view | {"baseline": {}},
    )
    fastest = [math.inf] * len(cells)
    for row in measure_rows(Plan.whole(probing, back_end)):
        cell = cells[row["cell"]]
        if row["status"] != "ok":
            raise LastbyteError(
                f"config {cell.config} fails on a link without loss: {row['status']}"
            )
        fastest[cell.number] = min(fastest[cell.number], row["handshake_ms"])
    return fastest


def _spread(low: int, high: int, intervals: int) -> list[int]:
    return [low + (high - low) * step // intervals for step in range(intervals + 1)]
