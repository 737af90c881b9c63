"""One load of a page, and its critical path: the waits that together end at its last byte."""

from collections.abc import Iterator, Mapping, Sequence
from enum import StrEnum
from typing import Any, NamedTuple

from lastbyte.analysis.trace.packets import Frame
from lastbyte.scenario.pages.page import Page


class Phase(StrEnum):
    PAUSE = "pause in the page"
    QUEUED = "waiting for a connection"
    TCP = "TCP handshake"
    TLS = "TLS handshake"
    ANSWER = "waiting for the response"
    DOWNLOAD = "download"
    UNFINISHED = "never finished"


class Stretch(NamedTuple):
    phase: Phase
    start: float
    stop: float
    request: int
    """The number of the request in whose row of the waterfall it is drawn."""

    @property
    def length(self) -> float:
        return self.stop - self.start


class Request(NamedTuple):
    """Times are in milliseconds. An event that never happened gets the time the load ended."""

    number: int
    connection: int
    due: float
    sent: float
    first_byte: float
    last_byte: float


class Handshake(NamedTuple):
    origin: int
    bytes_down: int
    opened: float
    connected: float
    done: float


class PageLoad:
    def __init__(
        self,
        cell: Mapping[str, Any],
        page: Page,
        row: Mapping[str, Any],
        frames: tuple[Sequence[Frame], Sequence[Frame]],
        key_log: str,
    ) -> None:
        """`frames` are those at the client, and those at the server."""
        self.cell, self.page, self.row, self.frames, self.key_log = cell, page, row, frames, key_log
        self.end_ms: float = row.get("ttlb_ms") or row["elapsed_ms"]
        self.handshakes = [self._handshake(**each) for each in row["waterfall"]["connections"]]
        self.requests = [
            self._request(number, **each)
            for number, each in enumerate(row["waterfall"]["requests"])
        ]
        self._carried: dict[int, list[Request]] = {}
        for request in sorted(self.requests, key=lambda each: each.sent):
            self._carried.setdefault(request.connection, []).append(request)
        self.critical_path = list(self._backwards())[::-1]

    @property
    def time_by_cause(self) -> dict[Phase, float]:
        path = self.critical_path
        return {phase: sum(each.length for each in path if each.phase == phase) for phase in Phase}

    @property
    def critical_handshakes(self) -> list[tuple[Stretch, Handshake]]:
        return [
            (each, self.handshakes[self.requests[each.request].connection])
            for each in self.critical_path
            if each.phase == Phase.TLS
        ]

    def stretches(self, request: Request) -> Iterator[Stretch]:
        """A handshake is drawn with the first request that its connection carried."""
        number, ready = request.number, self._ready(request)
        yield Stretch(Phase.QUEUED, request.due, ready, number)
        if request.connection >= 0 and request is self._carried[request.connection][0]:
            yield from self._handshake_stretches(request.connection)
        yield Stretch(Phase.ANSWER, ready, request.first_byte, number)
        yield Stretch(Phase.DOWNLOAD, request.first_byte, request.last_byte, number)

    def _reached(self, nanoseconds: int) -> float:
        return nanoseconds / 1e6 or self.end_ms

    def _handshake(self, origin: int, bytes_down: int, opened: int, **times: int) -> Handshake:
        has_tcp = self.cell["protocol"] != "h3"
        connected = self._reached(times["connected"]) if has_tcp else opened / 1e6
        return Handshake(origin, bytes_down, opened / 1e6, connected, self._reached(times["done"]))

    def _request(self, number: int, connection: int, due: int, sent: int, **times: int) -> Request:
        has_begun = connection >= 0 or self.page.requests[number].after is None
        return Request(
            number,
            connection,
            due / 1e6 if has_begun else self._reached(due),
            sent / 1e6 if connection >= 0 else self.end_ms,
            self._reached(times["first_byte"]),
            self._reached(times["last_byte"]),
        )

    def _ready(self, request: Request) -> float:
        """HTTP/2 and HTTP/3 take a request before their handshake is done, and hold it."""
        if request.connection < 0:
            return self.end_ms
        return max(request.sent, self.handshakes[request.connection].done)

    def _handshake_stretches(self, connection: int) -> list[Stretch]:
        handshake, line = self.handshakes[connection], self._carried[connection][0].number
        return [
            Stretch(Phase.TCP, handshake.opened, handshake.connected, line),
            Stretch(Phase.TLS, handshake.connected, handshake.done, line),
        ]

    def _backwards(self) -> Iterator[Stretch]:
        if self.row["status"] != "ok":
            yield Stretch(Phase.UNFINISHED, 0, self.end_ms, -1)
            return
        request: Request | None = max(self.requests, key=lambda each: each.last_byte)
        while request:
            stretches, request = self._before_last_byte(request)
            yield from (each for each in stretches[::-1] if each.length > 0)

    def _before_last_byte(self, request: Request) -> tuple[list[Stretch], Request | None]:
        """Returns the critical path since an earlier request ended, and that earlier request."""
        *_, answer, download = self.stretches(request)
        handshake, earlier = self.handshakes[request.connection], self._ahead_of(request)
        if earlier:
            since = earlier.last_byte
            later = download._replace(start=max(since, download.start))
            return [answer._replace(start=since), later], earlier
        path = [answer, download]
        if handshake.done > request.due:
            path = [*self._handshake_stretches(request.connection), *path]
            path[2] = answer._replace(start=handshake.done)
            request = self._opener(handshake)
        after = self.page.requests[request.number].after
        cause = None if after is None else self.requests[after]
        since = cause.last_byte if cause else 0
        return [Stretch(Phase.PAUSE, since, path[0].start, request.number), *path], cause

    def _ahead_of(self, request: Request) -> Request | None:
        """The request on the same connection that this one had to wait behind, if any."""
        carried = self._carried[request.connection]
        earlier = [r for r in carried[: carried.index(request)] if r.last_byte <= request.last_byte]
        ahead = max(earlier, key=lambda each: each.last_byte, default=None)
        # HTTP/1.1 delays the request. HTTP/2 and HTTP/3 send it, and the response is queued.
        is_h1 = self.cell["protocol"] == "h1"
        soonest = request.due if is_h1 else self._ready(request) + self.cell["rtt_ms"]
        return ahead if ahead and ahead.last_byte > soonest else None

    def _opener(self, handshake: Handshake) -> Request:
        """The request for which the connection was opened."""
        own = (r for r in self.requests if self.page.requests[r.number].origin == handshake.origin)
        return max((r for r in own if r.due <= handshake.opened), key=lambda each: each.due)
