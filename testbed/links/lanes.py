"""The pool of lanes. It grows to what the pace needs, and reshapes the lanes that fall idle."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from lastbyte.testbed.links.base import Links
from lastbyte.testbed.links.link import Link

SOURCE_PORTS = range(32768, 65536)


@dataclass
class Lane:
    number: int
    link: Link
    uses: int = 0

    @property
    def source_port(self) -> int:
        """Fresh for each sample, so that nothing of the last can pass for this one's."""
        return SOURCE_PORTS[self.uses % len(SOURCE_PORTS)]


class Lanes:
    def __init__(self, links: Links) -> None:
        self._links = links
        self._count = 0
        self._idle: defaultdict[Link, list[Lane]] = defaultdict(list)
        self._draining: dict[int, Lane] = {}

    def acquire(self, wanted: Sequence[Link]) -> list[Lane]:
        """An empty lane for each link."""
        in_demand = set(wanted)
        if any(len(self._idle.get(link, ())) < wanted.count(link) for link in in_demand):
            self._recover()
        lanes, reshaped = [], {}
        for link in wanted:
            if not (lane := self._take(link)):
                lane = self._take_spare(link, in_demand) or self._add(link)
                lane.link = reshaped[lane.number] = link
            lane.uses += 1
            lanes.append(lane)
        if reshaped:
            self._links.prepare(reshaped)
        return lanes

    def release(self, lane: Lane) -> None:
        self._draining[lane.number] = lane

    def _recover(self) -> None:
        for number in self._links.drained(self._draining) if self._draining else ():
            lane = self._draining.pop(number)
            self._idle[lane.link].append(lane)

    def _take(self, link: Link) -> Lane | None:
        if link not in self._idle:
            return None
        lane = self._idle[link].pop()
        if not self._idle[link]:
            del self._idle[link]
        return lane

    def _take_spare(self, link: Link, in_demand: Collection[Link]) -> Lane | None:
        spare = (other for other in self._idle if other.build == link.build)
        other = next((other for other in spare if other not in in_demand), None)
        return self._take(other) if other else None

    def _add(self, link: Link) -> Lane:
        self._count += 1
        return Lane(self._count, link)
