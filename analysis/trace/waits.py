"""Divides a connection's time among its causes, so that every moment has exactly one.

It follows the critical path back from the last byte: from a packet's arrival to the sending of the
first packet in its burst, and from there to the arrival or the timer that triggered the sending.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

from lastbyte.analysis.trace.causes import Cause, Sender
from lastbyte.analysis.trace.packets import PEER, Packet

CLOCK_NOISE_MS = 0.3


class Wait(NamedTuple):
    start: float
    stop: float
    cause: Cause
    packet: Packet
    """The packet that was waited for."""

    @property
    def length(self) -> float:
        return self.stop - self.start


class _Crossing(NamedTuple):
    """The cause that is given to a packet's time on the link."""

    cause: Cause
    packet: Packet


class _Departure(NamedTuple):
    """What a packet waited for at its sender, latest first, back to the arrival of `prompt`."""

    waits: list[Wait]
    prompt: Packet | None
    crossing: _Crossing
    """The cause to which `prompt`'s time on the link is charged, and the packet it triggered."""

    @property
    def own_crossing(self) -> _Crossing:
        """The cause of this packet's time on the link: loss, if the packet waited because of one.

        A flight that the protocol needs anyway counts as a round trip, even if it was resent.
        """
        if self.crossing.cause == Cause.ROUND_TRIP:
            return self.crossing
        for_loss = (wait for wait in self.waits if wait.cause in (Cause.TIMEOUT, Cause.RECOVERY))
        return next((_Crossing(wait.cause, wait.packet) for wait in for_loss), self.crossing)


def explain(
    packets: Sequence[Packet],
    cell: Mapping[str, Any],
    end_ms: float,
    finished: bool,
    kind: type[Sender] = Sender,
) -> list[Wait]:
    """The waits from 0 to `end_ms`, in order."""
    path = _Path(packets, cell, kind)
    backwards = path.before_last_byte(end_ms) if finished else path.before_failure(end_ms)
    return [wait for wait in backwards if wait.length > 0][::-1]


def long_waits(waits: Iterable[Wait], least_ms: float) -> list[list[Wait]]:
    """The waits of at least `least_ms`, with neighbours of one cause grouped."""
    runs: list[list[Wait]] = []
    for wait in _joined(waits):
        if wait.length >= least_ms:
            if runs and _continues(runs[-1][-1], wait):
                runs[-1].append(wait)
            else:
                runs.append([wait])
    return runs


def _joined(waits: Iterable[Wait]) -> list[Wait]:
    """Merges consecutive HELD_BACK waits, because pacing delays many packets by a little each."""
    joined: list[Wait] = []
    for wait in waits:
        if joined and joined[-1].cause == wait.cause == Cause.HELD_BACK:
            wait = joined.pop()._replace(stop=wait.stop)
        joined.append(wait)
    return joined


def _continues(earlier: Wait, later: Wait) -> bool:
    if earlier.cause == later.cause == Cause.ROUND_TRIP:
        return earlier.packet.sender == "client"
    if earlier.cause == later.cause == Cause.TIMEOUT:
        return earlier.packet is later.packet
    return earlier.cause == later.cause


class _Path:
    def __init__(
        self, packets: Sequence[Packet], cell: Mapping[str, Any], kind: type[Sender]
    ) -> None:
        self._packets, self._cell = packets, cell
        windows = {"client": cell["client_initcwnd"], "server": cell["initcwnd"]}
        self._mbit = {"client": cell["uplink_mbit"], "server": cell["bandwidth_mbit"]}
        self._senders = {end: kind(packets, end, cell["rtt_ms"], windows[end]) for end in PEER}
        self._ahead_of = {
            behind: ahead
            for end in PEER
            for ahead, behind in pairwise(p for p in packets if p.sender == end and p.delivered)
        }

    def before_last_byte(self, end_ms: float) -> Iterator[Wait]:
        last = [each for each in self._packets if each.sender == "server" and each.advances][-1]
        yield Wait(last.arrived, end_ms, Cause.COMPUTATION, last)
        yield from self._before(_Departure([], last, _Crossing(Cause.ROUND_TRIP, last)))

    def before_failure(self, end_ms: float) -> Iterator[Wait]:
        last = [each for each in self._packets if not each.is_bare][-1]
        yield Wait(last.sent, end_ms, Cause.UNFINISHED, last)
        yield from self._before(self._departure(last))

    def _before(self, departure: _Departure) -> Iterator[Wait]:
        yield from departure.waits
        while last := departure.prompt:
            train = self._train(last)
            first = train[0]
            # An ACK's time on the link is charged to the wait it ends, unless its train has data.
            data = next((packet for packet in train if not packet.is_bare), None)
            crossing = self._departure(data).own_crossing if data else departure.crossing
            crossed = max(first.sent, last.arrived - sum(map(self._transmission_ms, train)))
            yield Wait(crossed, last.arrived, Cause.BANDWIDTH, last)
            yield Wait(first.sent, crossed, *crossing)
            departure = self._departure(first)
            yield from departure.waits

    def _departure(self, packet: Packet) -> _Departure:
        waits, sender = [], self._senders[packet.sender]
        while release := sender.release(packet):
            cause, after, crossing = release
            since = after.arrived if crossing else after.sent
            waits.append(Wait(since, packet.sent, cause, packet))
            if crossing:
                return _Departure(waits, after, _Crossing(crossing, packet))
            packet = after
        return _Departure(waits, None, _Crossing(Cause.ROUND_TRIP, packet))

    def _train(self, last: Packet) -> list[Packet]:
        """The packets that crossed the bottleneck back to back, ending with this one."""
        train = [last]
        while (ahead := self._ahead_of.get(train[-1])) and self._queued_behind(train[-1], ahead):
            train.append(ahead)
        return train[::-1]

    def _queued_behind(self, packet: Packet, ahead: Packet) -> bool:
        if self._cell["jitter_ms"]:
            return packet.arrived - ahead.arrived < self._transmission_ms(packet) + CLOCK_NOISE_MS
        return bool(packet.sent + self._cell["rtt_ms"] / 2 < ahead.arrived)

    def _transmission_ms(self, packet: Packet) -> float:
        return float(packet.wire_bytes * 0.008 / self._mbit[packet.sender])
