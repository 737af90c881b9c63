"""Results of about one shape, whose samples fit one array: [result, cell, sample number]."""

from collections.abc import Sequence

import numpy as np

from lastbyte.analysis.columns import TIMES, Columns
from lastbyte.analysis.results import Result
from lastbyte.analysis.statistics import changes, modes
from lastbyte.analysis.statistics.percentiles import Distributions, Ranked
from lastbyte.analysis.statistics.pools import Indices, Pools
from lastbyte.paired import Values


def shape_of(result: Result) -> tuple[int, int]:
    """Counts within a factor of two share a batch, so little of an array is padding."""
    return len(result.parts), max(len(part.rows) for part in result.parts).bit_length()


class Batch:
    def __init__(self, results: Sequence[Result], samples: Columns) -> None:
        self.samples = samples
        self.places = np.array([result.place for result in results])
        width = max(1, *(len(part.rows) for result in results for part in result.parts))
        self.rows = _rows(results, width)
        self.baseline_rows = _rows([result.baseline or result for result in results], width)
        weights = np.array([[part.weight for part in result.parts] for result in results])
        groups = np.array([_groups(result) for result in results])
        self.pools = Pools(weights / weights.sum(-1, keepdims=True), groups)
        self._steady = np.array([[part.steady for part in result.parts] for result in results])
        self._distributions: dict[str, Distributions] = {}
        self._lags: dict[str, tuple[Values, Ranked]] = {}

    def column(self, name: str) -> Values:
        return self.samples.column(name)[self.rows]

    def distributions(self, metric: str) -> Distributions:
        """Only the latest metric is kept, since each takes several times its samples' memory."""
        if metric not in self._distributions:
            self._distributions, self._lags = {}, {}
            values = self.samples.metric(metric)[self.rows]
            rtt_ms = np.where(self._steady, self.column("rtt_ms")[..., 0], np.nan)
            paces = modes.at_other_paces(values, rtt_ms) if metric in TIMES else None
            self._distributions[metric] = Distributions(values, self.pools, paces)
        return self._distributions[metric]

    def counts(self, metric: str) -> Values:
        own = self.distributions(metric)
        present, failed = ~np.isnan(own.samples), np.isinf(own.samples)
        return np.array([present.sum((1, 2)), failed.sum((1, 2)), own.sizes])

    def means(self, column: str) -> Values:
        values = self.column(column) + 0 * self.column("ttlb_ms")
        return np.where(self.pools.effective_sizes(values), self.pools.mean(values, values), np.nan)

    @np.errstate(invalid="ignore")
    def lags(self, metric: str, percentile: float) -> Values:
        """Returns the median lag, or how far the lags moved this percentile if that is more."""
        own, share = self.distributions(metric), percentile / 100
        if metric not in self._lags:
            lags = self.samples.lag(metric)[self.rows]
            median = Ranked(lags, self.pools).quantile(0.5)
            self._lags[metric] = median, Ranked(own.samples - lags, self.pools)
        median, without_lag = self._lags[metric]
        return np.fmax(median, own.ranked.quantile(share) - without_lag.quantile(share))

    def share_over_both(self, metric: str, own: Values, baseline: Values) -> Values:
        """The share of pairs in which each sample is over the limit that is given for its side."""
        times = self.distributions(metric).samples
        other = self.samples.metric(metric)[self.baseline_rows]
        over = (times > own[self.places, None, None]) & (other > baseline[self.places, None, None])
        return self.pools.mean(over, times)

    def errors(self, metric: str) -> Values:
        """Returns the mean lag, and how far another pace could move the mean time."""
        lags = self.samples.lag(metric)[self.rows]
        return np.vstack([self.pools.mean(lags, lags), self.distributions(metric).mean_shifts()])

    def changes(self, metric: str, errors: Values) -> Values:
        """Returns a row for each number of a `Change`, in the order of its fields."""
        values, pools = self.samples.metric(metric), self.pools
        bounded = np.where(np.isinf(values), self.samples.timeout_ms, values)
        times, baseline = bounded[self.rows], bounded[self.baseline_rows]
        added, rtt_ms = times - baseline, self.column("rtt_ms")
        own = changes.Errors(*errors[:, self.places])
        loss = self.samples.column("loss_pct") * (metric in TIMES) > 0
        lossy = np.asarray((loss[self.rows] | loss[self.baseline_rows]).any(-1))
        # CPU time is of completed connections, so its rows show how many did not complete.
        reached = self.samples.metric(metric if metric in TIMES else "ttlb")
        both = reached[self.rows], reached[self.baseline_rows]
        return np.vstack(
            [
                changes.means(times, baseline, pools, lossy, own),
                changes.medians(added, pools, own),
                changes.lost_round_trips(added, rtt_ms, pools, own),
                changes.lost_round_trips(-added, rtt_ms, pools, own),
                *(100 * pools.mean(np.isinf(one), both[0] + both[1]) for one in both),
            ]
        )


def _rows(results: Sequence[Result], width: int) -> Indices:
    rows = np.full((len(results), len(results[0].parts), width), -1)
    for of_result, result in zip(rows, results, strict=True):
        for of_part, part in zip(of_result, result.parts, strict=True):
            of_part[: len(part.rows)] = part.rows[:width]
    return rows


def _groups(result: Result) -> list[int]:
    numbers: dict[object, int] = {}
    return [numbers.setdefault(part.seed_group, len(numbers)) for part in result.parts]
