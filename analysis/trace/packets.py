"""The captures of a connection's two ends, joined into one list of packets, arrived or lost."""

import heapq
import math
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Literal, TypeVar

import dpkt
from dpkt.tcp import TCP_OPT_SACK, TCP_OPT_WSCALE, TH_ACK, TH_FIN, TH_RST, TH_SYN

End = Literal["client", "server"]
PEER: dict[End, End] = {"client": "server", "server": "client"}
Frame = tuple[int, bool, bytes]
"""When it was seen in nanoseconds, whether it was outgoing, and its bytes."""

SEQUENCE_SPACE = 1 << 32


@dataclass(eq=False)
class Packet:
    """Times are milliseconds from the first SYN. Offsets count an end's bytes, from -1 for SYN."""

    sender: End
    frame: bytes
    transport: Any
    sent: float
    arrived: float
    """Infinite if it did not arrive."""
    segments: int
    """How many TCP segments it holds. With segmentation offload, a captured packet has several."""
    start: int = 0
    acknowledged: int = 0
    window: int = 0
    lost: bool = False
    """A packet that is neither delivered nor lost was in flight when the connection ended."""
    repeats: "Packet | None" = None
    """For a retransmission, the latest earlier packet that carried its first byte."""
    advances: bool = False
    """Whether it delivered the next bytes in order, so that the receiver could read more."""

    @property
    def payload(self) -> bytes:
        return bytes(self.transport.data)

    @property
    def delivered(self) -> bool:
        return self.arrived < math.inf

    @property
    def fate(self) -> str:
        if self.delivered:
            return f"arrived at {self.arrived:.2f} ms"
        return "lost" if self.lost else "on its way at the end"

    @property
    def wire_bytes(self) -> int:
        return len(self.payload) + self.segments * (len(self.frame) - len(self.payload))

    @property
    def is_syn(self) -> bool:
        return bool(self.transport.flags & TH_SYN)

    @property
    def is_reset(self) -> bool:
        return bool(self.transport.flags & TH_RST)

    @property
    def stop(self) -> int:
        return self.start + len(self.payload) + bool(self.transport.flags & (TH_SYN | TH_FIN))

    @property
    def is_bare(self) -> bool:
        """Whether it holds nothing that must be acknowledged."""
        return self.stop == self.start

    @property
    def options(self) -> dict[int, bytes]:
        return dict(dpkt.tcp.parse_opts(self.transport.opts))

    @property
    def reports_a_hole(self) -> bool:
        return TCP_OPT_SACK in self.options


P = TypeVar("P", bound=Packet)


def join(at_client: Sequence[Frame], at_server: Sequence[Frame], mtu: int) -> list[Packet]:
    """Every packet, in the order of sending."""
    origin = at_client[0][0]
    up = list(one_way("client", at_client, at_server, origin, mtu, Packet))
    down = list(one_way("server", at_server, at_client, origin, mtu, Packet))
    for own, others in ((up, down), (down, up)):
        _count_from_syn(own, others)
        _find_repeats(own)
        _find_advances(own)
    return sorted(up + down, key=lambda packet: packet.sent)


def until(packets: Iterable[Packet], end_ms: float, rtt_ms: float) -> list[Packet]:
    """The packets sent before the end, each marked as arrived or lost by then."""
    kept = [packet for packet in packets if packet.sent <= end_ms and not _is_farewell(packet)]
    for end in PEER:
        own = [packet for packet in kept if packet.sender == end]
        for packet in own:
            if packet.arrived > end_ms:
                packet.arrived, packet.advances = math.inf, False
        arrivals = [(each.sent, each.arrived) for each in own if each.delivered]
        # A lane keeps its packets in order, so one is lost when it is overtaken, or long overdue.
        overdue = end_ms - rtt_ms - max((arrived - sent for sent, arrived in arrivals), default=0)
        horizon = max([overdue, *(sent for sent, _ in arrivals)])
        for packet in own:
            packet.lost = not packet.delivered and packet.sent < horizon
    return kept


def _is_farewell(packet: Packet) -> bool:
    return packet.sender == "client" and packet.is_reset


def one_way(
    sender: End, near: Sequence[Frame], far: Sequence[Frame], origin: int, mtu: int, kind: type[P]
) -> Iterator[P]:
    arrivals: defaultdict[object, deque[float]] = defaultdict(deque)
    for time_ns, outgoing, frame in far:
        if not outgoing:
            arrivals[_identity(_ip(frame))].append((time_ns - origin) / 1e6)
    for time_ns, outgoing, frame in sorted(near):
        if outgoing:
            ip = _ip(frame)
            times = arrivals[_identity(ip)]
            arrived = times.popleft() if times else math.inf
            headers = len(frame) - dpkt.ethernet.ETH_HDR_LEN - len(ip.data.data)
            segments = max(1, math.ceil(len(ip.data.data) / (mtu - headers)))
            yield kind(sender, frame, ip.data, (time_ns - origin) / 1e6, arrived, segments)


def _ip(frame: bytes) -> Any:
    return dpkt.ethernet.Ethernet(frame).data


def _identity(ip: Any) -> object:
    """The fields that a router does not change, which identify a packet at both ends."""
    if isinstance(ip.data, dpkt.udp.UDP):
        return ip.data.data
    tcp = ip.tcp
    return getattr(ip, "id", None), len(tcp), tcp.seq, tcp.ack, tcp.flags, tcp.win, tcp.opts


def _count_from_syn(own: Sequence[Packet], others: Sequence[Packet]) -> None:
    for packet in own:
        packet.start = (packet.transport.seq - own[0].transport.seq) % SEQUENCE_SPACE - 1
        if packet.transport.flags & TH_ACK and others:
            packet.acknowledged = (
                packet.transport.ack - others[0].transport.seq
            ) % SEQUENCE_SPACE - 1
        scale = 0 if packet.is_syn else int.from_bytes(own[0].options.get(TCP_OPT_WSCALE, b""))
        packet.window = packet.transport.win << scale


def _find_repeats(own: Sequence[Packet]) -> None:
    earlier: list[Packet] = []
    reached = -1
    for packet in own:
        if not packet.is_bare:
            if packet.start < reached:
                holders = (each for each in reversed(earlier) if each.start <= packet.start)
                packet.repeats = next((each for each in holders if packet.start < each.stop), None)
            earlier.append(packet)
            reached = max(reached, packet.stop)


def _find_advances(own: Sequence[Packet]) -> None:
    readable = -1
    waiting: list[tuple[int, int]] = []
    for packet in own:
        if packet.delivered and not packet.is_bare:
            packet.advances = packet.start <= readable < packet.stop
            heapq.heappush(waiting, (packet.start, packet.stop))
            while waiting and waiting[0][0] <= readable:
                readable = max(readable, heapq.heappop(waiting)[1])
