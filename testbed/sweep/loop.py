"""The sweep's loop: keeps every crew's schedule full, and has each finished sample judged."""

import math
import os
import random
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

from lastbyte.scenario import Cell
from lastbyte.selection import baselines
from lastbyte.testbed.ends.profiles import Profile
from lastbyte.testbed.host.child import Message
from lastbyte.testbed.host.usage import UsageMeter
from lastbyte.testbed.sweep import pace
from lastbyte.testbed.sweep.agenda import Agenda, slowest_first
from lastbyte.testbed.sweep.crew import POLL_INTERVAL_S, Crew
from lastbyte.testbed.sweep.forecast import Forecast, forecast
from lastbyte.testbed.sweep.job import Job
from lastbyte.testbed.sweep.plan import Event, Plan, Progress
from lastbyte.testbed.sweep.referee import Referee
from lastbyte.testbed.sweep.server_watch import ServerWatches
from lastbyte.testbed.sweep.work import CellWork, QueuedSample

if TYPE_CHECKING:
    from lastbyte.testbed.sweep.precision import Comparisons

LANES_PER_CREW = 3000
REPORT_INTERVAL_S = 0.25


class _InFlight(NamedTuple):
    sample: QueuedSample
    forecast: Forecast
    slowdown: float


class Sweep:
    def __init__(
        self, plan: Plan, crews: Sequence[Crew], works: Sequence[CellWork], most_bytes: int
    ) -> None:
        self._plan, self._scenario = plan, plan.scenario
        samples = Counter[Profile]()
        for work in works:
            samples[work.profile] += len(work.wanted)
        self._watches = {crew: ServerWatches(crew, samples) for crew in crews}
        self._most_lanes = min(plan.lanes or math.inf, LANES_PER_CREW * len(crews))
        self._most_bytes = most_bytes
        self._usual_slowdown = pace.usual_slowdown(plan.scenario)
        self._works = {work.cell.number: work for work in works}
        self._unfinished = set(works)
        self._agenda = Agenda(plan.scenario.seed)
        self._referee = Referee(plan.scenario, works, self._agenda)
        self._comparisons: dict[CellWork, Comparisons] = {}
        self._to_review: set[Comparisons] = set()
        self._in_flight: dict[Job, _InFlight] = {}
        self._bytes_in_flight = self._load_in_flight = 0.0
        self._fill_agenda()

    def run(self) -> Iterator[Event]:
        reported_at = 0.0
        meter = UsageMeter(os.getpid())
        while self._unfinished:
            for crew, watches in self._watches.items():
                yield from self._judge(crew, watches.review(crew.collect()))
                if crew.booked_s < pace.BOOK_AHEAD_S / 2:
                    crew.start([*self._next_jobs(crew), *watches.canaries()])
            if (since_s := time.monotonic() - reported_at) > REPORT_INTERVAL_S:
                reported_at += since_s
                self._referee.pace.learn_load(meter.read().cpu_ms / 1000, since_s)
                yield self._progress()
            # At a fixed interval, this loop could delay a sample at the same point on every try.
            time.sleep(POLL_INTERVAL_S * random.uniform(0.5, 1.5))

    def _fill_agenda(self) -> None:
        groups = slowest_first(
            [self._works[cell.number] for cell in group if cell.number in self._works]
            for group in self._scenario.comparison_groups()
        )
        if self._scenario.precision_pct:
            self._compare(groups)
        self._agenda.plan(map(self._first_samples, groups))

    def _compare(self, groups: Sequence[Sequence[CellWork]]) -> None:
        from lastbyte.testbed.sweep.precision import Comparisons  # SciPy is slow to import

        cells = self._scenario.cells
        baseline_of = baselines([cell.plain() for cell in cells], self._scenario.view["baseline"])
        compared = {baseline for cell, baseline in baseline_of.items() if cell != baseline}
        for group in groups:
            if (number := baseline_of.get(group[0].cell.number, -1)) in compared:
                baseline = self._works.get(number) or self._finished(cells[number], group[0])
                others = [work for work in group if work is not baseline]
                comparisons = Comparisons(self._scenario, baseline, others, self._agenda)
                self._comparisons |= dict.fromkeys(group, comparisons)

    def _finished(self, cell: Cell, like: CellWork) -> CellWork:
        """A baseline that had all its samples before the run was resumed."""
        return replace(like, cell=cell, wanted=(), timings=dict(self._plan.earlier[cell.number]))

    def _first_samples(self, group: Sequence[CellWork]) -> list[list[QueuedSample]]:
        if comparisons := self._comparisons.get(group[0]):
            self._to_review.add(comparisons)
            return comparisons.first_round()
        return [work.raise_target(self._scenario.samples) for work in group]

    def _judge(self, crew: Crew, finished: Sequence[tuple[Job, Message]]) -> Iterator[Event]:
        works = set()
        for job, row in finished:
            sample, guess, slowdown = self._in_flight.pop(job)
            self._count(guess, -1)
            works.add(sample.work)
            yield from self._referee.judge(sample, row, slowdown, crew.links.repeats(job.link))
        self._to_review |= {self._comparisons[work] for work in works & self._comparisons.keys()}
        while self._to_review:
            for settled in self._to_review.pop().review():
                self._unfinished.discard(self._works.get(settled.cell))
                yield settled
        for work in works - self._comparisons.keys():
            if not work.remaining:
                self._unfinished.remove(work)
                work.timings.clear()

    def _next_jobs(self, crew: Crew) -> Iterator[Job]:
        watches, slowdown = self._watches[crew], self._referee.pace.slowdown

        def has_room(profile: Profile) -> bool:
            return watches.has_room(profile) and crew.user_clients.has_room(profile)

        span_s = pace.BOOK_AHEAD_S - crew.booked_s
        while span_s > 0 and self._has_room() and (sample := self._agenda.take(has_room)):
            work = sample.work
            cell = self._scenario.visit(work.cell, sample.number)
            guess = forecast(cell) if work.cell.drawn else work.forecast
            gap_s = slowdown * self._gap_ms(crew, work, guess) / 1000
            job = Job.of(work.profile, self._scenario, cell, sample.number, gap_s)
            self._in_flight[job] = _InFlight(sample, guess, slowdown)
            self._count(guess, +1)
            watches.add(job)
            crew.user_clients.add(job)
            span_s -= gap_s
            yield job

    def _gap_ms(self, crew: Crew, work: CellWork, guess: Forecast) -> float:
        slowdown = self._usual_slowdown * pace.REDO_SLOWDOWN**work.redone
        if not crew.links.makes_up_for_lag:
            budget_ms = self._scenario.lag_budget.allowed_ms(guess.handshake_ms)
            slowdown *= pace.netem_slowdown(work.handshake_cpu_ms + guess.packets_cpu_ms, budget_ms)
        load = self._load_in_flight / len(self._watches)
        return float(slowdown * pace.gap_ms(guess, work.handshake_cpu_ms, load))

    def _count(self, guess: Forecast, change: int) -> None:
        self._bytes_in_flight += change * guess.buffered_bytes
        self._load_in_flight += change * pace.packet_load(guess)

    def _has_room(self) -> bool:
        return len(self._in_flight) < self._most_lanes and self._bytes_in_flight < self._most_bytes

    def _progress(self) -> Progress:
        crew = next(iter(self._watches))
        left = {w: w.remaining if w.target else len(w.wanted) for w in self._unfinished}
        paced_ms = sum(count * self._gap_ms(crew, w, w.forecast) for w, count in left.items())
        paced_ms *= self._referee.pace.slowdown / len(self._watches)
        serial_ms = sum(count * work.forecast.total_ms for work, count in left.items())
        seconds = max(paced_ms, serial_ms / self._most_lanes) / 1000
        return Progress(len(self._in_flight), seconds, sum(left.values()))
