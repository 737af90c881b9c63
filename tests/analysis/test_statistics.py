"""The intervals, against known ranks and on simulated data whose truth is known."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lastbyte.analysis.statistics import estimates, percentiles
from lastbyte.analysis.statistics.estimates import Estimate
from lastbyte.analysis.statistics.percentiles import Distributions, of
from lastbyte.analysis.statistics.pools import Pools

TRIALS = 600
LEAST_COVERAGE = 0.92


def pooled(cells, weights=(1,), groups=None):
    """Each cell has a row of samples for each trial."""
    samples = np.full((len(cells[0]), len(cells), max(cell.shape[1] for cell in cells)), math.nan)
    for place, cell in enumerate(cells):
        samples[:, place, : cell.shape[1]] = cell
    rows = np.ones((len(samples), 1), dtype=int)
    shares = rows * weights / sum(weights)
    return Distributions(samples, Pools(shares, rows * (groups or range(len(cells)))))


def increase_pct(first, second):
    return Estimate(*estimates.increases(np.array(first), np.array(second), np.array(0))[1])


def skewed(uniform):
    return 100 + 30 * (1 - uniform) ** -0.7


def many_moded(uniform):
    """Narrow modes a round trip or a timeout apart. Two of their edges are at p50 and p90."""
    modes = np.array([70, 105, 270, 1070])
    return modes[np.searchsorted([0.5, 0.72, 0.9], uniform)] + uniform


def timing_out(uniform):
    return np.where(uniform > 0.92, math.inf, many_moded(uniform * 1.05))


QUANTILE_FUNCTIONS = [skewed, many_moded, timing_out]


def coverage(found, truth):
    _, low, high = found[:, ~np.isnan(found[0])]
    assert len(low) > TRIALS / 2
    return np.mean((low <= truth) & (truth <= high))


def test_the_median_of_100_lies_between_the_40th_and_the_61st():
    assert of(range(100, 0, -1), 50) == (50, 40, 61)


@pytest.mark.parametrize(("percentile", "needed"), [(50, 6), (10, 36), (90, 36), (99, 368)])
def test_a_percentile_is_supported_from_the_stated_count_on(percentile, needed):
    assert percentiles.samples_to_support(percentile) == needed
    assert of(range(needed), percentile).supported
    assert not of(range(needed - 1), percentile).supported


def test_failures_rank_above_every_time():
    times = [math.inf] * 20 + list(range(1, 81))
    assert of(times, 50).value == 50
    assert of(times, 75) == (75, 66, math.inf)
    assert of(times, 90) == (math.inf,) * 3


def paired_increases(quantile, size, percentile, apart):
    """The second of each pair is 20% slower, and a share of pairs meet different losses."""
    random = np.random.default_rng(1)
    draws, others, chance = random.random((3, TRIALS, size))
    times = 1.2 * quantile(np.where(chance < apart, others, draws)), quantile(draws)
    first, second = (pooled([one]).percentile(percentile) for one in times)
    over = ((times[0] > first[0, :, None]) & (times[1] > second[0, :, None])).mean(1)
    correlation = percentiles.correlation(over, percentile, size, size)
    return first, second, estimates.increases(first, second, np.zeros(TRIALS), correlation)


@pytest.mark.parametrize("quantile", QUANTILE_FUNCTIONS)
@pytest.mark.parametrize("size", [50, 1000])
@pytest.mark.parametrize("percentile", [50, 75, 90])
@pytest.mark.parametrize("apart", [0.02, 0.3, 1])
def test_intervals_cover_the_truth(quantile, size, percentile, apart):
    truth = float(quantile(np.float64(percentile / 100)))
    _, second, (ms, pct) = paired_increases(quantile, size, percentile, apart)
    assert (
        min(coverage(second, truth), coverage(ms, truth / 5), coverage(pct, 20)) >= LEAST_COVERAGE
    )


def test_intervals_are_not_needlessly_wide_and_pairs_narrow_them():
    apart, together = (paired_increases(skewed, 1000, 50, share)[2][1] for share in (1, 0.02))
    assert coverage(apart, 20) < 0.985
    assert np.mean(together[2] - together[1]) < 0.6 * np.mean(apart[2] - apart[1])


@pytest.mark.parametrize("percentile", [50, 90])
def test_pooled_intervals_cover_the_truth(percentile):
    parts = [(skewed, 300, 6), (many_moded, 100, 3), (timing_out, 500, 1)]
    fine = (np.arange(100_000) + 0.5) / 100_000
    population = np.concatenate([quantile(fine).repeat(weight) for quantile, _, weight in parts])
    truth = np.quantile(population, percentile / 100, method="inverted_cdf")
    random = np.random.default_rng(3)
    pools = pooled([quantile(random.random((TRIALS, n))) for quantile, n, _ in parts], (6, 3, 1))
    assert coverage(pools.percentile(percentile), truth) >= LEAST_COVERAGE


def test_a_cell_counts_by_its_weight_and_not_by_its_samples():
    pool = pooled([np.full((1, 1000), 1.0), np.full((1, 10), 2.0)], (40, 60))
    assert [pool.percentile(percentile)[0, 0] for percentile in (40, 41)] == [1, 2]


times = st.lists(st.floats(1, 1e5), min_size=3, max_size=3).map(sorted)
any_estimate = times.map(lambda three: Estimate(three[1], three[0], three[2]))


@given(any_estimate, any_estimate)
def test_percent_and_milliseconds_agree_on_significance(first, second):
    percent, milliseconds = (
        combine(first, second) for combine in (increase_pct, estimates.difference)
    )
    assert percent.low - 1e-6 <= percent.value <= percent.high + 1e-6
    if min(abs(milliseconds.low), abs(milliseconds.high)) > 1e-6:
        assert percent.significant == milliseconds.significant


def test_comparisons_with_failures():
    steady, failed = Estimate(100, 99, 101), Estimate(math.inf, math.inf, math.inf)
    assert increase_pct(failed, steady).significant
    assert not increase_pct(steady, failed).known
    assert increase_pct(steady, Estimate(50, 49, math.inf)).low == -100
    assert not increase_pct(failed, Estimate(50, 49, math.inf)).significant


def test_the_advised_samples_settle_a_difference():
    random = np.random.default_rng(4)

    def changes(size):
        times = (random.normal(mean, 10, (200, size)) for mean in (101, 100))
        return estimates.differences(*(pooled([one]).percentile(50) for one in times))

    value, low, _ = changes(200)
    arm = np.median(value - low)
    needed = int(estimates.samples_for_significance(np.array([1, 1 - arm, 1 + arm]), 200))
    assert 0.6 < estimates.are_significant(changes(needed)).mean() < 0.97


def test_cells_that_share_their_seeds_do_not_narrow_a_pools_interval():
    times = np.random.default_rng(1).lognormal(size=(1, 500))
    assert pooled([times] * 4, [1] * 4).sizes == [2000]
    shared = pooled([times] * 4, [1] * 4, [0] * 4)
    assert tuple(shared.percentile(90)[:, 0]) == of(times[0], 90)
