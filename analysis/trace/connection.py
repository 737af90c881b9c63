"""One captured connection, read and explained."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from lastbyte.analysis.text import wording
from lastbyte.analysis.trace import messages, packets, waits
from lastbyte.analysis.trace.causes import Cause, Sender
from lastbyte.analysis.trace.packets import PEER, Frame, Packet
from lastbyte.analysis.trace.waits import Wait

LEAST_LONG_WAIT_MS = 1.0


class Connection:
    sender: type[Sender] = Sender

    def __init__(
        self,
        cell: Mapping[str, Any],
        row: Mapping[str, Any],
        at_client: Sequence[Frame],
        at_server: Sequence[Frame],
        key_log: str,
    ) -> None:
        self.cell, self.row = cell, row
        self.origin_ns = at_client[0][0]
        self.end_ms: float = row.get("ttlb_ms") or row["elapsed_ms"]
        self._read(at_client, at_server, key_log)
        self.waits = waits.explain(
            self.packets, cell, self.end_ms, row["status"] == "ok", self.sender
        )
        self.long_waits = waits.long_waits(self.waits, max(cell["rtt_ms"] / 4, LEAST_LONG_WAIT_MS))

    def _read(self, at_client: Sequence[Frame], at_server: Sequence[Frame], key_log: str) -> None:
        captured = packets.join(at_client, at_server, self.cell["mtu"])
        self.packets = packets.until(captured, self.end_ms, self.cell["rtt_ms"])
        self.secrets = messages.own_secrets(self.packets, key_log)
        self.messages = {
            end: messages.read(self.packets, end, self.secrets, self.cell["cipher"]) for end in PEER
        }

    @property
    def time_by_cause(self) -> dict[Cause, float]:
        return {cause: length(w for w in self.waits if w.cause == cause) for cause in Cause}

    def contents(self, packet: Packet) -> list[str]:
        if packet.is_syn:
            return ["SYN" if packet.sender == "client" else "SYN-ACK"]
        if not packet.payload:
            return ["RST" if packet.is_reset else "ACK" if packet.is_bare else "FIN"]
        own = self.messages[packet.sender]
        return messages.names_in(packet, own) or ["TLS data"]

    def describe(self, run: Sequence[Wait]) -> str:
        """What one long wait was for."""
        packet, cause = run[0].packet, run[0].cause
        what, end = self._subject(packet), packet.sender
        match cause:
            case Cause.ROUND_TRIP:
                return self._exchange(run)
            case Cause.BANDWIDTH:
                end = max(run, key=lambda wait: wait.length).packet.sender
                mbit = self.cell["uplink_mbit" if end == "client" else "bandwidth_mbit"]
                return f"the {end}'s bytes cross at {wording.rate(mbit)}"
            case Cause.CONGESTION_WINDOW:
                return f"{self._window(packet)} is full: {what} waits for an ACK"
            case Cause.AMPLIFICATION:
                return f"{self._allowance(packet)}: {what} waits for an ACK"
            case Cause.RECEIVE_WINDOW:
                return f"the {PEER[end]}'s window is full: {what} waits for an ACK"
            case Cause.TIMEOUT | Cause.RECOVERY:
                return self._mishap(packet, cause)
            case Cause.DELAYED_ACK:
                return f"the {end} holds back its ACK"
            case Cause.HELD_BACK:
                return f"the {end} holds back {what}: pacing, Nagle's algorithm or a slow writer"
            case Cause.COMPUTATION:
                return f"the {end} works on {what}"
            case Cause.UNFINISHED:
                return f"the connection ends: {self.row['status']}"

    def _exchange(self, run: Sequence[Wait]) -> str:
        question, answer = self.contents(run[0].packet)[0], self.contents(run[-1].packet)[0]
        if len(run) == 1:
            return f"one way: {question}"
        return f"{'request' if answer == 'response' else question} → {answer}"

    def _subject(self, packet: Packet) -> str:
        name = self.contents(packet)[0]
        return f"the {name}" if name in messages.DATA_NAMES.values() else name

    def _window(self, packet: Packet) -> str:
        earlier = (each for each in self.packets if each.sent < packet.sent)
        cut = any(each.repeats and each.sender == packet.sender for each in earlier)
        return f"the {packet.sender}'s window{', cut by loss,' if cut else ''}"

    def _allowance(self, packet: Packet) -> str:
        raise NotImplementedError("only QUIC has an amplification limit")

    def _mishap(self, packet: Packet, cause: Cause) -> str:
        sender, what = packet.sender, self._subject(packet)
        if not packet.repeats:
            return f"no ACK came, so the {sender} probes with new data"
        part = what if packet.is_syn else f"a packet of {what}"
        if packet.repeats.delivered:
            return f"{part} was not acknowledged in time, and is sent again"
        told = "its timer runs out" if cause == Cause.TIMEOUT else "an ACK shows the gap"
        return f"{part} was lost; the {sender} resends it when {told}"


def length(run: Iterable[Wait]) -> float:
    return sum(wait.length for wait in run)
