"""Ends each comparison once its mean added time is known well enough.

Samples are added in rounds. A comparison ends only when every sample that was started has finished,
since those still in flight are the slow ones.
"""

import math
from collections.abc import Iterator, Mapping, Sequence

from lastbyte import paired
from lastbyte.scenario import Scenario
from lastbyte.testbed.sweep.agenda import Agenda
from lastbyte.testbed.sweep.budget import Timing
from lastbyte.testbed.sweep.forecast import forecast
from lastbyte.testbed.sweep.plan import Settled
from lastbyte.testbed.sweep.work import CellWork, QueuedSample

LEAST_GROWTH, MOST_GROWTH = 1.2, 3
SLOW_VISIT_MS = 1500
NEARLY_DONE = 0.8
"""From this share of a round on, the next may start, so that the cores do not wait for the tail."""


class Comparisons:
    """The cells that are compared with one baseline."""

    def __init__(
        self, scenario: Scenario, baseline: CellWork, others: Sequence[CellWork], agenda: Agenda
    ) -> None:
        self._scenario, self._agenda = scenario, agenda
        self._baseline, self._open = baseline, list(others)

    def first_round(self) -> list[list[QueuedSample]]:
        works = [self._baseline, *self._open]
        fewest = paired.FEWEST_VISITS_TO_STOP if self._is_drawn else paired.FEWEST_TO_STOP
        begun = max(max(work.timings, default=0) + 1 for work in works)  # before a resume
        return self._raise({work: max(fewest, begun) for work in works})

    def review(self) -> Iterator[Settled]:
        """Call after any of its samples has finished."""
        targets = {work: self._target(work) for work in self._open}
        for work in [work for work, target in targets.items() if target is None]:
            self._open.remove(work)
            yield Settled(work.cell.number, work.target)
        if growing := {work: target for work, target in targets.items() if target}:
            self._agenda.add(self._raise(growing | {self._baseline: max(growing.values())}))
        elif not self._baseline.remaining:
            yield Settled(self._baseline.cell.number, self._baseline.target)

    @property
    def _is_drawn(self) -> bool:
        return bool(self._baseline.cell.drawn)

    def _target(self, work: CellWork) -> int | None:
        """How many samples it should have, or None if it has enough."""
        own, other = work.timings, self._baseline.timings
        if min(len(own), len(other)) < NEARLY_DONE * work.target:
            return work.target
        numbers = [number for number in own if number in other]
        is_complete = len(numbers) == work.target and not self._baseline.remaining
        error = self._error(work, numbers) * math.sqrt(len(numbers) / work.target)
        if is_complete and (error <= 1 or work.target == self._scenario.samples):
            return None
        if error <= 1 or (math.isinf(error) and not is_complete):
            return work.target
        return math.ceil(work.target * min(max(error**1.5, LEAST_GROWTH), MOST_GROWTH))

    def _error(self, work: CellWork, numbers: Sequence[int]) -> float:
        """As a multiple of the precision that was asked for."""

        def times(timings: Mapping[int, Timing]) -> list[float | None]:
            return [timings[number].ttlb_ms for number in numbers]

        assert self._scenario.precision_pct
        error_pct = paired.error_pct(
            times(work.timings),
            times(self._baseline.timings),
            timeout_ms=self._scenario.timeout_ms,
            lossy=self._is_lossy(work) or self._is_lossy(self._baseline),
            drawn=self._is_drawn,
        )
        return error_pct / self._scenario.precision_pct

    def _is_lossy(self, work: CellWork) -> bool:
        numbers = range(work.target if self._is_drawn else 1)
        return any(self._scenario.visit(work.cell, number).loss_pct for number in numbers)

    def _raise(self, targets: Mapping[CellWork, int]) -> list[list[QueuedSample]]:
        most = self._scenario.samples
        added = [work.raise_target(min(target, most)) for work, target in targets.items()]
        return [sorted(each, key=self._start_order) for each in added]

    def _start_order(self, sample: QueuedSample) -> float:
        """A round ends with its slowest visit, so the very slow ones start first.

        The others keep their order. Started from long links to short ones, their handshakes would
        all reach the server at once.
        """
        if not self._is_drawn:
            return 0
        guess = forecast(self._scenario.visit(self._baseline.cell, sample.number))
        return -guess.total_ms if guess.total_ms > SLOW_VISIT_MS else 0
