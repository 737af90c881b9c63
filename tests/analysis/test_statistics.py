"""The intervals, against known ranks and on simulated data whose truth is known."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lastbyte.analysis.statistics import percentiles
from lastbyte.analysis.statistics.percentiles import Distribution, Estimate

TRIALS = 600
LEAST_COVERAGE = 0.92


def of(values):
    return Distribution.of([(np.array(values, dtype=float), 1)])


def skewed(uniform):
    return 100 + 30 * (1 - uniform) ** -0.7


def many_moded(uniform):
    """Narrow modes a round trip or a timeout apart. Two of their edges are at p50 and p90."""
    modes = np.array([70, 105, 270, 1070])
    return modes[np.searchsorted([0.5, 0.72, 0.9], uniform)] + uniform


def timing_out(uniform):
    return np.where(uniform > 0.92, math.inf, many_moded(uniform * 1.05))


QUANTILE_FUNCTIONS = [skewed, many_moded, timing_out]


def coverage(estimates, truth):
    return np.mean([estimate.low <= truth <= estimate.high for estimate in estimates])


def test_the_median_of_100_lies_between_the_40th_and_the_61st():
    assert of(range(100, 0, -1)).percentile(50) == (50, 40, 61)


@pytest.mark.parametrize(("percentile", "needed"), [(50, 6), (10, 36), (90, 36), (99, 368)])
def test_a_percentile_is_supported_from_the_stated_count_on(percentile, needed):
    assert percentiles.samples_to_support(percentile) == needed
    assert of(range(needed)).percentile(percentile).supported
    assert not of(range(needed - 1)).percentile(percentile).supported


def test_failures_rank_above_every_time():
    distribution = of([math.inf] * 20 + list(range(1, 81)))
    assert distribution.failed == 20
    assert distribution.percentile(50).value == 50
    assert distribution.percentile(75) == (75, 66, math.inf)
    assert distribution.percentile(90) == (math.inf,) * 3


@pytest.mark.parametrize("quantile", QUANTILE_FUNCTIONS)
@pytest.mark.parametrize("size", [50, 1000])
@pytest.mark.parametrize("percentile", [50, 75, 90])
def test_intervals_cover_the_truth(quantile, size, percentile):
    random = np.random.default_rng(1)
    truth = float(quantile(np.float64(percentile / 100)))
    pairs = [
        [of(scale * quantile(random.random(size))).percentile(percentile) for scale in (1.2, 1)]
        for _ in range(TRIALS)
    ]
    assert coverage([second for _, second in pairs], truth) >= LEAST_COVERAGE
    for combine, true_change in [
        (percentiles.increase_pct, 20),
        (percentiles.difference, truth / 5),
    ]:
        changes = [change for pair in pairs if (change := combine(*pair)).known]
        assert len(changes) > TRIALS / 2
        assert coverage(changes, true_change) >= LEAST_COVERAGE


def test_intervals_are_not_needlessly_wide():
    random = np.random.default_rng(2)
    changes = [
        percentiles.increase_pct(*(of(skewed(random.random(1000))).percentile(50) for _ in "ab"))
        for _ in range(TRIALS)
    ]
    assert coverage(changes, 0) < 0.985


@pytest.mark.parametrize("percentile", [50, 90])
def test_pooled_intervals_cover_the_truth(percentile):
    parts = [(skewed, 300, 6), (many_moded, 100, 3), (timing_out, 500, 1)]
    fine = (np.arange(100_000) + 0.5) / 100_000
    population = np.concatenate([quantile(fine).repeat(weight) for quantile, _, weight in parts])
    truth = np.quantile(population, percentile / 100, method="inverted_cdf")
    random = np.random.default_rng(3)
    pools = [
        Distribution.of([(quantile(random.random(n)), weight) for quantile, n, weight in parts])
        for _ in range(TRIALS)
    ]
    assert coverage([pool.percentile(percentile) for pool in pools], truth) >= LEAST_COVERAGE


def test_a_part_counts_by_its_weight_and_not_by_its_samples():
    pool = Distribution.of([(np.full(1000, 1.0), 40), (np.full(10, 2.0), 60)])
    assert [pool.percentile(percentile).value for percentile in (40, 41)] == [1, 2]


times = st.lists(st.floats(1, 1e5), min_size=3, max_size=3).map(sorted)
estimates = times.map(lambda three: Estimate(three[1], three[0], three[2]))


@given(estimates, estimates)
def test_percent_and_milliseconds_agree_on_significance(first, second):
    percent, milliseconds = (
        combine(first, second) for combine in (percentiles.increase_pct, percentiles.difference)
    )
    assert percent.low - 1e-6 <= percent.value <= percent.high + 1e-6
    if min(abs(milliseconds.low), abs(milliseconds.high)) > 1e-6:
        assert percent.significant == milliseconds.significant


def test_comparisons_with_failures():
    steady, failed = Estimate(100, 99, 101), Estimate(math.inf, math.inf, math.inf)
    assert percentiles.increase_pct(failed, steady).significant
    assert not percentiles.increase_pct(steady, failed).known
    assert percentiles.increase_pct(steady, Estimate(50, 49, math.inf)).low == -100
    assert not percentiles.increase_pct(failed, Estimate(50, 49, math.inf)).significant


def test_the_advised_samples_settle_a_difference():
    random = np.random.default_rng(4)

    def change(size):
        medians = (of(random.normal(mean, 10, size)).percentile(50) for mean in (101, 100))
        return percentiles.increase_pct(*medians)

    arm = np.median([(one := change(200)).value - one.low for _ in range(50)])
    needed = int(percentiles.samples_to_settle(Estimate(1, 1 - arm, 1 + arm), 200))
    assert 0.6 < np.mean([change(needed).significant for _ in range(200)]) < 0.97


def test_cells_that_met_the_same_luck_do_not_narrow_a_pools_interval():
    times = np.random.default_rng(1).lognormal(size=500)
    alone = Distribution.of([(times, 1)])
    assert Distribution.of([(times, 1)] * 4).effective_size == 2000
    assert Distribution.of([(times, 1)] * 4, ["same"] * 4).percentile(90) == alone.percentile(90)
