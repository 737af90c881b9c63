"""What QUIC's amplification limit does to the handshakes of many samples."""

import numpy as np

from lastbyte.analysis.findings.tcp import Connections
from lastbyte.paired import Flags, Values

INITIAL_WINDOW_BYTES = 14_720
_FIRST_DATAGRAM_BYTES = 1200


def flight_bytes(side: Connections) -> Values:
    """The server's datagrams in the handshake, without those that loss made it send again."""
    return side.least_in_cell("quic_flight_bytes")


def is_limited(side: Connections) -> Flags:
    """False over TCP and after a Retry, and where the congestion window is the lower limit."""
    allowance = side.least_in_cell("quic_allowance_bytes")
    return (flight_bytes(side) > allowance) & (allowance < INITIAL_WINDOW_BYTES)


def amplification_ms(side: Connections) -> Values:
    """How long the link is idle until the client's first ACK, which is padded like its hello."""
    ack_ms = side.sending_ms(side["initial_datagram_bytes"], "up")
    busy_ms = side.sending_ms(_allowed(side) - _FIRST_DATAGRAM_BYTES, "down")
    return np.where(is_limited(side), np.maximum(side.rtt_ms + ack_ms - busy_ms, 0), 0)


def window_waiting_ms(side: Connections) -> Values:
    """The server's waits for its congestion window, which the allowed bytes have opened further.

    Over TCP there are no such bytes.
    """
    allowed = _allowed(side)
    window = (INITIAL_WINDOW_BYTES + allowed) / side.segment
    flight = flight_bytes(side)
    over_quic = side.waiting_ms(flight - allowed, window, "down")
    return np.where(np.isnan(flight), side.handshake_waiting_ms("down"), over_quic)


def _allowed(side: Connections) -> Values:
    return np.where(is_limited(side), side.least_in_cell("quic_allowance_bytes"), 0)
