"""The pool of lanes. It grows to what the pace needs, and reshapes the lanes that fall idle."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass

from lastbyte.scenario import Link
from lastbyte.testbed.links.base import Links

SOURCE_PORTS = range(32768, 65536)


@dataclass
class Lane:
    number: int
    link: Link
    uses: int = 0

    @property
    def source_port(self) -> int:
        """A new port for each sample, so late packets of an earlier sample are not accepted."""
        return SOURCE_PORTS[self.uses % len(SOURCE_PORTS)]


class Lanes:
    def __init__(self, links: Links) -> None:
        self._links = links
        self._count = 0
        self._idle: defaultdict[Hashable, dict[Link, list[Lane]]] = defaultdict(dict)
        """By `Link.build`, and then by link, with the link that has been idle longest first."""
        self._draining: dict[int, Lane] = {}

    def acquire(self, wanted: Sequence[Link]) -> list[Lane]:
        """An empty lane for each link."""
        matches = [self._take(link) for link in wanted]
        if not all(matches):
            self._recover()
            matches = [lane or self._take(link) for lane, link in zip(matches, wanted, strict=True)]
        lanes, reshaped = [], {}
        for lane, link in zip(matches, wanted, strict=True):
            if not lane:
                lane = self._take_spare(link) or self._add(link)
                lane.link = reshaped[lane.number] = link
            elif self._links.remembers_samples(link):
                reshaped[lane.number] = link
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
            self._idle[lane.link.build].setdefault(lane.link, []).append(lane)

    def _take(self, link: Link) -> Lane | None:
        idle = self._idle[link.build]
        if not (lanes := idle.get(link)):
            return None
        if len(lanes) == 1:
            del idle[link]
        return lanes.pop()

    def _take_spare(self, link: Link) -> Lane | None:
        """An idle lane of another link that can be reshaped to this one."""
        other = next(iter(self._idle[link.build]), None)
        return self._take(other) if other else None

    def _add(self, link: Link) -> Lane:
        self._count += 1
        return Lane(self._count, link)
