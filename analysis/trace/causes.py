"""Why a packet left when it did, judged by the packets that its sender had received and sent."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from enum import StrEnum
from itertools import pairwise
from typing import NamedTuple

from lastbyte.analysis.trace.packets import PEER, End, Packet

PROMPT_MS = 2.0
"""The kernel answers a packet within this time, and all of its timers are longer."""
TIMER_SLACK_MS = 12.0


class Cause(StrEnum):
    ROUND_TRIP = "round trip"
    BANDWIDTH = "bandwidth"
    AMPLIFICATION = "amplification limit"
    CONGESTION_WINDOW = "congestion window"
    RECEIVE_WINDOW = "receive window"
    TIMEOUT = "retransmission timeout"
    RECOVERY = "loss recovery"
    DELAYED_ACK = "delayed ACK"
    HELD_BACK = "held by the sender"
    COMPUTATION = "computation"
    UNFINISHED = "never finished"


class Release(NamedTuple):
    """Why a packet was not sent sooner, and the earlier packet at which its wait began."""

    cause: Cause
    after: Packet
    crossing: Cause | None = None
    """The cause to which `after`'s time on the link is charged. None if this end sent `after`."""


class Sender:
    def __init__(self, packets: Sequence[Packet], end: End, rtt_ms: float, window: int) -> None:
        self._rtt_ms, self._initial_window = rtt_ms, window
        self._said = [each for each in packets if each.sender == end and not each.is_bare]
        self._heard = [each for each in packets if each.sender == PEER[end] and each.delivered]
        self._losses = [each for each in packets if each.lost]

    def release(self, packet: Packet) -> Release | None:
        """Returns None for the first SYN, which waited for nothing."""
        said = self._said[: bisect_left(self._said, packet.sent, key=lambda each: each.sent)]
        heard = self._heard[: self._heard_by(packet.sent)]
        if packet.is_bare:
            cause = Cause.COMPUTATION if _is_prompt(packet, heard[-1]) else Cause.DELAYED_ACK
            return Release(cause, heard[-1], Cause.ROUND_TRIP)
        news = heard[self._heard_by(said[-1].sent) :] if said else heard
        if not packet.repeats and (question := self._question(packet, news)):
            return Release(Cause.COMPUTATION, question, Cause.ROUND_TRIP)
        if not said:
            return None
        if news and _is_prompt(packet, news[-1]):
            cause = self._lifted_limit(packet, said, heard)
            return Release(cause, news[-1], cause)
        return self._unprompted(packet, said, heard, news)

    def _heard_by(self, time: float) -> int:
        return bisect_right(self._heard, time, key=lambda each: each.arrived)

    def _question(self, packet: Packet, news: Sequence[Packet]) -> Packet | None:
        """Returns the peer's data that this packet answers, unless the packet awaited an ACK."""
        question = next((each for each in reversed(news) if each.advances), None)
        if question and question is not news[-1] and _is_prompt(packet, news[-1]):
            return question if packet.sent - question.arrived < self._rtt_ms / 2 else None
        return question

    def _lifted_limit(
        self, packet: Packet, said: Sequence[Packet], heard: Sequence[Packet]
    ) -> Cause:
        """Returns what had blocked `packet` until the latest packet from the peer arrived."""
        if packet.repeats:
            return Cause.ROUND_TRIP if packet.is_syn else Cause.RECOVERY
        before = heard[-2:][0]
        if packet.stop > before.acknowledged + before.window:
            return Cause.RECEIVE_WINDOW
        in_flight = sum(each.segments for each in said if each.stop > before.acknowledged)
        # Only a loss makes the congestion window smaller than it began.
        if in_flight < self._initial_window and not any(each.repeats for each in said):
            return Cause.HELD_BACK
        return Cause.CONGESTION_WINDOW

    def _unprompted(
        self,
        packet: Packet,
        said: Sequence[Packet],
        heard: Sequence[Packet],
        news: Sequence[Packet],
    ) -> Release:
        silence = packet.sent - said[-1].sent
        if packet.repeats and news and self._allows_for_reordering(packet, news[-1]):
            return Release(Cause.RECOVERY, news[-1], Cause.RECOVERY)
        if silence > max(self._rtt_ms, PROMPT_MS) and self._follows_loss(packet, said, heard):
            if restart := _last_progress(heard, len(news)):
                return Release(Cause.TIMEOUT, restart, Cause.TIMEOUT)
            return Release(Cause.TIMEOUT, said[-1])
        if packet.repeats:
            return Release(Cause.RECOVERY, said[-1])
        return Release(Cause.COMPUTATION if silence < PROMPT_MS else Cause.HELD_BACK, said[-1])

    def _allows_for_reordering(self, packet: Packet, report: Packet) -> bool:
        """After a SACK shows a gap, TCP waits part of a round trip, in case of reordering."""
        waited = packet.sent - report.arrived
        return report.reports_a_hole and waited < self._rtt_ms / 2 + TIMER_SLACK_MS

    def _follows_loss(
        self, packet: Packet, said: Sequence[Packet], heard: Sequence[Packet]
    ) -> bool:
        """Whether a loss timer may have sent the packet: a retransmission or a tail loss probe."""
        acknowledged = heard[-1].acknowledged if heard else -1
        oldest = next((each for each in said if each.stop > acknowledged), packet)
        lost_since = any(oldest.sent <= each.sent < packet.sent for each in self._losses)
        return bool(packet.repeats) or lost_since


def _is_prompt(packet: Packet, arrival: Packet) -> bool:
    return packet.sent - arrival.arrived < PROMPT_MS


def _last_progress(heard: Sequence[Packet], recent: int) -> Packet | None:
    """Returns the latest recent ACK of new data, which restarted the retransmission timer."""
    pairs = pairwise(heard[-recent - 1 :])
    progress = [late for early, late in pairs if late.acknowledged > early.acknowledged]
    return progress[-1] if progress else None
