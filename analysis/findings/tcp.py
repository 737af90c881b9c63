"""Models TCP's slow start, to predict the sending and waiting times of many samples at once."""

import numpy as np

from lastbyte.analysis.columns import Columns
from lastbyte.analysis.statistics.pools import Indices
from lastbyte.paired import Flags, Values
from lastbyte.scenario.link import ETHERNET_HEADER_BYTES, IP_HEADER_BYTES, TCP_HEADER_BYTES

FIRST_RECEIVE_WINDOW = 65_535
"""The largest receive window that a SYN can offer, in bytes."""
_MOST_DOUBLINGS = 14


class Connections:
    """Some rows of a run's samples. A direction is `down` or `up`."""

    def __init__(self, samples: Columns, rows: Indices) -> None:
        self._samples, self.rows = samples, rows
        self.rtt_ms = self["rtt_ms"]
        self.segment = (
            self["mtu"]
            - TCP_HEADER_BYTES
            - np.where(self["ip"] == 6, IP_HEADER_BYTES[6], IP_HEADER_BYTES[4])
        )

    def __getitem__(self, column: str) -> Values:
        return self._samples.column(column)[self.rows]

    @property
    def response_bytes(self) -> Values:
        return self._samples.response_bytes[self.rows]

    def least_in_cell(self, column: str) -> Values:
        return self._samples.least_in_cell(column)[self.rows]

    def handshake_bytes(self, direction: str) -> Values:
        return self[f"handshake_bytes_{direction}"]

    def window(self, direction: str) -> Values:
        return self["initcwnd" if direction == "down" else "client_initcwnd"]

    def sending_ms(self, size: Values, direction: str) -> Values:
        """The time that bytes take at the link's rate."""
        rate = self["bandwidth_mbit" if direction == "down" else "uplink_mbit"]
        wire_bytes = size / self.segment * (self["mtu"] + ETHERNET_HEADER_BYTES)
        return np.asarray(wire_bytes * 8 / rate / 1000)

    def waiting_ms(self, size: Values, window: Values, direction: str) -> Values:
        """How long the link is idle while a sender waits for ACKs, doubling its window each time.

        On a slow link the first ACK is back before the window is sent, and the wait is shorter.
        """
        packet_ms = self.sending_ms(self.segment, direction)
        waiting, left = np.zeros(len(size)), size / self.segment
        for doublings in range(_MOST_DOUBLINGS):
            flight = window * 2**doublings
            left = left - flight
            waiting += np.where(left > 0, np.maximum(self.rtt_ms - (flight - 1) * packet_ms, 0), 0)
        return waiting

    def handshake_waiting_ms(self, direction: str) -> Values:
        return self.waiting_ms(self.handshake_bytes(direction), self.window(direction), direction)

    @property
    def retransmissions(self) -> Values:
        return np.nan_to_num(self["retransmissions_up"]) + np.nan_to_num(
            self["retransmissions_down"]
        )

    @property
    def can_fill_queue(self) -> Flags:
        at_once = np.where(np.isnan(self["size_bytes"]), self.response_bytes, self["size_bytes"])
        sent = np.fmax(at_once + self.handshake_bytes("down"), self.handshake_bytes("up"))
        return np.asarray(sent / self.segment > self["queue"])
