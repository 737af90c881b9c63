"""Lays out connections on one time axis, in the page's pixels."""

import math
import textwrap
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from lastbyte.analysis.text import wording
from lastbyte.analysis.trace.causes import Cause
from lastbyte.analysis.trace.connection import Connection, length
from lastbyte.analysis.trace.packets import End, Packet
from lastbyte.analysis.trace.waits import Wait

ROUND_TRIP_PX = 130
LEAST_HEIGHT_PX, MOST_HEIGHT_PX = 520, 3600
FOLDED_ROUND_TRIPS = 1.5
TICK_PX = 70
# Text is placed for the narrowest screen, so that it never overlaps on any.
LINE_PX = 15
FLIGHT_CHARACTERS = 19
WAIT_CHARACTERS = (13, 22)
"""On a phone, and on a desktop."""
LOST_AT = 0.55


class Axis:
    """A linear axis on which long silences are drawn shorter, to leave room for the packets."""

    def __init__(self, connections: Sequence[Connection]) -> None:
        rtt_ms = max(connections[0].cell["rtt_ms"], 0.1)
        sent = [packet.sent for each in connections for packet in each.packets]
        arrived = [p.arrived for each in connections for p in each.packets if p.delivered]
        self._times = np.unique([*sent, *arrived, *(each.end_ms for each in connections)])
        gaps = np.diff(self._times)
        # On a slow link a gap between packets does not count as a silence.
        longest = max(FOLDED_ROUND_TRIPS * rtt_ms, *map(_largest_packet_ms, connections))
        shown = np.where(gaps > 2 * longest, longest, gaps)
        height = np.clip(shown.sum() * ROUND_TRIP_PX / rtt_ms, LEAST_HEIGHT_PX, MOST_HEIGHT_PX)
        self._px_per_ms = height / shown.sum()
        self._places = np.concatenate([[0], np.cumsum(shown * self._px_per_ms)])
        self.folds = [self._times[index : index + 2] for index in np.flatnonzero(shown < gaps)]

    def __call__(self, time_ms: float) -> float:
        return round(float(np.interp(time_ms, self._times, self._places)), 1)

    def ticks(self, end_ms: float) -> Iterator[tuple[float, str]]:
        least = TICK_PX / self._px_per_ms
        power = 10.0 ** math.floor(math.log10(least))
        step = next(power * factor for factor in (1, 2, 5, 10) if power * factor >= least)
        edges = [0, *(edge for fold in self.folds for edge in fold), math.inf]
        for start, stop in zip(edges[::2], edges[1::2], strict=True):
            # The first tick after a shortened silence shows how long it was.
            rounded = np.arange(math.ceil(start / step + 0.3) * step, min(stop, end_ms), step)
            for time in (start, *rounded) if start <= end_ms else ():
                yield self(time), f"{round(time, 0 if step >= 1 else 2):,g}"


def _largest_packet_ms(connection: Connection) -> float:
    mbit = min(connection.cell["bandwidth_mbit"], connection.cell["uplink_mbit"])
    return float(max(packet.wire_bytes for packet in connection.packets) * 0.008 / mbit)


class Arrow(NamedTuple):
    """x goes from 0 at the client to 100 at the server."""

    left_at: tuple[float, float]
    ended_at: tuple[float, float]
    kinds: str
    tip: str


class Label(NamedTuple):
    top: float
    height: float
    kind: str
    text: str
    detail: str = ""

    def overlaps(self, other: "Label") -> bool:
        return self.top < other.top + other.height and other.top < self.top + self.height


class Timeline:
    def __init__(self, connection: Connection, axis: Axis) -> None:
        self._connection, self._axis = connection, axis
        self.end = axis(connection.end_ms)
        self.ticks = list(axis.ticks(connection.end_ms))
        self.folds = [
            (axis(start) + axis(stop)) / 2
            for start, stop in axis.folds
            if stop <= connection.end_ms
        ]
        self.arrows = [self._arrow(packet) for packet in sorted(connection.packets, key=_layer)]
        self.flights = list(self._flights())
        self.bars = [
            Label(
                axis(wait.start), axis(wait.stop) - axis(wait.start), kind(wait.cause), wait.cause
            )
            for wait in connection.waits
            if axis(wait.stop) - axis(wait.start) >= 0.2
        ]
        self.waits = self._wait_labels()
        self.height = max(self.end, *(label.top + label.height for label in self.flights))

    def _arrow(self, packet: Packet) -> Arrow:
        connection, axis = self._connection, self._axis
        half_trip = max(connection.cell["rtt_ms"] / 2, 1e-3)
        if packet.delivered:
            share, time = 1.0, packet.arrived
        elif packet.lost:
            share, time = LOST_AT, packet.sent + half_trip * LOST_AT
        else:
            share = min((connection.end_ms - packet.sent) / half_trip, LOST_AT)
            time = connection.end_ms
        start, stop = (0, 100 * share) if packet.sender == "client" else (100, 100 - 100 * share)
        marks = {"bare": packet.is_bare, "again": packet.repeats, "lost": packet.lost}
        again = " again" if packet.repeats else ""
        return Arrow(
            (start, axis(packet.sent)),
            (round(stop, 1), axis(time)),
            " ".join([packet.sender, *(name for name in marks if marks[name])]),
            f"{', '.join(connection.contents(packet))}: {len(packet.payload):,} bytes,"
            f" sent{again} at {packet.sent:.2f} ms, {packet.fate}",
        )

    def _flights(self) -> Iterator[Label]:
        """Labels each burst. The response may fill most bursts, so only its first is named."""
        named: set[tuple[End, str]] = set()
        free_from = -math.inf
        for burst in self._bursts():
            end = burst[0].sender
            sent = dict.fromkeys(
                (name, bool(packet.repeats))
                for packet in burst
                for name in self._connection.contents(packet)
                if name != "response" or (end, name) not in named
            )
            text = ", ".join(
                f"{name} again" if again else f"more {name}" if (end, name) in named else name
                for name, again in sent
            )
            named.update((end, name) for name, _ in sent)
            if height := _height(text, FLIGHT_CHARACTERS):
                top = max(self._axis(burst[0].sent) - height, free_from)
                yield Label(top, height, end, text)
                free_from = top + height

    def _bursts(self) -> list[list[Packet]]:
        """Packets of one end that leave too close together to be labelled apart."""
        data = [packet for packet in self._connection.packets if not packet.is_bare]
        bursts = [data[:1]]
        for earlier, later in pairwise(data):
            apart = self._axis(later.sent) - self._axis(earlier.sent) > LINE_PX
            if apart or later.sender != earlier.sender:
                bursts.append([])
            bursts[-1].append(later)
        return bursts

    def _wait_labels(self) -> list[Label]:
        """The longest waits get their labels placed first."""
        labels: list[Label] = []
        for run in sorted(self._connection.long_waits, key=length, reverse=True):
            label = self._wait_label(run)
            if not any(map(label.overlaps, labels)):
                labels.append(label)
        return sorted(labels)

    def _wait_label(self, run: Sequence[Wait]) -> Label:
        """Labels a long wait. The detail is shown only on screens where it fits beside the bar."""
        top = self._axis(run[0].start)
        room = self._axis(run[-1].stop) - top
        text = f"{wording.milliseconds(length(run))} {run[0].cause}"
        detail = self._connection.describe(run)
        narrow, wide = (_height(text, n) + _height(detail, n + 2) for n in WAIT_CHARACTERS)
        brief = _height(text, WAIT_CHARACTERS[0])
        choices = {"roomy": narrow, "tight": max(wide, brief)}
        fit = next((fit for fit in choices if choices[fit] < room - LINE_PX / 2), "brief")
        height = choices.get(fit, brief)
        inset = min((room - height) / 2, ROUND_TRIP_PX / 2)
        return Label(top + inset, height, f"{kind(run[0].cause)} {fit}", text, detail)


def _layer(packet: Packet) -> tuple[bool, ...]:
    """Rare packets, such as lost ones, are drawn on top."""
    return packet.lost, bool(packet.repeats), not packet.is_bare


def kind(cause: Cause) -> str:
    """Returns the cause's class in the style sheet."""
    return cause.name.lower().replace("_", "-")


def _height(text: str, characters: int) -> int:
    return LINE_PX * len(textwrap.wrap(text, characters, break_long_words=False))
