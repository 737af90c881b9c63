"""A value with its 95% interval, and the difference and the ratio of two.

A failure is an infinite time. NaN stands for what the samples cannot tell. Many estimates at once
are one array, whose first axis holds the value, the low end and the high end.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from lastbyte.paired import RISK, Flags, Values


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

    @property
    def certain(self) -> bool:
        """Whether the interval would still exclude 0 if it were twice as wide.

        Among many results, some are significant by chance, so the verdict uses this stricter test.
        """
        return self.significant and (
            2 * self.low > self.value > 0 or 2 * self.high < self.value < 0
        )


def are_supported(estimates: Values) -> Flags:
    return np.asarray(~np.isnan(estimates[1:]).any(0))


def are_significant(estimates: Values) -> Flags:
    return np.asarray(are_supported(estimates) & ((estimates[1] > 0) | (estimates[2] < 0)))


@np.errstate(invalid="ignore")
def differences(first: Values, second: Values, correlation: Values | float = 0) -> Values:
    """`first - second`, by the method of variance estimates recovery (MOVER)."""
    value = first[0] - second[0]
    low = value - _joined(first[0] - first[1], second[2] - second[0], correlation)
    high = value + _joined(first[2] - first[0], second[0] - second[1], correlation)
    failed = np.isinf(first[0])
    low = np.where(failed, np.fmax(first[1] - second[2], -np.inf), low)
    bounds = value, low, np.where(failed, np.inf, high)
    return _kept(bounds, np.isfinite(second[0]), are_supported(first) & are_supported(second))


def _joined(arm: Values, other: Values, correlation: Values | float) -> Values:
    square = (arm - other) ** 2 + 2 * (1 - correlation) * arm * other
    return np.where(np.isinf(arm + other), np.inf, np.sqrt(square))


@np.errstate(invalid="ignore", divide="ignore")
def ratios(first: Values, second: Values, correlation: Values | float = 0) -> Values:
    """`first / second`, by MOVER. The interval has 1 in it exactly if the difference's has 0."""
    failed = np.isinf(first[0])
    low = np.where(
        failed, np.fmax(first[1] / second[2], 0), _lowest_ratio(first, second, correlation)
    )
    high = np.where(failed, np.inf, 1 / _lowest_ratio(second, first, correlation))
    bounded = are_supported(first) & are_supported(second) & (first[1] > 0) & (second[1] > 0)
    known = np.isfinite(second[0]) & (second[0] != 0)
    return _kept((first[0] / second[0], low, high), known, bounded)


def _lowest_ratio(top: Values, bottom: Values, correlation: Values | float) -> Values:
    """The ratio r at which the interval of `top - r * bottom` just reaches 0."""
    fall, rise = 1 - top[1] / top[0], bottom[2] / bottom[0] - 1
    square = _joined(fall, rise, correlation) ** 2 - (1 - correlation**2) * (fall * rise) ** 2
    factor = (1 - fall**2) / (1 - correlation * fall * rise + np.sqrt(np.maximum(square, 0)))
    return np.where(np.isinf(rise), 0, factor * top[0] / bottom[0])


def _kept(bounds: tuple[Values, Values, Values], known: Flags, bounded: Flags) -> Values:
    return np.where([known, known & bounded, known & bounded], bounds, np.nan)


@np.errstate(invalid="ignore")
def at_least(estimates: Values, error: Values) -> Values:
    """Widens intervals for a systematic error, such as lag, that more samples would not reduce.

    Each bound ends at least `error` from the value. A bound within `error` of 0 extends to 0.
    """
    value, low, high = estimates
    error = np.where(np.isfinite(error), error, 0)
    low = np.where((low > 0) & (low <= error), 0, low)
    high = np.where((high < 0) & (high >= -error), 0, high)
    return np.array([value, np.minimum(low, value - error), np.maximum(high, value + error)])


@np.errstate(invalid="ignore", divide="ignore")
def increases(
    first: Values, second: Values, lag_ms: Values, correlation: Values | float = 0
) -> tuple[Values, Values]:
    """Returns the increase of `first` over `second`, in milliseconds and in percent.

    An increase smaller than `lag_ms`, the sum of their lags, is never significant.
    """
    correlation = correlation * _smoothness(first) * _smoothness(second)
    percent = 100 * (ratios(first, second, correlation) - 1)
    milliseconds = differences(first, second, correlation)
    return at_least(milliseconds, lag_ms), at_least(percent, 100 * lag_ms / second[0])


def _smoothness(estimates: Values) -> Values:
    """Returns a factor from 0 to 1 for the correlation, which is lower for a lopsided interval.

    Such an interval spans a gap in the times, which only one of two percentiles may cross.
    """
    shorter, longer = np.sort([estimates[0] - estimates[1], estimates[2] - estimates[0]], axis=0)
    return np.asarray(np.nan_to_num(np.minimum(2 * shorter / longer, 1)))


def difference(first: Estimate, second: Estimate) -> Estimate:
    return Estimate(*differences(np.array(first), np.array(second)).tolist())


def ratio(first: Estimate, second: Estimate) -> Estimate:
    return Estimate(*ratios(np.array(first), np.array(second)).tolist())


def corrected(estimate: Estimate, comparisons: int) -> Estimate:
    """Widens an interval so that all the comparisons together have 95% confidence (Bonferroni)."""
    if math.isinf(estimate.value):
        return estimate
    factor = float(ndtri(RISK / 2 / comparisons) / ndtri(RISK / 2))
    value, low, high = estimate
    # The lower bound is widened on a log scale, so that the time stays above zero.
    return Estimate(value, value * (low / value) ** factor, value + (high - value) * factor)


@np.errstate(invalid="ignore", divide="ignore")
def samples_for_significance(changes: Values, samples: Values) -> Values:
    """Returns roughly how many samples would make a change of this size significant (80% power)."""
    value, low, high = changes
    needed = 2 * samples * (np.where(value > 0, value - low, high - value) / value) ** 2
    digit = 10 ** np.floor(np.log10(needed))
    return np.asarray(np.round(needed / digit) * digit)
