"""Decides whether to keep each sample, measure it again, or redo its whole cell."""

import math
import platform
from collections.abc import Collection, Iterator

from lastbyte.errors import LastbyteError
from lastbyte.runfolder import MEASURED
from lastbyte.scenario import Scenario
from lastbyte.testbed.host.child import Message
from lastbyte.testbed.sweep.agenda import Agenda
from lastbyte.testbed.sweep.budget import Timing, is_distorted
from lastbyte.testbed.sweep.pace import Pace
from lastbyte.testbed.sweep.plan import Discarded, Event, Remeasured, Sample
from lastbyte.testbed.sweep.work import CellWork, QueuedSample

MOST_FAILED_JOBS = 30
MOST_FAILED_JOBS_ALONE = 4
MOST_REDOS = 3
_HOST = platform.node()


class Referee:
    def __init__(self, scenario: Scenario, works: Collection[CellWork], agenda: Agenda) -> None:
        self.pace = Pace()
        self._scenario, self._works, self._agenda = scenario, works, agenda

    def judge(
        self, sample: QueuedSample, row: Message, slowdown: float, repeats: bool
    ) -> Iterator[Event]:
        """`slowdown` is the pace that it met, and `repeats` whether its link would act the same."""
        work, cell = sample.work, sample.work.cell.number
        timing = Timing.of(row, self._scenario.timeout_ms)
        share = timing.share_of(self._scenario.lag_budget)
        work.learn_cost(row)
        self.pace.learn(slowdown, share, row.get("wait_share", 0))
        if share > 1 and work.forecast.is_heavy and sample.failed_jobs >= MOST_FAILED_JOBS_ALONE:
            raise _too_fast(work, timing)
        if share > 1 and (self.pace.is_hopeless or sample.failed_jobs >= MOST_FAILED_JOBS):
            yield from self._give_up(work, f"samples lag by {share:.1f} times their budget")
        # Without a seed, a second try would lose different packets. Stalls mostly hit slow
        # samples, so that would thin the tail. Such a sample is kept, and its cell judged whole.
        if share > 1 and repeats:
            self._agenda.add([[sample._replace(failed_jobs=sample.failed_jobs + 1)]])
            yield Remeasured(cell)
            return

        work.timings[sample.number] = timing
        work.remaining -= 1
        if work.remaining == 0 and self._is_distorted(work):
            yield from self._redo(work)
            return
        measured = {name: row[name] for name in MEASURED.keys() & row.keys()}
        yield Sample(cell, measured | {"sample": sample.number, "host": _HOST})

    def _is_distorted(self, work: CellWork) -> bool:
        budget, timings = self._scenario.lag_budget, work.timings.values()
        return any(each.share_of(budget) > 1 for each in timings) and is_distorted(budget, timings)

    def _redo(self, work: CellWork) -> Iterator[Event]:
        if work.redone == MOST_REDOS:
            yield from self._give_up(work, "lag moves its times by more than the budget")
        yield Discarded(work.cell.number)
        self._agenda.add([work.start_over()])

    def _give_up(self, work: CellWork, reason: str) -> Iterator[Event]:
        yield from (Discarded(each.cell.number) for each in self._works if self._is_distorted(each))
        raise LastbyteError(
            f"this machine cannot measure cell {work.cell.number} exactly enough: {reason}, even"
            " at a slow pace. It is too busy, or too slow for this link. Stop other work (see"
            " `lastbyte doctor`), or allow more error with `lag_budget`"
        )


def _too_fast(work: CellWork, timing: Timing) -> LastbyteError:
    """A slower pace cannot help a transfer that lags when it runs alone."""
    share_pct = min(math.ceil(2 * 100 * timing.end.lag_ms / timing.end.time_ms), 100)
    return LastbyteError(
        f"cell {work.cell.number} sends packets faster than this machine can carry them on time:"
        f" running alone, {timing.end.lag_ms:.1f} of its {timing.end.time_ms:.0f} ms were lag."
        " Lower `bandwidth` or `size`, or accept that error with"
        f" --set lag_budget.share={share_pct}%"
    )
