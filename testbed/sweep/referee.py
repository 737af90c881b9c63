"""Decides what becomes of each sample, so that no distorted number is kept."""

import platform
from collections.abc import Collection, Iterator
from dataclasses import replace

from lastbyte.errors import LastbyteError
from lastbyte.runfolder import MEASURED
from lastbyte.scenario import Scenario
from lastbyte.testbed.host.child import Message
from lastbyte.testbed.sweep import budget
from lastbyte.testbed.sweep.agenda import Agenda, Attempt
from lastbyte.testbed.sweep.pace import Pace
from lastbyte.testbed.sweep.plan import Discarded, Event, Remeasured, Sample
from lastbyte.testbed.sweep.tasks import Task

MOST_ATTEMPTS = 30
MOST_REDOS = 3
REDO_SLOWDOWN = 3


class Referee:
    def __init__(self, scenario: Scenario, tasks: Collection[Task], agenda: Agenda) -> None:
        self.unfinished = set(tasks)
        self.pace = Pace()
        self._scenario = scenario
        self._agenda = agenda

    def judge(self, attempt: Attempt, slowness: float, row: Message) -> Iterator[Event]:
        task = attempt.task
        timing = budget.Timing.of(row, self._scenario.timeout_ms)
        share = budget.share_of_budget(self._scenario, timing)
        task.learn_cost(row)
        self.pace.learn(slowness, share, row.get("wait_share", 0))
        if share > 1 and (self.pace.is_hopeless or attempt.failures >= MOST_ATTEMPTS):
            yield from self._give_up(task, f"samples lag by {share:.1f} times their budget")
        if share > 1 and task.repeats:
            self._agenda.repeat([replace(attempt, failures=attempt.failures + 1)])
            yield Remeasured(task.cell.number)
            return

        # Elsewhere a second try would meet other luck, and stalls pick out the slow samples.
        if not task.repeats:
            task.timings.append(timing)
        task.remaining -= 1
        if task.remaining == 0 and budget.is_distorted(self._scenario, task.timings):
            yield from self._redo(task)
            return
        if task.remaining == 0:
            self.unfinished.remove(task)
            task.timings.clear()
        measured = {name: row[name] for name in MEASURED.keys() & row.keys()}
        yield Sample(task.cell.number, measured | {"sample": attempt.sample, "host": _HOST})

    def _redo(self, task: Task) -> Iterator[Event]:
        if task.redone == MOST_REDOS:
            yield from self._give_up(task, "lag moves its percentiles past the budget")
        yield Discarded(task.cell.number)
        task.redone += 1
        task.caution *= REDO_SLOWDOWN
        task.remaining = self._scenario.samples
        task.timings.clear()
        self._agenda.repeat(Attempt(task, sample) for sample in range(task.remaining))

    def _give_up(self, task: Task, reason: str) -> Iterator[Event]:
        for each in self.unfinished:
            if budget.is_distorted(self._scenario, each.timings):
                yield Discarded(each.cell.number)
        raise LastbyteError(
            f"this machine cannot measure cell {task.cell.number} exactly enough: {reason}, even"
            " at a slow pace. It is too busy, or too slow for this link. Stop other work (see"
            " `lastbyte doctor`), or allow more error with `lag_budget`"
        )


_HOST = platform.node()
