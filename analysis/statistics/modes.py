"""Bounds how many samples could change cluster if the testbed ran at another pace.

Even without loss or jitter, times can form two clusters, called modes. A few microseconds of
timing decide which mode a connection is in, so the load on the testbed changes the modes' sizes.
"""

import numpy as np

from lastbyte.analysis.statistics.pools import Indices
from lastbyte.paired import Flags, Values

# Observed on changing the pace: the slower mode grew from 0% of samples to 3% (_ADDED_SHARE),
# and from 11% to 77% (_ODDS_FACTOR). The two constants cover those changes.
_ADDED_SHARE = 0.03
_ODDS_FACTOR = 40
_SMALLEST_GAP_MS = 1
_SMALLEST_GAP_SHARE = 0.02


def gaps(ordered: Values, rtt_ms: Values) -> Flags:
    """Marks each sorted time that starts a new mode. Failures are not a mode.

    Pass NaN as the RTT of a cell in which no modes should be looked for.
    """
    times = np.where(np.isinf(ordered), np.nan, ordered)
    early, late = (_at(times, _ranks(times, share)) for share in (0.05, 0.95))
    least = np.maximum(_smallest_gap(times, rtt_ms[..., None]), (late - early) / 4)
    return np.asarray(np.diff(times, prepend=np.nan) >= least)


def is_a_gap(earlier_ms: float, later_ms: float, rtt_ms: float) -> bool:
    return bool(_smallest_gap(later_ms, rtt_ms) <= later_ms - earlier_ms < np.inf)


def _smallest_gap(times: Values | float, rtt_ms: Values | float) -> Values:
    wide = np.minimum(rtt_ms / 2, _SMALLEST_GAP_SHARE * times)
    return np.asarray(np.maximum(wide, _SMALLEST_GAP_MS))


def at_other_paces(times: Values, rtt_ms: Values) -> tuple[Values, Values] | None:
    """Returns the sorted times as the most and the least favourable pace could make them.

    Returns None if no cell has more than one mode.
    """
    ordered = np.sort(times)
    modes = gaps(ordered, rtt_ms).cumsum(-1)
    if not modes.any():
        return None
    counts = np.maximum((~np.isnan(ordered)).sum(-1, keepdims=True), 1)
    shares = np.minimum((np.arange(ordered.shape[-1]) + 0.5) / counts, 1)

    def moved(to: Values) -> Values:
        ranks = np.minimum(_ranks(ordered, to), np.isfinite(ordered).sum(-1, keepdims=True) - 1)
        changes_mode = np.isfinite(ordered) & (_at(modes, ranks) != modes)
        return np.where(changes_mode, _at(ordered, ranks), ordered)

    return moved(1 - _highest(1 - shares)), moved(_highest(shares))


def _highest(shares: Values) -> Values:
    raised = np.minimum(shares + _ADDED_SHARE, 1)
    return np.asarray(_ODDS_FACTOR * raised / (1 + (_ODDS_FACTOR - 1) * raised))


def _ranks(ordered: Values, shares: Values | float) -> Indices:
    counts = (~np.isnan(ordered)).sum(-1, keepdims=True)
    return np.asarray(np.minimum(shares * counts, counts - 1), dtype=int)


def _at(values: Values | Indices, ranks: Indices) -> Values:
    return np.asarray(np.take_along_axis(values, ranks, -1), dtype=float)
