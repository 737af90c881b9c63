"""Selects the results for each finding after the verdict. `report/findings.py` words them."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from lastbyte.analysis.findings.causes import Cause
from lastbyte.analysis.findings.ranking import SMALL_COST_PCT, mostly_fails
from lastbyte.analysis.findings.round_trips import Effect, Explanations
from lastbyte.analysis.pooling import Mix
from lastbyte.analysis.results import Result, grouped
from lastbyte.analysis.run import Run
from lastbyte.analysis.statistics.changes import MOST_OF_A_ROUND_TRIP

_SHARE_OF_VISITS = 0.05


class Pooled(NamedTuple):
    mix: Mix
    metric: str
    pools: list[Result]


class Step(NamedTuple):
    """A wait that some cells have in common. `trips` is 0 for part of a round trip."""

    is_loss: bool
    trips: int
    in_handshake: bool
    cause: Cause


class Uncertain(NamedTuple):
    too_few: int
    """The number of cells with too few samples for an interval."""
    needs: list[float]
    """For each change that is not significant, how many samples it would need. They are sorted."""


def pooled(run: Run) -> Iterator[Pooled]:
    """The pools of each figure's own mix. The scenario's mix is in the verdict."""
    seen = []
    for figure in run.view["figures"].values():
        if figure["mix"] and figure["mix"] != run.view["mix"]:
            pools = [p for p in run.results(figure["where"], figure["mix"]) if p.compared]
            if pools and (found := Pooled(figure["mix"], figure["metric"], pools)) not in seen:
                seen.append(found)
                yield found


def worst(cells: Sequence[Result], percentile: float) -> Result | None:
    """The cell with the largest increase that is certain."""
    increases = {cell: cell.estimate("ttlb", percentile, "increase_pct") for cell in cells}
    certain = [cell for cell, rise in increases.items() if rise.low > 0 and rise.certain]
    return max(certain, key=lambda cell: increases[cell].value, default=None)


def cheap(cells: Sequence[Result]) -> list[Result]:
    changes = {cell: cell.change() for cell in cells}
    return [
        c for c in cells if changes[c].pct.high < SMALL_COST_PCT and not mostly_fails(changes[c])
    ]


def steps(
    cells: Sequence[Result], explanations: Explanations, drawn: bool
) -> dict[Step, list[tuple[Result, Effect]]]:
    """Groups the waits that affect half of a cell's pairs or more, or 5% in a population."""
    found = [
        (cell, wait)
        for cell in cells
        for wait in explanations.waits(cell, _SHARE_OF_VISITS if drawn else 0.5)
        # After the handshake, loss and jitter make a count of round trips unreliable.
        if wait.cause != Cause.LOSS
        and (wait.in_handshake or drawn or not any(cell.values_of(("loss_pct", "jitter_ms"))))
    ]
    return grouped(found, lambda pair: _step(pair[1]))


def _step(wait: Effect) -> Step:
    trips = round(abs(wait.trips)) if abs(wait.trips) >= MOST_OF_A_ROUND_TRIP else 0
    return Step(wait.trips > 0, trips, wait.in_handshake, wait.cause)


def uncertain(cells: Sequence[Result], percentile: float) -> Uncertain:
    too_few = sum(not cell.estimate("ttlb", percentile).supported for cell in cells)
    changes = {c: c.estimate("ttlb", percentile, "increase_pct") for c in cells if c.compared}
    open_cells = [cell for cell, one in changes.items() if one.supported and not one.significant]
    needs = (cell.samples_needed("ttlb", percentile) for cell in open_cells)
    return Uncertain(too_few, sorted(math.inf if math.isnan(need) else need for need in needs))
