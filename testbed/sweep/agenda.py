"""The samples still to start, in order."""

import random
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, zip_longest

from lastbyte.scenario import Link
from lastbyte.testbed.ends.profiles import Profile
from lastbyte.testbed.sweep.work import CellWork, QueuedSample


def slowest_first(groups: Iterable[Sequence[CellWork]]) -> list[Sequence[CellWork]]:
    """A run ends with its slowest sample. Cells of one link stay together, to reuse its lanes."""
    groups = [group for group in groups if group]
    slowest: defaultdict[Link, float] = defaultdict(float)
    for group in groups:
        link = group[0].cell.link
        slowest[link] = max(slowest[link], *(work.forecast.slowest_ms for work in group))
    return sorted(groups, key=lambda g: (-slowest[g[0].cell.link], -g[0].forecast.total_ms))


class Agenda:
    def __init__(self, seed: int) -> None:
        self._shuffler = random.Random(seed)
        self._planned: Iterator[QueuedSample] = iter(())
        self._urgent: deque[QueuedSample] = deque()
        self._waiting_for_room: defaultdict[Profile, deque[QueuedSample]] = defaultdict(deque)

    def plan(self, groups: Iterable[Sequence[Sequence[QueuedSample]]]) -> None:
        """Each group has the samples of cells that are compared. It is read only when needed."""
        self._planned = chain.from_iterable(map(self._take_turns, groups))

    def add(self, cells: Sequence[Sequence[QueuedSample]]) -> None:
        """These go before the planned ones."""
        self._urgent.extend(self._take_turns(cells))

    def take(self, has_room: Callable[[Profile], bool] = lambda _: True) -> QueuedSample | None:
        for profile, waiting in self._waiting_for_room.items():
            if waiting and has_room(profile):
                return waiting.popleft()
        while sample := self._urgent.popleft() if self._urgent else next(self._planned, None):
            if has_room(sample.work.profile):
                return sample
            self._waiting_for_room[sample.work.profile].append(sample)
        return None

    def _take_turns(self, cells: Sequence[Sequence[QueuedSample]]) -> Iterator[QueuedSample]:
        """One sample of each cell in turn, shuffled each round, so that drift hits them alike."""
        for samples in zip_longest(*cells):
            turn = list(filter(None, samples))
            self._shuffler.shuffle(turn)
            yield from turn
