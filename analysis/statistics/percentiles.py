"""Percentiles of many pools at once, with intervals that assume no distribution."""

import math
from collections.abc import Sequence
from functools import cache, cached_property

import numpy as np
from scipy.special import bdtr

from lastbyte.analysis.statistics.estimates import Estimate
from lastbyte.analysis.statistics.pools import Pools
from lastbyte.paired import RISK, Values

_ROUNDING = 1e-9


class Ranked:
    """Each pool's sorted values, and the share of the pool that is at or under each."""

    def __init__(self, samples: Values, pools: Pools) -> None:
        values = samples.reshape(len(samples), -1)
        order = values.argsort()
        self.values = np.take_along_axis(values, order, -1)
        shares = pools.shares(samples).reshape(values.shape)
        self.shares = np.take_along_axis(shares, order, -1).cumsum(-1)

    def quantile(self, share: Values | float) -> Values:
        wanted = np.reshape(share, (-1, 1))
        ranks = (self.shares < wanted - _ROUNDING).sum(-1, keepdims=True)
        found = np.take_along_axis(self.values, np.minimum(ranks, self.values.shape[1] - 1), -1)
        return np.asarray(np.where((wanted > 0) & (wanted <= 1), found, np.nan)[:, 0])


class Distributions:
    """The distribution of each pool's samples, for percentiles and their intervals.

    `paces` is the best and worst case from `modes.at_other_paces`, which widen the intervals.
    """

    def __init__(
        self, samples: Values, pools: Pools, paces: tuple[Values, Values] | None = None
    ) -> None:
        self.samples, self.pools, self.paces = samples, pools, paces
        self.sizes = pools.effective_sizes(samples)
        self.ranked = Ranked(samples, pools)

    @cached_property
    def _extremes(self) -> list[Ranked]:
        return [Ranked(one, self.pools) for one in self.paces] if self.paces else [self.ranked] * 2

    def percentile(self, percentile: float) -> Values:
        sizes, places = np.unique(self.sizes, return_inverse=True)
        low, high = np.array([_bounding_shares(size, percentile) for size in sizes])[places].T
        fastest, slowest = self._extremes
        bounds = (
            self.ranked.quantile(percentile / 100),
            fastest.quantile(low),
            slowest.quantile(high),
        )
        return np.where(self.sizes > 0, bounds, np.nan)

    @np.errstate(invalid="ignore")
    def mean_shifts(self) -> Values:
        """Returns three rows that bound what running the testbed at another pace could change.

        They are the mean's fall, the mean's rise, and the share of samples that could change mode.
        """
        if not self.paces:
            return np.zeros((3, len(self.samples)))
        ordered = np.sort(self.samples)
        lower, higher = (np.nan_to_num(abs(one - ordered)) for one in self.paces)
        return np.array(
            [self.pools.mean(one, ordered) for one in (lower, higher, lower + higher > 0)]
        )


def of(values: Sequence[float] | Values, percentile: float) -> Estimate:
    """The percentile of one set of independent samples."""
    samples = np.append(values, np.nan).reshape(1, 1, -1)
    alone = Pools(np.ones((1, 1)), np.zeros((1, 1), dtype=int))
    return Estimate(*Distributions(samples, alone).percentile(percentile)[:, 0].tolist())


@cache
def _bounding_shares(size: int, percentile: float) -> tuple[float, float]:
    """Returns the ranks that bound the percentile's 95% interval, as fractions of `size`."""
    if not size:
        return 0, 0
    chance_of_at_most = bdtr(np.arange(size + 1), size, percentile / 100)
    low, high = chance_of_at_most.searchsorted([RISK / 2, 1 - RISK / 2])
    return low / size, (high + 1) / size


def samples_to_support(percentile: float) -> int:
    """The fewest samples that bound a percentile on both sides."""
    return math.ceil(math.log(RISK / 2) / math.log(max(percentile, 100 - percentile) / 100))


@np.errstate(invalid="ignore", divide="ignore")
def correlation(both_over: Values, percentile: float, sizes: Values, others: Values) -> Values:
    """Returns a conservative estimate of the correlation between a percentile and the baseline's.

    `both_over` is the share of pairs in which each sample exceeds its own side's percentile.
    """
    tail = 1 - percentile / 100
    fewer, more = np.minimum(sizes, others), np.maximum(sizes, others)
    apart = np.maximum(tail - both_over, 0) * fewer
    most_apart = (np.sqrt(apart) + 2) ** 2 / fewer
    together = (1 - most_apart / (tail * (1 - tail))) * np.sqrt(fewer / more)
    return np.asarray(np.fmax(together, 0))
