"""Paired statistics for many pools at once: the mean and median change, and round trips lost."""

from typing import NamedTuple

import numpy as np
from scipy.special import betaincinv

from lastbyte import paired
from lastbyte.analysis.statistics.estimates import at_least
from lastbyte.analysis.statistics.percentiles import Distributions
from lastbyte.analysis.statistics.pools import Pools
from lastbyte.paired import RISK, Flags, Values

MOST_OF_A_ROUND_TRIP = 0.75


class Errors(NamedTuple):
    """Each pool's systematic errors, which more samples would not reduce."""

    lag_ms: Values
    lower_ms: Values
    higher_ms: Values
    """How much lower, and higher, the change could be at another pace."""
    moved: Values
    """The share of pairs that could change mode at another pace."""


@np.errstate(invalid="ignore", divide="ignore")
def means(times: Values, baseline: Values, pools: Pools, lossy: Flags, errors: Errors) -> Values:
    """Rows for the count of pairs, the baseline's mean, and the estimates in ms and in percent."""
    added = paired.mean_added(times, baseline, pools.weights, pools.heaviest_group(lossy))
    pace = np.array([0 * errors.lag_ms, -errors.lower_ms, errors.higher_ms])
    percent = 100 / added.baseline_ms
    return np.vstack(
        [
            added.pairs,
            added.baseline_ms,
            at_least(added.ms + pace, errors.lag_ms),
            at_least(added.pct + pace * percent, errors.lag_ms * percent),
        ]
    )


def medians(added: Values, pools: Pools, errors: Errors) -> Values:
    """Returns the median added time, with its interval widened for lag.

    If about half the pairs or more could change mode, it also widens by the gap between the modes.
    """
    gap = (errors.lower_ms + errors.higher_ms) / np.maximum(errors.moved, 1e-9)
    reach = np.where(errors.moved > _SHARE_THAT_MOVES_A_MEDIAN, gap, 0)
    return at_least(Distributions(added, pools).percentile(50), errors.lag_ms + reach)


_SHARE_THAT_MOVES_A_MEDIAN = 0.45


def lost_round_trips(added: Values, rtt_ms: Values, pools: Pools, errors: Errors) -> Values:
    """The percentage of pairs that are slower by most of a round trip (Clopper and Pearson)."""
    sizes = pools.effective_sizes(added)
    lost = (added >= MOST_OF_A_ROUND_TRIP * rtt_ms) & (rtt_ms > 0)
    share = np.minimum(pools.mean(lost, added), 1)
    hits, misses = share * sizes, (1 - share) * sizes
    low = np.where(hits > 0, betaincinv(hits, misses + 1, RISK / 2), 0) - errors.moved
    high = np.where(misses > 0, betaincinv(hits + 1, misses, 1 - RISK / 2), 1) + errors.moved
    return np.where(sizes > 0, 100 * np.clip([share, low, high], 0, 1), np.nan)
