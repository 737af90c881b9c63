"""Rough guesses at a cell's time and cost. They order and pace a sweep, and are never reported."""

import math
from collections import Counter
from dataclasses import dataclass
from functools import cache

from lastbyte.scenario import Cell
from lastbyte.scenario.pages.page import MOST_H1_CONNECTIONS, Page
from lastbyte.testbed.certificates import approximate_bytes
from lastbyte.testbed.host.tcp import LARGEST_SEND_BUFFER
from lastbyte.testbed.links.tun import merge_after, merge_within_ms

USUAL_HANDSHAKE_CPU_MS = 1.3
PACKET_CPU_MS = {"path": 0.022, "sender": 0.018}
SLOW_LINK_FACTOR = 1.3  # there each packet wakes the programs by itself
MERGED_SEGMENT_CPU_MS = 0.003
UNMERGED_SEGMENTS = 250  # the first of each flight, in slow start
QUIC_PACKET_CPU_MS = {"dense": 0.03, "sparse": 0.075}  # the programs also handle the ACKs
SOCKETS_CPU_MS = 0.45
USUAL_PACKETS_CPU_MS = 8
HEAVY_CPU_MS = 20
KEY_SHARE_BYTES = 1200


@dataclass(frozen=True)
class Forecast:
    handshake_ms: float
    total_ms: float
    slowest_ms: float
    """Of a thousand samples."""
    packets_cpu_ms: float
    peak_load: float
    """The share of a core that its packets take while the link is full."""
    buffered_bytes: int
    """The most that its sockets hold."""
    connections: int

    @property
    def bulk_cpu_ms(self) -> float:
        """The part of the packets' CPU time that only a long transfer has."""
        return max(self.packets_cpu_ms / self.connections - USUAL_PACKETS_CPU_MS, 0)

    @property
    def is_heavy(self) -> bool:
        """Whether one such transfer takes so much of a core that it must run alone."""
        return self.packets_cpu_ms > max(self.total_ms / 2, HEAVY_CPU_MS)


def forecast(cell: Cell) -> Forecast:
    segment = cell.segment_bytes
    flight = approximate_bytes(cell.chain) + cell.group.server_bytes + KEY_SHARE_BYTES
    sizes = cell.response_sizes
    connections, exchanges, pauses_ms = _shape(cell)
    packets = (connections * flight + sum(sizes)) / segment + 2 * len(sizes[1:])
    rounds = exchanges + math.ceil(math.log2(packets / connections / cell.initcwnd + 1))
    byte_ms = 0.008 / cell.bandwidth_mbit
    clean_ms = rounds * cell.rtt_ms + packets * segment * byte_ms + pauses_ms

    clean_ms = max(clean_ms, cell.rtt_ms * sum(sizes) / LARGEST_SEND_BUFFER)

    loss = min(cell.loss_pct / 100, 0.4)
    # Loss holds the window near 1.2 / sqrt(loss), and each lost SYN doubles a wait of a second.
    total_ms = clean_ms + packets / connections * cell.rtt_ms * math.sqrt(loss) / 1.2 + 2000 * loss
    losses_in_a_row = math.log(1000) / -math.log(2 * loss) if loss else 0
    each_cpu_ms = _packets_cpu_ms(cell, packets / connections, segment * byte_ms)
    return Forecast(
        handshake_ms=2 * cell.rtt_ms + flight * byte_ms,
        total_ms=total_ms,
        slowest_ms=clean_ms + 2 * (total_ms - clean_ms) + 1000 * (2**losses_in_a_row - 1),
        packets_cpu_ms=connections * (SOCKETS_CPU_MS + each_cpu_ms),
        peak_load=connections * each_cpu_ms / (packets * segment * byte_ms),
        buffered_bytes=min(sum(sizes) if cell.page else cell.size_bytes, LARGEST_SEND_BUFFER),
        connections=connections,
    )


def _packets_cpu_ms(cell: Cell, segments: float, segment_ms: float) -> float:
    """`segment_ms` is one segment's time on the wire."""
    if cell.protocol == "h3":
        is_sparse = segment_ms > 0.05 or cell.loss_pct > 1
        return segments * QUIC_PACKET_CPU_MS["sparse" if is_sparse else "dense"]
    each_ms = PACKET_CPU_MS[cell.placement] * (SLOW_LINK_FACTOR if segment_ms > 0.05 else 1)
    in_a_frame = max(1, merge_within_ms(cell) / segment_ms)
    unmerged = max(UNMERGED_SEGMENTS, 3 * merge_after(cell))  # slow start sends twice as many first
    merged = max(0, segments - unmerged) if in_a_frame > 1 else 0
    return (segments - merged) * each_ms + merged * (MERGED_SEGMENT_CPU_MS + each_ms / in_a_frame)


def _shape(cell: Cell) -> tuple[int, int, float]:
    """The connections, and the round trips and pauses that follow one another."""
    if cell.page:
        return _page_shape(cell.page, MOST_H1_CONNECTIONS if cell.protocol == "h1" else 1)
    return 1, 1 + len(cell.response_sizes), 0


@cache
def _page_shape(page: Page, most_per_origin: int) -> tuple[int, int, float]:
    paths: dict[int | None, tuple[int, float]] = {None: (0, 0)}
    origins: Counter[int] = Counter()
    for number, request in enumerate(page.requests):
        trips, pauses_ms = paths[request.after]
        paths[number] = trips + (1 if origins[request.origin] else 3), pauses_ms + request.pause_ms
        origins[request.origin] += 1
    connections = sum(min(count, most_per_origin) for count in origins.values())
    return connections, max(path[0] for path in paths.values()), max(p[1] for p in paths.values())
