"""The round trips that a result loses or saves, and the main reason for its change."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from lastbyte.analysis.findings.causes import Cause, Pairs
from lastbyte.analysis.results import Result, grouped
from lastbyte.analysis.run import Run

_GOOD_PART = 0.25


class Effect(NamedTuple):
    """What one cause does to the pairs that it slows down, or to those that it speeds up."""

    cause: Cause
    in_handshake: bool
    share: float
    mean_ms: float
    """The mean over all pairs, counting 0 for those that it does not affect."""
    trips: float
    """The mean change in the affected pairs, in round trips. Negative means faster."""

    @property
    def is_wait(self) -> bool:
        return self.cause not in (Cause.BYTES, Cause.COMPUTATION)


class Explanations:
    def __init__(self, run: Run) -> None:
        found = dict(Pairs(run).effects_ms())
        self._keys, self._ms = list(found), np.nan_to_num(list(found.values()))
        self._rtt_ms = np.maximum(run.columns.column("rtt_ms"), 1e-3)
        self._known: dict[Result, list[Effect]] = {}

    def effects(self, result: Result) -> list[Effect]:
        """Returns the result's effects, the largest first."""
        if result not in self._known:
            self._known[result] = sorted(self._effects(result), key=lambda e: -abs(e.mean_ms))
        return self._known[result]

    def _effects(self, result: Result) -> Iterator[Effect]:
        rows, shares = result.rows, result.shares
        for sign in (1, -1):
            ms = np.maximum(sign * self._ms[:, rows], 0)
            sums = (ms > 0) @ shares, sign * ms @ shares, sign * ms / self._rtt_ms[rows] @ shares
            for key, share, mean_ms, trips in zip(self._keys, *sums, strict=True):
                if share:
                    yield Effect(*key, share, mean_ms, trips / share)

    def waits(self, result: Result, least_share: float = 0.5) -> list[Effect]:
        return [e for e in self.effects(result) if e.is_wait and e.share >= least_share]

    def reason(self, result: Result, change_ms: float, metric: str = "ttlb") -> Effect | None:
        """Returns a change's largest cause, or None if its share is under `_GOOD_PART`."""
        effects = [e for e in self.effects(result) if e.in_handshake or metric != "handshake"]
        # Lost packets slow some pairs and speed up others, so a cause counts by its net effect.
        by_cause = grouped(effects, lambda effect: effect.cause)
        net = {cause: sum(e.mean_ms for e in own) / change_ms for cause, own in by_cause.items()}
        main = max(net, key=net.__getitem__, default=None)
        if main is None or net[main] < _GOOD_PART:
            return None
        return next(effect for effect in by_cause[main] if effect.mean_ms * change_ms > 0)
