"""The samples still to start, in order."""

import random
from collections import deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import zip_longest

from lastbyte.testbed.links.link import Link
from lastbyte.testbed.sweep.tasks import Task


@dataclass(frozen=True)
class Attempt:
    task: Task
    sample: int
    failures: int = 0


class Agenda:
    def __init__(self, groups: Iterable[Sequence[Task]], seed: int) -> None:
        # A run ends with its slowest sample, so the long cells go first. Then each link's cells
        # follow one another, and its lanes are used again as they are.
        groups = [group for group in groups if group]
        slowest = _slowest_by_link(groups)
        groups.sort(key=lambda group: (-slowest[group[0].link], -group[0].forecast.total_ms))
        shuffler = random.Random(seed)
        self._planned = (attempt for group in groups for attempt in _interleave(group, shuffler))
        self._urgent: deque[Attempt] = deque()

    def take(self) -> Attempt | None:
        return self._urgent.popleft() if self._urgent else next(self._planned, None)

    def repeat(self, attempts: Iterable[Attempt]) -> None:
        self._urgent.extend(attempts)


def _slowest_by_link(groups: Iterable[Sequence[Task]]) -> Mapping[Link, float]:
    slowest: dict[Link, float] = {}
    for group in groups:
        times = [task.forecast.slowest_ms for task in group]
        slowest[group[0].link] = max(slowest.get(group[0].link, 0), *times)
    return slowest


def _interleave(group: Sequence[Task], shuffler: random.Random) -> Iterator[Attempt]:
    """A sample of each cell in turn, in a new order each round, so that drift hits them alike."""
    for samples in zip_longest(*(task.samples for task in group)):
        turn = [Attempt(task, n) for task, n in zip(group, samples, strict=True) if n is not None]
        shuffler.shuffle(turn)
        yield from turn
