"""Presents QUIC datagrams as TCP-like packets, so that the same code can explain both.

Each datagram that is more than an ACK counts as one byte of its sender's sequence.
"""

import heapq
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from lastbyte.analysis.trace import packets
from lastbyte.analysis.trace.packets import PEER, End, Frame, Packet
from lastbyte.analysis.trace.quic import frames
from lastbyte.analysis.trace.quic.frames import Frames, Piece
from lastbyte.analysis.trace.quic.protection import Level, Opened, Opener

_NO_WINDOW = 1 << 62


class Channel(NamedTuple):
    """One sequence of bytes: TLS's messages at one level, or a stream."""

    sender: End
    level: Level
    stream: int | None
    after_retry: bool
    """The ClientHello sent after a Retry gets its own channel, so it is not a retransmission."""


@dataclass(eq=False)
class Datagram(Packet):
    parts: list[tuple[Opened, Frames]] = field(default_factory=list)

    def has(self, level: Level) -> bool:
        return any(opened.level == level for opened, _ in self.parts)

    @property
    def pieces(self) -> Iterator[tuple[Channel, Piece]]:
        for opened, found in self.parts:
            for piece in found.pieces:
                yield Channel(self.sender, opened.level, piece.stream, opened.has_token), piece

    @property
    def proves_address(self) -> bool:
        return self.has(Level.HANDSHAKE) or any(opened.has_token for opened, _ in self.parts)

    @property
    def is_syn(self) -> bool:
        return False

    @property
    def is_reset(self) -> bool:
        return any(found.closes for _, found in self.parts)

    @property
    def reports_a_hole(self) -> bool:
        """Any ACK may start QUIC's timer for reordering."""
        return any(found.largest_acknowledged is not None for _, found in self.parts)

    @property
    def is_bare(self) -> bool:
        is_probe = any(found.pings for _, found in self.parts) and not self.reports_a_hole
        is_sealed = any(opened.frames is None for opened, _ in self.parts)
        return not (is_probe or is_sealed or any(self.pieces))

    @property
    def stop(self) -> int:
        return self.start + (not self.is_bare)


def join(at_client: Sequence[Frame], at_server: Sequence[Frame], mtu: int) -> list[Datagram]:
    """Returns every datagram in the order of sending, not yet decrypted."""
    origin = at_client[0][0]
    up = packets.one_way("client", at_client, at_server, origin, mtu, Datagram)
    down = packets.one_way("server", at_server, at_client, origin, mtu, Datagram)
    return sorted([*up, *down], key=lambda datagram: datagram.sent)


def decrypt(datagrams: Sequence[Datagram], suite: str, secrets: str) -> None:
    opener = Opener(suite, secrets)
    for datagram in datagrams:
        opened = opener.open(datagram.sender, datagram.payload)
        datagram.parts = [(each, frames.read(each.frames or b"")) for each in opened]


def relate(datagrams: Sequence[Datagram]) -> None:
    """Finds what each decrypted datagram acknowledges, repeats, and lets its receiver read."""
    _count(datagrams)
    _find_repeats(datagrams)
    _find_advances(datagrams)


def _count(datagrams: Sequence[Datagram]) -> None:
    sent, acknowledged = dict.fromkeys(PEER, 0), dict.fromkeys(PEER, 0)
    stops: dict[tuple[End, Level, int | None], int] = {}
    for datagram in datagrams:
        end = datagram.sender
        datagram.start = sent[end]
        sent[end] = datagram.stop
        for opened, found in datagram.parts:
            stops[end, opened.level, opened.number] = datagram.stop
            reached = stops.get((PEER[end], opened.level, found.largest_acknowledged), 0)
            acknowledged[end] = max(acknowledged[end], reached)
        datagram.acknowledged, datagram.window = acknowledged[end], _NO_WINDOW


def _find_repeats(datagrams: Sequence[Datagram]) -> None:
    earlier: defaultdict[Channel, list[tuple[Piece, Datagram]]] = defaultdict(list)
    reached: defaultdict[Channel, int] = defaultdict(int)
    for datagram in datagrams:
        for channel, piece in datagram.pieces:
            if piece.start < reached[channel] and not datagram.repeats:
                holders = (
                    by for old, by in earlier[channel][::-1] if old.start <= piece.start < old.stop
                )
                datagram.repeats = next(holders, None)
            earlier[channel].append((piece, datagram))
            reached[channel] = max(reached[channel], piece.stop)


def _find_advances(datagrams: Sequence[Datagram]) -> None:
    readable: defaultdict[Channel, int] = defaultdict(int)
    waiting: defaultdict[Channel, list[tuple[int, int]]] = defaultdict(list)
    for datagram in (each for each in datagrams if each.delivered):
        datagram.advances = datagram.has(Level.RETRY)
        for channel, piece in datagram.pieces:
            datagram.advances |= piece.start <= readable[channel] < piece.stop
            heapq.heappush(waiting[channel], (piece.start, piece.stop))
            while waiting[channel] and waiting[channel][0][0] <= readable[channel]:
                readable[channel] = max(readable[channel], heapq.heappop(waiting[channel])[1])
