"""Percentiles with distribution-free intervals, and comparisons of them that need no resampling.

A failure is an infinite time. NaN stands for what the samples cannot tell.
"""

import math
from collections import defaultdict
from collections.abc import Hashable, Sequence
from functools import cache
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import bdtr, ndtri

Values = NDArray[np.float64]

RISK = 0.05
"""The chance that an interval misses the truth."""
_ROUNDING = 1e-9


class Estimate(NamedTuple):
    value: float = math.nan
    low: float = math.nan
    high: float = math.nan

    @property
    def known(self) -> bool:
        return not math.isnan(self.value)

    @property
    def supported(self) -> bool:
        """Whether there were enough samples to bound it on both sides."""
        return not (math.isnan(self.low) or math.isnan(self.high))

    @property
    def significant(self) -> bool:
        return self.supported and (self.low > 0 or self.high < 0)


class Distribution:
    """Sorted values, each with the share of the whole that is at or under it."""

    def __init__(self, values: Values, shares: Values, effective_size: int) -> None:
        self.values = values
        self.shares = shares
        self.effective_size = effective_size
        self._percentiles: dict[float, Estimate] = {}

    @classmethod
    def of(cls, parts: Sequence[tuple[Values, float]], luck: Sequence[Hashable] = ()) -> Self:
        """Pool samples so that each part counts by its weight, however many samples it has.

        Parts of equal `luck` met the same losses, so together they tell no more than one does.
        """
        if not all(len(values) for values, _ in parts):
            return cls(np.empty(0), np.empty(0), 0)
        values = np.concatenate([values for values, _ in parts])
        weights = np.concatenate([np.full(len(part), weight / len(part)) for part, weight in parts])
        weights /= weights.sum()
        order = np.argsort(values)
        # Kish's effective size. Sampling each part apart varies less than that, so it errs wide.
        spreads: defaultdict[Hashable, float] = defaultdict(float)
        for key, (part, weight) in zip(luck or range(len(parts)), parts, strict=True):
            spreads[key] += weight / math.sqrt(len(part))
        size = (sum(weight for _, weight in parts) / math.hypot(*spreads.values())) ** 2
        return cls(values[order], np.cumsum(weights[order]), round(size))

    @property
    def failed(self) -> int:
        return len(self.values) - int(self.values.searchsorted(math.inf))

    def percentile(self, percentile: float) -> Estimate:
        if not self.effective_size:
            return Estimate()
        if percentile not in self._percentiles:
            shares = (percentile / 100, *_bounding_shares(self.effective_size, percentile))
            self._percentiles[percentile] = Estimate(*map(self._quantile, shares))
        return self._percentiles[percentile]

    def _quantile(self, share: float) -> float:
        if not 0 < share <= 1:
            return math.nan
        return float(self.values[self.shares.searchsorted(share - _ROUNDING)])


@cache
def _bounding_shares(size: int, percentile: float) -> tuple[float, float]:
    """The ranks, over `size`, of the two order statistics that enclose the true percentile."""
    chance_of_at_most = bdtr(np.arange(size + 1), size, percentile / 100)
    low, high = chance_of_at_most.searchsorted([RISK / 2, 1 - RISK / 2])
    return low / size, (high + 1) / size


def samples_to_support(percentile: float) -> int:
    """The fewest samples that bound a percentile on both sides."""
    return math.ceil(math.log(RISK / 2) / math.log(max(percentile, 100 - percentile) / 100))


def difference(first: Estimate, second: Estimate) -> Estimate:
    """`first - second`, by the method of variance estimates recovery (MOVER)."""
    if not math.isfinite(second.value):
        return Estimate()
    value = first.value - second.value
    if not (first.supported and second.supported):
        return Estimate(value)
    if math.isinf(first.value):
        return Estimate(value, _least(first.low - second.high), math.inf)
    return Estimate(
        value,
        value - math.hypot(first.value - first.low, second.high - second.value),
        value + math.hypot(first.high - first.value, second.value - second.low),
    )


def ratio(first: Estimate, second: Estimate) -> Estimate:
    """`first / second`, by MOVER. Its interval holds 1 exactly when the difference's holds 0."""
    if not math.isfinite(second.value) or second.value == 0:
        return Estimate()
    value = first.value / second.value
    if not (first.supported and second.supported and first.low > 0 and second.low > 0):
        return Estimate(value)
    if math.isinf(first.value):
        return Estimate(value, max(0.0, _least(first.low / second.high)), math.inf)
    inverse = _lowest_ratio(second, first)
    return Estimate(value, _lowest_ratio(first, second), 1 / inverse if inverse else math.inf)


def _lowest_ratio(top: Estimate, bottom: Estimate) -> float:
    """The ratio r at which the interval of `top - r * bottom` just reaches 0."""
    fall, rise = top.value - top.low, bottom.high - bottom.value
    room = top.value**2 - fall**2
    return room / (
        top.value * bottom.value + math.sqrt(room * rise**2 + (fall * bottom.value) ** 2)
    )


def _least(bound: float) -> float:
    """A lower bound from two failures is no bound."""
    return -math.inf if math.isnan(bound) else bound


def increase_pct(first: Estimate, second: Estimate) -> Estimate:
    return Estimate(*(100 * (part - 1) for part in ratio(first, second)))


def corrected(estimate: Estimate, comparisons: int) -> Estimate:
    """Widen an interval so that the risk is that of all the comparisons together (Bonferroni)."""
    if math.isinf(estimate.value):
        return estimate
    factor = float(ndtri(RISK / 2 / comparisons) / ndtri(RISK / 2))
    value, low, high = estimate
    # A time cannot fall to zero, so the lower arm grows as a ratio.
    return Estimate(value, value * (low / value) ** factor, value + (high - value) * factor)


def samples_to_settle(change: Estimate, samples: int) -> float:
    """Roughly how many samples would show a change of this size four times out of five."""
    if change.value == 0 or not math.isfinite(change.value):
        return math.inf
    reach = change.value - change.low if change.value > 0 else change.high - change.value
    needed = 2 * samples * (reach / change.value) ** 2
    return float(f"{needed:.1g}")
