"""The mean time that a cell adds to its baseline, with a 95% interval from their pairs.

The testbed stops sampling once this interval is within `precision`, and the analysis reports it.

Most pairs differ by about the same time, and a few by a whole retransmission timeout. A t interval
is far too narrow until several such timeouts have been seen. So each bound corrects for skew, and
assumes one unseen outlier in its direction: a lost SYN, or half the largest one seen if greater.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtrit

Values = NDArray[np.float64]
Flags = NDArray[np.bool_]

RISK = 0.05
"""The chance that an interval misses the truth."""
FEWEST_FOR_AN_INTERVAL = 6
FEWEST_TO_STOP = 40
"""The fewest pairs before `precision` may stop a comparison. p90 then has an interval too."""
FEWEST_VISITS_TO_STOP = 200
"""The same with a population: a kind of visit that is 2% of it has then very likely been drawn."""
LOST_SYN_MS = 1000


class MeanAdded(NamedTuple):
    """`ms` and `pct` each hold the mean, and the low and the high end of its interval."""

    pairs: NDArray[np.int_]
    baseline_ms: Values
    ms: tuple[Values, Values, Values]
    pct: tuple[Values, Values, Values]


def error_pct(
    times: Sequence[float | None] | Values,
    baseline: Sequence[float | None] | Values,
    *,
    timeout_ms: float,
    lossy: bool,
    drawn: bool = False,
) -> float:
    """The margin of error of the mean added time, as a percentage of the baseline's mean.

    Give the times to last byte of samples 0 to n - 1, with None or NaN for a failure. `lossy`
    says that any of them was on a link with loss, and `drawn` that they come from a population.
    The error is infinite while there are too few pairs to stop.
    """
    count = min(len(times), len(baseline))
    if count < (FEWEST_VISITS_TO_STOP if drawn else FEWEST_TO_STOP):
        return np.inf
    both = np.array([[times[:count]], [baseline[:count]]], dtype=float)
    own, other = np.where(np.isnan(both), timeout_ms, both)
    added = mean_added(own, other, np.ones(1), np.array([lossy]))
    return max(100 * _longer_arm(*added.ms) / float(added.baseline_ms), _longer_arm(*added.pct))


def _longer_arm(value: Values, low: Values, high: Values) -> float:
    return float(max(value - low, high - value))


@np.errstate(invalid="ignore", divide="ignore")
def mean_added(times: Values, baseline: Values, weights: Values, lossy: Flags) -> MeanAdded:
    """The mean added time, weighted over cells. Leading axes hold independent comparisons.

    The times are indexed by [..., cell, sample], with NaN where there is no sample. `weights`
    and `lossy` are indexed by [..., cell]. `lossy` marks the cells that one lost SYN would delay.
    """
    paired = ~np.isnan(times - baseline)
    counts = paired.sum(-1)
    added, added_pulls = _mean(times - baseline, paired, weights)
    base, base_pulls = _mean(baseline, paired, weights)
    pairs = counts.min(-1)
    unseen = LOST_SYN_MS * (lossy * weights / counts).sum(-1)
    # Delta method: the baseline's mean is uncertain too, and correlated with the added time.
    ratio_pulls = added_pulls - (added / base)[..., None] * base_pulls
    value, low, high = _interval(added, ratio_pulls, unseen, pairs)
    percent = 100 * value / base, 100 * low / base, 100 * high / base
    return MeanAdded(counts.sum(-1), base, _interval(added, added_pulls, unseen, pairs), percent)


def _mean(values: Values, paired: Flags, weights: Values) -> tuple[Values, Values]:
    """The weighted mean, and each sample number's share of its error (that number's "pull"). Pulls
    are summed over cells, since samples of one number may share a seed and be correlated."""
    counts = paired.sum(-1, keepdims=True)
    means = np.where(paired, values, 0).sum(-1, keepdims=True) / counts
    pulls = np.where(paired, values - means, 0) * weights[..., None] / counts
    return (means[..., 0] * weights).sum(-1), pulls.sum(-2)


def _interval(
    mean: Values, pulls: Values, unseen: Values, pairs: NDArray[np.int_]
) -> tuple[Values, Values, Values]:
    quantile = np.where(pairs < FEWEST_FOR_AN_INTERVAL, np.nan, stdtrit(pairs - 1, 1 - RISK / 2))
    return mean, mean - _arm(-pulls, unseen, quantile), mean + _arm(pulls, unseen, quantile)


def _arm(pulls: Values, unseen: Values, quantile: Values) -> Values:
    """How far above the mean its upper bound is, by Wilson and Hilferty's gamma quantile."""
    extra = np.maximum(pulls.max(-1) / 2, unseen)
    squares = pulls * pulls
    spread = np.sqrt(squares.sum(-1) + extra**2)
    skew = 2 * ((squares * pulls).sum(-1) + extra**3) / np.maximum(spread**3, 1e-30)
    # Ignore negative skew: a few low outliers may be chance, and must not lower the upper bound.
    skew = np.maximum(skew, 1e-6)
    skewed = 2 / skew * ((1 + skew * quantile / 6 - skew**2 / 36) ** 3 - 1)
    return np.asarray(extra + spread * skewed)
