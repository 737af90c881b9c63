"""Computes each statistic once, for all the results together. The last axis is the result."""

from collections.abc import Callable, Sequence
from functools import cache

import numpy as np

from lastbyte.analysis.batch import Batch, shape_of
from lastbyte.analysis.columns import Columns
from lastbyte.analysis.results import Result, grouped
from lastbyte.analysis.statistics import estimates, percentiles
from lastbyte.paired import Values

_MEAN_BOUNDS = [3, 4, 6, 7, 9, 10]


class Estimator:
    def __init__(self, results: Sequence[Result], samples: Columns) -> None:
        """Attaches itself to the results, among which their baselines must be."""
        self.samples = samples
        for place, result in enumerate(results):
            result.estimator, result.place = self, place
        self.baselines = np.array([r.baseline.place if r.baseline else -1 for r in results])
        self.compared = np.array([result.compared for result in results])
        self._batches = [Batch(alike, samples) for alike in grouped(results, shape_of).values()]
        self._order = np.concatenate([batch.places for batch in self._batches]).argsort()
        self._users_server = np.array([bool(result.columns.get("server")) for result in results])
        self.counts, self.means = cache(self._counts), cache(self._means)
        self.lags, self.errors = cache(self._lags), cache(self._errors)
        self.values, self.percentiles = cache(self._values), cache(self._percentiles)
        self.changes, self.samples_needed = cache(self._changes), cache(self._samples_needed)

    def _gather(self, compute: Callable[[Batch], Values]) -> Values:
        return np.concatenate([compute(batch) for batch in self._batches], -1)[..., self._order]

    def _of_baselines(self, values: Values) -> Values:
        return np.where(self.baselines < 0, np.nan, values[..., self.baselines])

    def _counts(self, metric: str) -> Values:
        return self._gather(lambda batch: batch.counts(metric))

    def _means(self, column: str) -> Values:
        return self._gather(lambda batch: batch.means(column))

    def _lags(self, metric: str, percentile: float) -> Values:
        return self._gather(lambda batch: batch.lags(metric, percentile))

    def _errors(self, metric: str) -> Values:
        return self._gather(lambda batch: batch.errors(metric))

    def _values(self, metric: str, percentile: float) -> Values:
        values = self._gather(lambda batch: batch.distributions(metric).percentile(percentile))
        if metric == "server_cpu":  # For the user's server it is an average, which has no spread.
            values[1:, self._users_server] = np.nan
        return values

    def _percentiles(self, metric: str, percentile: float) -> dict[str, Values]:
        own, lags = self.values(metric, percentile), self.lags(metric, percentile)
        baseline, correlation = self._of_baselines(own), self._correlation(metric, percentile)
        ms, pct = estimates.increases(own, baseline, lags + self._of_baselines(lags), correlation)
        itself = ~self.compared & np.isfinite(baseline[0])
        ms[:, itself] = pct[:, itself] = 0
        return {"value_ms": own, "increase_ms": ms, "increase_pct": pct}

    def _correlation(self, metric: str, percentile: float) -> Values:
        """Pairs do not share their mode, so a result with two modes gets no narrower interval."""
        own, sizes = self.values(metric, percentile)[0], self.counts(metric)[2]
        baseline, moved = self._of_baselines(own), self.errors(metric)[3]
        over = self._gather(lambda batch: batch.share_over_both(metric, own, baseline))
        found = percentiles.correlation(over, percentile, sizes, self._of_baselines(sizes))
        return np.where(moved + self._of_baselines(moved) > 0, 0, found)

    def _samples_needed(self, metric: str, percentile: float) -> Values:
        measures, sizes = self.percentiles(metric, percentile), self.counts(metric)[2]
        change, lags = measures["increase_ms"], self.lags(metric, percentile)
        uncertain = self.compared & estimates.are_supported(change)
        uncertain &= ~estimates.are_significant(change)
        # More samples reduce neither the lag nor the doubt about a mode.
        moved = self.errors(metric)[3]
        uncertain &= abs(change[0]) > lags + self._of_baselines(lags)
        uncertain &= moved + self._of_baselines(moved) == 0
        needed = np.where(uncertain, estimates.samples_for_significance(change, sizes), np.nan)
        enough = percentiles.samples_to_support(percentile)
        return np.where((sizes > 0) & (sizes < enough), enough, needed)

    def _changes(self, metric: str) -> Values:
        own = self.errors(metric)
        # The change is lower where the baseline is higher.
        errors = np.where(self.compared, own + self._of_baselines(own)[[0, 2, 1, 3]], 0)
        changes = self._gather(lambda batch: batch.changes(metric, errors))
        changes[2:, ~self.compared] = 0
        changes[1:, self.baselines < 0] = np.nan
        if metric == "server_cpu":
            averaged = self._users_server | self._users_server[self.baselines]
            changes[np.ix_(_MEAN_BOUNDS, averaged)] = np.nan
        return changes

    def curve(self, metric: str, place: int) -> tuple[Values, Values]:
        batch = next(batch for batch in self._batches if place in batch.places)
        ranked, row = batch.distributions(metric).ranked, batch.places.searchsorted(place)
        reached = np.isfinite(ranked.values[row])
        return ranked.values[row, reached], ranked.shares[row, reached]
