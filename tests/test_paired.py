"""The interval of the mean added time, on simulated pairs whose truth is known."""

import math

import numpy as np
import pytest

from lastbyte import paired

TRIALS = 400


def pairs(random, shape, slower, faster, added=35):
    """A constant difference, but for a second that only one of the two loses."""
    baseline = 200 + random.normal(0, 0.2, shape) + 1000 * (random.random(shape) < 0.01)
    times = baseline + added + random.normal(0, 0.2, shape)
    times += 1000 * (random.random(shape) < slower)
    baseline += 1000 * (random.random(shape) < faster)
    truth = added + 1000 * (slower - faster)
    return times, baseline, truth, 100 * truth / (210 + 1000 * faster)


def mean_added(times, baseline, lossy=True):
    return paired.mean_added(times[:, None], baseline[:, None], np.ones(1), np.array([lossy]))


def coverage(interval, truth):
    _, low, high = interval
    return np.mean((low <= truth) & (truth <= high))


@pytest.mark.parametrize("count", [30, 100, 300, 1000, 5000])
@pytest.mark.parametrize(
    ("slower", "faster"), [(0.001, 0), (0.01, 0), (0, 0.01), (0.02, 0.005), (0.1, 0.03)]
)
def test_rare_seconds_of_either_sign_are_covered(count, slower, faster):
    times, baseline, ms, pct = pairs(np.random.default_rng(1), (TRIALS, count), slower, faster)
    added = mean_added(times, baseline)
    assert min(coverage(added.ms, ms), coverage(added.pct, pct)) >= 0.93


@pytest.mark.parametrize("count", [30, 300, 3000])
@pytest.mark.parametrize("loss", [0.03, 0.1, 0.2])
def test_timeouts_that_double_are_covered(count, loss):
    losses_in_a_row = np.random.default_rng(6).geometric(1 - loss, (TRIALS, count)) - 1
    baseline = np.full(losses_in_a_row.shape, 200.0)
    added = mean_added(baseline + 1000 * (2.0**losses_in_a_row - 1), baseline)
    assert coverage(added.ms, 1000 * loss / (1 - 2 * loss)) >= 0.9


def test_a_t_interval_would_not_cover_them():
    times, baseline, truth, _ = pairs(np.random.default_rng(1), (TRIALS, 100), 0.01, 0)
    mean, arm = (times - baseline).mean(1), 1.98 * (times - baseline).std(1, ddof=1) / 10
    assert coverage((mean, mean - arm, mean + arm), truth) < 0.75


@pytest.mark.parametrize(("slower", "faster"), [(0.002, 0), (0.01, 0), (0.02, 0.01)])
@pytest.mark.parametrize("precision", [5, 10])
def test_stopping_at_a_precision_keeps_the_coverage(slower, faster, precision):
    times, baseline, truth, _ = pairs(np.random.default_rng(2), (150, 2000), slower, faster)
    covered = []
    for own, other in zip(times, baseline, strict=True):
        for count in np.geomspace(40, 2000, 30).astype(int):
            if paired.error_pct(own[:count], other, timeout_ms=9e3, lossy=True) <= precision:
                break
        covered.append(coverage(mean_added(own[None, :count], other[None, :count]).ms, truth))
    assert np.mean(covered) >= 0.9


@pytest.mark.parametrize("count", [6, 30, 1000])
@pytest.mark.parametrize("outliers", [0, 0.01, 0.2])
def test_identical_configs_differ_no_more_often_than_chance(count, outliers):
    times, baseline, *_ = pairs(np.random.default_rng(3), (2000, count), outliers, outliers, 0)
    assert coverage(mean_added(times, baseline, lossy=outliers > 0).ms, 0) >= 0.95


def test_the_percentage_allows_for_an_uncertain_baseline():
    baseline = np.random.default_rng(4).lognormal(5, 1, (TRIALS, 500))
    added = mean_added(baseline + 100, baseline, lossy=False)
    assert coverage(added.pct, 100 * 100 / math.exp(5.5)) >= 0.93


def test_many_pairs_give_about_the_t_interval():
    baseline = np.full((1, 5000), 100.0)
    mean, _, high = mean_added(np.random.default_rng(5).normal(baseline, 10), baseline, False).ms
    assert high - mean == pytest.approx(1.96 * 10 / math.sqrt(5000), rel=0.06)


def test_a_loss_free_comparison_stops_after_dozens_and_a_lossy_one_waits_for_a_loss():
    def error(count, **link):
        return paired.error_pct([105.0] * count, [70.0] * 1000, timeout_ms=9e3, **link)

    assert error(39, lossy=False) == error(199, lossy=False, drawn=True) == math.inf
    assert error(40, lossy=False) == pytest.approx(0, abs=1e-6)
    assert error(1000, lossy=True) == pytest.approx(100 * 3.69 / 70, rel=0.02)


def test_a_failure_counts_as_the_timeout():
    def error(last):
        return paired.error_pct([100] * 99 + [last], [100] * 100, timeout_ms=9e3, lossy=False)

    assert error(None) == error(math.nan) == error(9e3) > 100
