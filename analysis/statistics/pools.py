"""Weights for the samples of cells that are pooled. A single cell is a pool of one.

Samples are indexed by [pool, cell, sample number], with NaN where there is none.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from lastbyte.paired import Flags, Values

Indices = NDArray[np.int_]


class Pools(NamedTuple):
    """Both fields are indexed by [pool, cell]."""

    weights: Values
    """The weights of one pool add up to 1."""
    groups: Indices
    """Each cell's seed group, numbered from 0 in its pool. Cells of a group share their seeds."""

    def shares(self, samples: Values) -> Values:
        """Returns each sample's weight: its cell's weight divided by its cell's sample count."""
        present = ~np.isnan(samples)
        counts = np.maximum(present.sum(-1, keepdims=True), 1)
        return np.asarray(present * (self.weights[..., None] / counts))

    def mean(self, values: Values | Flags, among: Values) -> Values:
        """Returns each pool's weighted mean of the values where `among` is not NaN."""
        return np.asarray((np.where(np.isnan(among), 0, values) * self.shares(among)).sum((1, 2)))

    @np.errstate(divide="ignore")
    def effective_sizes(self, samples: Values) -> Indices:
        """Unequal weights and shared seeds make a pool worth fewer samples (Kish's formula).

        The size is 0 where a cell has no samples.
        """
        spreads = self._by_group(self.weights / np.sqrt((~np.isnan(samples)).sum(-1)))
        return np.asarray(np.round(1 / (spreads**2).sum(-1)), dtype=int)

    def heaviest_group(self, among: Flags) -> Flags:
        heaviest = self._by_group(self.weights * among).argmax(-1, keepdims=True)
        return np.asarray(among & (self.groups == heaviest))

    def _by_group(self, values: Values) -> Values:
        totals = np.zeros(values.shape)
        np.add.at(totals, (np.arange(len(values))[:, None], self.groups), values)
        return totals
