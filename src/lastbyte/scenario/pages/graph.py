"""Works out which request of a recorded page waited for which."""

from collections.abc import Iterator, Sequence

from lastbyte.scenario.pages.entries import Entry
from lastbyte.scenario.pages.page import PageRequest, numbered

_ROUNDING_MS = 2
"""Recorders round times, so a request may seem to start just before its cause has ended."""
_BURST_MS = 50
_STEP_MS = 0.001
"""Added to each later pause of a burst, so that requests with equal pauses keep their order."""


def _bursts(requests: Sequence[PageRequest]) -> Iterator[list[int]]:
    """Groups of requests that wait for the same request, and go to one origin within 50 ms."""
    latest: dict[tuple[int, int | None], list[int]] = {}
    for number, request in enumerate(requests[1:], 1):
        burst = latest.setdefault((request.origin, request.after), [])
        if burst and request.pause_ms - requests[burst[0]].pause_ms > _BURST_MS:
            yield burst.copy()
            burst.clear()
        burst.append(number)
    yield from latest.values()


class Graph:
    def __init__(self, entries: Sequence[Entry]) -> None:
        """`entries` are sorted by start time, and include those that are not replayed."""
        self._kept = [entry for entry in entries if not entry.omission]
        self._numbers = {entry: number for number, entry in enumerate(self._kept)}
        self._causes: dict[Entry, Entry] = {}
        self._redirected_to: dict[Entry, Entry] = {}
        self._link(entries)
        self._document = self._final(entries[0])

    @property
    def document(self) -> int:
        return self._numbers.get(self._final(self._kept[0]), 0)

    @property
    def with_known_cause(self) -> int:
        return sum(entry in self._causes for entry in self._kept[1:])

    def requests(self) -> tuple[PageRequest, ...]:
        origins = numbered(entry.origin for entry in self._kept)
        requests = list(map(self._request, self._kept, origins))
        for burst in list(_bursts(requests)):
            self._order_by_end(requests, burst)
        return tuple(requests)

    def _order_by_end(self, requests: list[PageRequest], burst: Sequence[int]) -> None:
        """Reorders a burst by recorded end time. Our server answers in request order, so this
        imitates the browser's priorities."""
        by_end = sorted(burst, key=lambda number: self._kept[number].end_ms)
        pauses = [requests[number].pause_ms for number in burst]
        for place, number in enumerate(by_end if by_end != burst else ()):
            pause_ms = round(pauses[place] + place * _STEP_MS, 3)
            requests[number] = requests[number]._replace(pause_ms=pause_ms)

    def _link(self, entries: Sequence[Entry]) -> None:
        latest: dict[str | None, Entry] = {}
        redirects: dict[str, list[Entry]] = {}
        for entry in entries:
            if waiting := redirects.get(entry.url):
                self._causes[entry] = waiting.pop(0)
                self._redirected_to[self._causes[entry]] = entry
            elif initiator := latest.get(entry.initiator):
                self._causes[entry] = self._final(initiator)
            latest[entry.url] = entry
            if entry.redirects_to:
                redirects.setdefault(entry.redirects_to, []).append(entry)

    def _final(self, entry: Entry) -> Entry:
        while entry in self._redirected_to:
            entry = self._redirected_to[entry]
        return entry

    def _request(self, entry: Entry, origin: int) -> PageRequest:
        cause = self._replayed_cause(entry) or self._cause_by_order(entry)
        since = cause.end_ms if cause else self._kept[0].start_ms
        after = self._numbers[cause] if cause else None
        return PageRequest(
            origin, entry.size_bytes, after, round(max(entry.start_ms - since, 0), 1)
        )

    def _replayed_cause(self, entry: Entry) -> Entry | None:
        cause = self._causes.get(entry)
        while cause and cause.omission:
            cause = self._causes.get(cause)
        return cause

    def _cause_by_order(self, entry: Entry) -> Entry | None:
        """Guesses the cause: the document if it was still loading, else the last request to end."""
        earlier = self._kept[: self._numbers[entry]]
        ended = [each for each in earlier if each.end_ms <= entry.start_ms + _ROUNDING_MS]
        if self._document in earlier and self._document not in ended:
            return self._document
        return max(ended, key=lambda each: each.end_ms, default=None)
