"""What QUIC's amplification limit does to the handshakes of many samples."""

import numpy as np

from lastbyte.analysis.findings.tcp import Connections
from lastbyte.paired import Flags, Values
from lastbyte.scenario.link import TCP_HEADER_BYTES, UDP_HEADER_BYTES

_INITIAL_WINDOW_DATAGRAMS = 10
_FIRST_DATAGRAM_BYTES = 1200


def initial_window_bytes(segment_bytes: Values | int) -> Values | int:
    """A datagram holds more than a TCP segment, by the difference between their headers."""
    return _INITIAL_WINDOW_DATAGRAMS * (segment_bytes + TCP_HEADER_BYTES - UDP_HEADER_BYTES)


def flight_bytes(side: Connections) -> Values:
    """The server's handshake bytes. Taking the cell's minimum leaves out retransmissions."""
    return side.least_in_cell("quic_flight_bytes")


def is_limited(side: Connections) -> Flags:
    """Whether the amplification limit stops the server partway through its handshake flight.

    False over TCP, after a Retry, and where the initial congestion window stops the server first.
    """
    allowance = side.least_in_cell("quic_allowance_bytes")
    return (flight_bytes(side) > allowance) & (allowance < initial_window_bytes(side.segment))


def amplification_ms(side: Connections) -> Values:
    """How long a server at the amplification limit sits idle, waiting for the client's first ACK.

    The client pads that ACK's datagram to the same size as its Initial datagrams.
    """
    ack_ms = side.sending_ms(side["initial_datagram_bytes"], "up")
    busy_ms = side.sending_ms(_allowed(side) - _FIRST_DATAGRAM_BYTES, "down")
    return np.where(is_limited(side), np.maximum(side.rtt_ms + ack_ms - busy_ms, 0), 0)


def window_waiting_ms(side: Connections) -> Values:
    """How long the server waits for its congestion window in the handshake, over QUIC or TCP.

    Bytes sent before QUIC's amplification limit are acknowledged first, which enlarges the window.
    """
    allowed = _allowed(side)
    window = (initial_window_bytes(side.segment) + allowed) / side.segment
    flight = flight_bytes(side)
    over_quic = side.waiting_ms(flight - allowed, window, "down")
    return np.where(np.isnan(flight), side.handshake_waiting_ms("down"), over_quic)


def _allowed(side: Connections) -> Values:
    return np.where(is_limited(side), side.least_in_cell("quic_allowance_bytes"), 0)
