"""The sweep: keeps every crew's schedule full, and judges each sample that comes back."""

import time
from collections import defaultdict
from collections.abc import Generator, Iterator, Sequence
from pathlib import Path
from typing import Any

from lastbyte.testbed import links
from lastbyte.testbed.ends.profiles import issue_profiles
from lastbyte.testbed.host import machine, sandbox, tcp
from lastbyte.testbed.host.child import real_time_allowed
from lastbyte.testbed.sweep import pace
from lastbyte.testbed.sweep.agenda import Agenda, Attempt
from lastbyte.testbed.sweep.crew import POLL_INTERVAL_S, Crew, Job
from lastbyte.testbed.sweep.plan import Discarded, Event, Plan, Progress, Sample, Started
from lastbyte.testbed.sweep.referee import Referee
from lastbyte.testbed.sweep.tasks import Task, plan_tasks

LANES_PER_CREW = 3000
# Socket buffers must stay far from the kernel's limit for TCP, where it would shrink windows.
MOST_BYTES_IN_FLIGHT = 400_000_000
LARGEST_BUFFER = 4_200_000
REPORT_INTERVAL_S = 0.5


def measure(order: Plan) -> Generator[Event, None, None]:
    """Run an order in a sandbox. Closing the generator removes all that it made."""
    return sandbox.stream(_sweep, order)


def measure_rows(order: Plan) -> list[dict[str, Any]]:
    """The rows that samples.csv would hold, for a caller that needs no run folder."""
    rows: dict[int, list[dict[str, Any]]] = defaultdict(list)
    for event in measure(order):
        if isinstance(event, Sample):
            rows[event.cell].append(order.scenario.cells[event.cell].columns() | event.measured)
        elif isinstance(event, Discarded):
            rows.pop(event.cell, None)
    return [row for cell in sorted(rows) for row in rows[cell]]


def _sweep(order: Plan) -> Iterator[Event]:
    back_end = links.choose(order.link)
    cells = [cell for cell in order.scenario.cells if order.wanted.get(cell.number)]
    tcp.require_congestion_controls(cells)
    profiles = issue_profiles(cells, Path(order.scenario.directory))
    cores = pace.crew_cores()[: order.lanes]
    crews = [Crew(f"crew{n}", share, back_end, profiles) for n, share in enumerate(cores)]
    for crew in crews:
        costs = crew.warm_up(profiles)
    yield Started(
        {
            "link": back_end.name,
            "machine": machine.describe(),
            "tcp": tcp.in_force(crews[0].server),
            "real_time": real_time_allowed(),
        }
    )
    yield from Sweep(order, crews, list(plan_tasks(order, back_end, costs))).run()


class Sweep:
    def __init__(self, order: Plan, crews: Sequence[Crew], tasks: Sequence[Task]) -> None:
        self._scenario = order.scenario
        self._crews = crews
        self._most_lanes = min(order.lanes or 1 << 30, LANES_PER_CREW * len(crews))
        by_cell = {task.cell.number: task for task in tasks}
        groups = (
            [by_cell[cell.number] for cell in group if cell.number in by_cell]
            for group in order.scenario.comparison_groups()
        )
        self._agenda = Agenda(groups, order.scenario.seed)
        self._referee = Referee(order.scenario, tasks, self._agenda)
        self._in_flight: dict[Job, tuple[Attempt, float]] = {}
        self._bytes_in_flight = 0
        self._load_in_flight = 0.0

    def run(self) -> Iterator[Event]:
        reported_at = 0.0
        while self._referee.unfinished:
            for crew in self._crews:
                for job, row in crew.collect():
                    attempt, slowness = self._in_flight.pop(job)
                    self._count(attempt.task, -1)
                    yield from self._referee.judge(attempt, slowness, row)
                if crew.booked_s < pace.BOOK_AHEAD_S / 2:
                    crew.start(list(self._next_jobs(pace.BOOK_AHEAD_S - crew.booked_s)))
            if time.monotonic() - reported_at > REPORT_INTERVAL_S:
                reported_at = time.monotonic()
                yield Progress(len(self._in_flight), self._seconds_left())
            time.sleep(POLL_INTERVAL_S)

    def _next_jobs(self, span_s: float) -> Iterator[Job]:
        slowness = self._referee.pace.slowness
        while span_s > 0 and self._has_room() and (attempt := self._agenda.take()):
            task = attempt.task
            job = Job(
                task.profile,
                task.link,
                task.cell.size_bytes,
                self._scenario.timeout_ms,
                gap_s=task.gap_ms(self._load_in_flight / len(self._crews)) * slowness / 1000,
                seed=task.link.seed(self._scenario.seed, attempt.sample),
            )
            self._in_flight[job] = attempt, slowness
            self._count(task, +1)
            span_s -= job.gap_s
            yield job

    def _count(self, task: Task, change: int) -> None:
        self._bytes_in_flight += change * min(task.cell.size_bytes, LARGEST_BUFFER)
        self._load_in_flight += change * pace.packet_load(task.forecast)

    def _has_room(self) -> bool:
        has_lane = len(self._in_flight) < self._most_lanes
        return has_lane and self._bytes_in_flight < MOST_BYTES_IN_FLIGHT

    def _seconds_left(self) -> float:
        tasks = self._referee.unfinished
        paced_ms = (
            sum(task.remaining * task.gap_ms() for task in tasks) * self._referee.pace.slowness
        )
        serial_ms = sum(task.remaining * task.forecast.total_ms for task in tasks)
        return max(paced_ms / len(self._crews), serial_ms / self._most_lanes) / 1000
