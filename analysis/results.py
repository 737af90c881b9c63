"""What was measured in one cell, or in several that are pooled, and its change from a baseline."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

import numpy as np

from lastbyte.analysis.statistics import modes
from lastbyte.analysis.statistics.estimates import Estimate
from lastbyte.analysis.statistics.pools import Indices
from lastbyte.paired import Values
from lastbyte.scenario.figures import MEANS

if TYPE_CHECKING:
    from lastbyte.analysis.estimator import Estimator

Item = TypeVar("Item")
Key = TypeVar("Key", bound=Hashable)


def grouped(items: Iterable[Item], key: Callable[[Item], Key]) -> dict[Key, list[Item]]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return dict(groups)


class Part(NamedTuple):
    """One cell of a result."""

    rows: Indices
    """The cell's row numbers in the run's samples. The nth rows of two cells are a pair."""
    weight: float
    seed_group: Hashable
    steady: bool
    """Whether every sample has the same link and size, and no loss, jitter or page to vary it."""


class Change(NamedTuple):
    """One metric against the baseline's, pair by pair. A failure counts as the timeout."""

    pairs: int
    baseline_ms: float
    ms: Estimate
    pct: Estimate
    median_ms: Estimate
    lost_round_trip_pct: Estimate
    saved_round_trip_pct: Estimate
    failed_pct: float
    baseline_failed_pct: float


class Counts(NamedTuple):
    samples: int
    failed: int
    effective: int
    """The effective sample size: how many independent, equally weighted samples these equal."""


@dataclass(eq=False)
class Result:
    columns: Mapping[str, Any]
    derived: Mapping[str, str]
    parts: Sequence[Part]
    baseline: "Result | None" = None
    estimator: "Estimator" = field(init=False, repr=False)
    place: int = field(init=False)
    """This result's index on the last axis of the estimator's arrays."""
    _changes: dict[str, Change] = field(init=False, default_factory=dict)

    @property
    def compared(self) -> bool:
        """Whether it is measured against a baseline other than itself."""
        return self.baseline not in (None, self)

    @property
    def rows(self) -> Indices:
        first, *others = (part.rows for part in self.parts)
        return np.concatenate([first, *others]) if others else first

    @property
    def shares(self) -> Values:
        """The weight of each of its samples. The weights add up to 1."""
        shares = [np.full(len(p.rows), p.weight / max(len(p.rows), 1)) for p in self.parts]
        return np.asarray(np.concatenate(shares) / sum(part.weight for part in self.parts))

    @property
    def failed_pct(self) -> float:
        return float(100 * np.isnan(self.measured("ttlb_ms")) @ self.shares)

    def values_of(self, names: Iterable[str]) -> tuple[Any, ...]:
        return tuple(map(self.columns.get, names))

    def measured(self, column: str) -> Values:
        """One column of the samples, with NaN where it is blank."""
        return self.estimator.samples.column(column)[self.rows]

    def counts(self, metric: str = "ttlb") -> Counts:
        return Counts(*map(int, self.estimator.counts(metric)[:, self.place]))

    def mean(self, column: str) -> float:
        """Returns the column's mean over the connections that completed."""
        return float(self.estimator.means(column)[self.place])

    def estimate(self, metric: str, percentile: float, measure: str = "value_ms") -> Estimate:
        """Returns a percentile, its increase over the baseline, or the mean added time.

        `measure` selects which. The mean added time ignores `percentile`.
        """
        if measure in MEANS:
            change = self.change(metric)
            return change.pct if measure == "added_pct" else change.ms
        estimates = self.estimator.percentiles(metric, percentile)[measure]
        return Estimate(*estimates[:, self.place].tolist())

    def samples_needed(self, metric: str, percentile: float) -> float:
        """Returns how many samples the percentile needs for an interval or a significant change.

        NaN if it has enough already, or if more samples would not help.
        """
        return float(self.estimator.samples_needed(metric, percentile)[self.place])

    def spans_modes(self, percentile: float) -> bool:
        """Whether the interval of this percentile of time to last byte covers two modes.

        Modes are separate clusters of times: see `statistics/modes.py`.
        """
        if not self.estimator.errors("ttlb")[3, self.place]:
            return False
        time = self.estimate("ttlb", percentile)
        return time.supported and modes.is_a_gap(time.low, time.high, self.columns["rtt_ms"])

    def lag_ms(self, metric: str, percentile: float) -> float:
        return float(self.estimator.lags(metric, percentile)[self.place])

    def change(self, metric: str = "ttlb") -> Change:
        if metric not in self._changes:
            self._changes[metric] = self._change(metric)
        return self._changes[metric]

    def _change(self, metric: str) -> Change:
        pairs, baseline_ms, *rest = self.estimator.changes(metric)[:, self.place].tolist()
        ms, pct, median, lost, saved = (Estimate(*rest[at : at + 3]) for at in range(0, 15, 3))
        return Change(int(pairs), baseline_ms, ms, pct, median, lost, saved, rest[15], rest[16])

    def curve(self, metric: str) -> tuple[Values, Values]:
        """Returns the CDF: the sorted times, and the share of connections at or under each.

        Failures have no time, so with failures the shares end below 1.
        """
        return self.estimator.curve(metric, self.place)
