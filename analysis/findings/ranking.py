"""Ranks the configs by the time that they add, and decides which changes a report may state."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from lastbyte.analysis.findings.causes import Cause
from lastbyte.analysis.findings.round_trips import Effect, Explanations
from lastbyte.analysis.results import Change, Result, grouped
from lastbyte.analysis.run import Run
from lastbyte.analysis.statistics.estimates import Estimate

SMALL_COST_PCT = 5
_SMALL_COST_MS = 1
_MOST_PCT = 50
_NOTABLE_SHARE = 0.05


def mostly_fails(change: Change) -> bool:
    """Whether half or more of either side's samples fail, so the timeout dominates the mean."""
    return max(change.failed_pct, change.baseline_failed_pct) >= _MOST_PCT


def is_certain(change: Change) -> bool:
    return change.ms.certain and change.pct.significant and not mostly_fails(change)


def is_small(change: Change) -> bool:
    """Whether the whole interval is within 5% or 1 ms. On a fast link, lag alone can exceed 5%."""
    is_within = reach(change.pct) < SMALL_COST_PCT or reach(change.ms) < _SMALL_COST_MS
    return is_within and not mostly_fails(change)


def reach(change: Estimate) -> float:
    """Returns the larger distance from 0 of the interval's two ends."""
    return max(-change.low, change.high)


def _is_precise(change: Change) -> bool:
    return is_small(change) or change.pct.high - change.pct.low < 2 * SMALL_COST_PCT


def is_conclusive(change: Change) -> bool:
    return is_certain(change) or is_small(change)


def delays_only_first_byte(result: Result) -> bool:
    """Whether the first byte is certainly later, while the last is earlier or about the same."""
    first, last = result.change("ttfb"), result.change()
    is_hidden = last.ms.value < 0 or (is_small(last) and not is_small(first))
    return is_hidden and is_certain(first) and first.ms.value > 0


@dataclass(frozen=True)
class Standing:
    """One config on one TLS library, with a result for each set of conditions."""

    results: list[Result]

    @cached_property
    def compared(self) -> list[Result]:
        return [result for result in self.results if result.compared and result.change().pairs]

    def conclusive(self, metric: str = "ttlb") -> list[Result]:
        """Returns the results whose change is certain or small, sorted by that change in percent.

        The extremes of many results are often noise. So a wide interval is kept only if its value
        lies between the results with the lowest upper bound and the highest lower bound.
        """
        changes = {
            r: r.change(metric).pct for r in self.compared if is_conclusive(r.change(metric))
        }
        if not changes:
            return []
        surest = (
            min(changes.values(), key=lambda c: c.high),
            max(changes.values(), key=lambda c: c.low),
        )
        least, most = sorted(change.value for change in surest)
        kept = [
            r
            for r, c in changes.items()
            if least <= c.value <= most or _is_precise(r.change(metric))
        ]
        return sorted(kept, key=lambda result: changes[result].value)

    @cached_property
    def certain(self) -> list[Result]:
        return [result for result in self.conclusive() if is_certain(result.change())]

    @property
    def is_level(self) -> bool:
        """Whether every change is small, and none is certain."""
        is_later = any(map(delays_only_first_byte, self.compared))
        return len(self.conclusive()) == len(self.compared) and not self.certain and not is_later

    @property
    def cost(self) -> tuple[bool, float]:
        """The key that ranks it: whether it mostly fails, and then its worst change in percent."""
        changes = [result.change() for result in self.conclusive() or self.compared]
        fails = any(result.change().failed_pct >= _MOST_PCT for result in self.compared)
        return fails, max((change.pct.value for change in changes), default=0)


class Ranking(NamedTuple):
    standings: list[Standing]
    """The config that adds the least time is first."""

    @property
    def contenders(self) -> list[Standing]:
        return [standing for standing in self.standings if standing.compared]


def rank(run: Run, identity: Sequence[str]) -> Ranking:
    """`identity` holds the columns that name a config."""
    pools = run.pools()
    names = [*identity, "stack", "server", "client"]
    alike = grouped(pools or run.results({}, {}), lambda result: result.values_of(names))
    standings = [Standing(results) for results in alike.values()]
    if any(standing.compared for standing in standings):
        standings.sort(key=lambda standing: standing.cost)
    else:
        standings.sort(key=lambda one: max(r.estimate("ttlb", 50).value for r in one.results))
    return Ranking(standings)


def lost_round_trip(
    result: Result, explanations: Explanations, least_share: float = _NOTABLE_SHARE
) -> Effect | None:
    """Returns the wait that costs connections a round trip.

    Returns None unless significantly more pairs lose a round trip than save one.
    """
    changes = [result.change(metric) for metric in ("ttfb", "ttlb")]
    if not any(
        change.lost_round_trip_pct.value >= 100 * least_share
        and change.lost_round_trip_pct.low > change.saved_round_trip_pct.high
        for change in changes
    ):
        return None
    waits = [wait for wait in explanations.waits(result, least_share) if wait.trips > 0]
    return max(waits, key=lambda wait: (wait.cause != Cause.UNKNOWN, wait.share), default=None)


def losing(standing: Standing, explanations: Explanations) -> dict[Result, Effect]:
    """The results in which most connections lose a round trip, each with its wait."""
    waits = {result: lost_round_trip(result, explanations, 0.5) for result in standing.compared}
    return {result: wait for result, wait in waits.items() if wait}


def makes_up(result: Result) -> bool:
    """Whether most connections are less than a round trip behind by the last byte."""
    return result.change().lost_round_trip_pct.value < _MOST_PCT
