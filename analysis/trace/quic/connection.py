"""One captured QUIC connection. Unlike TCP, it may wait at the amplification limit."""

import math
from collections.abc import Sequence
from typing import NamedTuple, cast

from lastbyte.analysis.trace import messages, packets
from lastbyte.analysis.trace.causes import PROMPT_MS, Cause, Sender
from lastbyte.analysis.trace.connection import Connection
from lastbyte.analysis.trace.packets import End, Frame, Packet
from lastbyte.analysis.trace.quic import datagrams
from lastbyte.analysis.trace.quic.contents import Contents
from lastbyte.analysis.trace.quic.datagrams import Datagram

AMPLIFICATION_LIMIT = 3
_SMALLEST_DATAGRAM = 1200
"""A server with less allowance left than this may wait, and cannot send an Initial."""


class Balance(NamedTuple):
    """The bytes that the server has received and sent before validating the client's address."""

    received: int
    sent: int

    @property
    def is_spent(self) -> bool:
        return AMPLIFICATION_LIMIT * self.received - self.sent < _SMALLEST_DATAGRAM


def _spent_before(every: Sequence[Packet], packet: Packet) -> Balance | None:
    """Returns the server's byte counts if the amplification limit delayed this packet, or None.

    On a fast link the delayed packets leave in one burst, so it first checks before that burst.
    """
    data = [each.sent for each in every if each.sender == "server" and not each.is_bare]
    for gap_ms in (PROMPT_MS, 0):
        time = max((sent for sent in data if sent < packet.sent - gap_ms), default=None)
        if time is not None and (balance := _balance(every, time)) and balance.is_spent:
            return balance
    return None


def _balance(every: Sequence[Packet], time: float) -> Balance | None:
    """Returns the server's byte counts at `time`, or None if it had validated the address."""
    heard = [each for each in every if each.sender == "client" and each.arrived <= time]
    if any(cast(Datagram, each).proves_address for each in heard):
        return None
    said = [each for each in every if each.sender == "server" and each.sent <= time]
    return Balance(*(sum(len(each.payload) for each in side) for side in (heard, said)))


class _Sender(Sender):
    def __init__(self, every: Sequence[Packet], end: End, rtt_ms: float, window: int) -> None:
        super().__init__(every, end, rtt_ms, window)
        # The limit ends at address validation, so later packets skip the slow check for it.
        proofs = (
            each.arrived
            for each in every
            if each.sender == "client" and cast(Datagram, each).proves_address
        )
        self._limited_until = min(proofs, default=math.inf) + PROMPT_MS
        self._every = every

    def _lifted_limit(
        self, packet: Packet, said: Sequence[Packet], heard: Sequence[Packet]
    ) -> Cause:
        is_new = packet.sender == "server" and not packet.repeats
        if is_new and packet.sent < self._limited_until and _spent_before(self._every, packet):
            return Cause.AMPLIFICATION
        # QUIC runs in user space, so the sender may not yet have read the newest captured ACKs.
        read = heard[: self._heard_by(packet.sent - PROMPT_MS)]
        return super()._lifted_limit(packet, said, [*read[-1:], heard[-1]] if read else heard)

    def _follows_loss(
        self, packet: Packet, said: Sequence[Packet], heard: Sequence[Packet]
    ) -> bool:
        """Only a timer sends a datagram that holds no data and is no ACK."""
        return not any(cast(Datagram, packet).pieces) or super()._follows_loss(packet, said, heard)


class QuicConnection(Connection):
    sender = _Sender

    def _read(self, at_client: Sequence[Frame], at_server: Sequence[Frame], key_log: str) -> None:
        captured, suite = (
            datagrams.join(at_client, at_server, self.cell["mtu"]),
            self.cell["cipher"],
        )
        hello = [each for each in captured if each.sender == "client"][:1]
        datagrams.decrypt(hello, suite, "")
        self.secrets = messages.secrets_of([Contents(hello).client_random], key_log)
        datagrams.decrypt(captured, suite, self.secrets)
        datagrams.relate(captured)
        self.packets = packets.until(captured, self.end_ms, self.cell["rtt_ms"])
        self._contents = Contents(captured)

    def contents(self, packet: Packet) -> list[str]:
        return self._contents.of(cast(Datagram, packet))

    def _allowance(self, packet: Packet) -> str:
        spent = _spent_before(self.packets, packet)
        assert spent
        return (
            f"the server may send three times the {spent.received:,} bytes it has received, and has"
            f" sent {spent.sent:,}"
        )

    def _mishap(self, packet: Packet, cause: Cause) -> str:
        if self.contents(packet) == ["PING"]:
            return f"nothing came, so the {packet.sender} probes with a PING"
        return super()._mishap(packet, cause)
