"""Records a crew's connections at both ends, with the kernel's own timestamps."""

import socket
import struct
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from ipaddress import ip_address
from pathlib import Path
from typing import NamedTuple

import dpkt

from lastbyte.errors import LastbyteError
from lastbyte.testbed.host.child import Message
from lastbyte.testbed.host.namespace import Namespace
from lastbyte.testbed.links import TunLinks
from lastbyte.testbed.links.base import CLIENTS, address
from lastbyte.testbed.links.lanes import Lane
from lastbyte.testbed.sweep.crew import Crew
from lastbyte.testbed.sweep.job import Job

BUFFER_BYTES = 1 << 28
LARGEST_FRAME = 1 << 17
READ_INTERVAL_S = 0.005

# Linux's numbers, which Python's socket module lacks.
ETH_P_ALL, SO_RCVBUFFORCE, SO_TIMESTAMPNS, SOL_PACKET, PACKET_STATISTICS = 3, 33, 35, 263, 6
TIMESPEC, STATISTICS = struct.Struct("ll"), struct.Struct("II")


class Frame(NamedTuple):
    time_ns: int
    outgoing: bool
    data: bytes

    @property
    def sockets(self) -> list[tuple[str, int]]:
        """The address and port of its sender, and of its receiver."""
        packet = dpkt.ethernet.Ethernet(self.data).data
        if not isinstance(packet.data, dpkt.tcp.TCP | dpkt.udp.UDP):
            return []  # ICMP, for a datagram that came after its socket had closed
        ends = (packet.src, packet.data.sport), (packet.dst, packet.data.dport)
        return [(str(ip_address(host)), port) for host, port in ends]


@dataclass(frozen=True, eq=False)
class Capture:
    row: Message
    at_client: list[Frame]
    at_server: list[Frame]
    secrets: str
    """TLS secrets in the NSS key log format. Other connections' secrets are included."""


class Tap:
    """Captures one end's frames. The kernel queues copies, so none is delayed."""

    def __init__(self, end: Namespace) -> None:
        self._end = end
        self._mirrored: set[str] = set()
        with end.entered():
            self._socket = socket.socket(socket.AF_PACKET, socket.SOCK_RAW, socket.htons(ETH_P_ALL))
        self._socket.setblocking(False)
        self._socket.setsockopt(socket.SOL_SOCKET, SO_TIMESTAMPNS, True)
        self._socket.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, BUFFER_BYTES)
        with suppress(PermissionError):  # only root may go past net.core.rmem_max
            self._socket.setsockopt(socket.SOL_SOCKET, SO_RCVBUFFORCE, BUFFER_BYTES)

    def see_past_netem(self) -> None:
        """A device's frames are captured after its qdisc has delayed or lost them.

        So where an end has netem of its own, frames are mirrored to loopback before the qdisc.
        """
        qdiscs = self._end.query("tc", "qdisc", "show")
        for device in {each["dev"] for each in qdiscs if each["kind"] == "netem"} - self._mirrored:
            mirror = f"filter add dev {device} egress matchall action mirred egress mirror dev lo"
            self._end.batch("tc", [f"qdisc add dev {device} clsact", mirror])
            self._mirrored.add(device)

    def read(self) -> Iterator[Frame]:
        """The frames captured since the previous call."""
        with suppress(BlockingIOError), self._end.entered():  # device names are per namespace
            while True:
                data, [(_, _, stamp)], _, (device, _, kind, *_) = self._socket.recvmsg(
                    LARGEST_FRAME, socket.CMSG_SPACE(TIMESPEC.size)
                )
                seconds, nanoseconds = TIMESPEC.unpack(stamp)
                outgoing = kind == socket.PACKET_OUTGOING and device not in self._mirrored
                if outgoing or kind == socket.PACKET_HOST:
                    yield Frame(seconds * 10**9 + nanoseconds, outgoing, data)
        self._check_complete()

    def _check_complete(self) -> None:
        """A frame that the capture missed would look like one that the link lost."""
        statistics = self._socket.getsockopt(SOL_PACKET, PACKET_STATISTICS, STATISTICS.size)
        if missed := STATISTICS.unpack(statistics)[1]:
            raise LastbyteError(
                f"the capture missed {missed} packets: use sudo, which allows a larger buffer"
            )


class Recorder:
    def __init__(self, crew: Crew, key_log: Path) -> None:
        self._crew, self._key_log = crew, key_log
        self._client_tap, self._server_tap = Tap(crew.client), Tap(crew.server)
        if isinstance(crew.links, TunLinks):
            # With TSO, the sender would capture large frames and the receiver single segments.
            for end in (crew.client, crew.server):
                end.turn_off_tso("path")

    def record(self, jobs: Sequence[Job]) -> list[Capture]:
        lanes = self._crew.lanes.acquire([job.link for job in jobs])
        self._client_tap.see_past_netem()
        self._server_tap.see_past_netem()
        self._crew.start_on(lanes, jobs)
        rows: dict[Job, Message] = {}
        at_client: list[Frame] = []
        at_server: list[Frame] = []
        while len(rows) < len(jobs):
            time.sleep(READ_INTERVAL_S)
            rows.update(self._crew.collect())
            at_client += self._client_tap.read()
            at_server += self._server_tap.read()
        sockets = [_sockets(lane, rows[job]) for lane, job in zip(lanes, jobs, strict=True)]
        ends = zip(_by_sample(at_client, sockets), _by_sample(at_server, sockets), strict=True)
        secrets = self._key_log.read_text()
        return [Capture(rows[job], *seen, secrets) for job, seen in zip(jobs, ends, strict=True)]


def _sockets(lane: Lane, row: Message) -> list[tuple[str, int]]:
    """The client's address and port for each connection of a sample."""
    connections = row["waterfall"]["connections"] if "waterfall" in row else ()
    ports = [each["port"] for each in connections] or [lane.source_port]
    return [(address(CLIENTS, lane.number, lane.link.ip), port) for port in ports]


def _by_sample(
    frames: Sequence[Frame], sockets: Sequence[Sequence[tuple[str, int]]]
) -> list[list[Frame]]:
    by_socket = defaultdict(list)
    for frame in frames:
        for end in frame.sockets:
            by_socket[end].append(frame)
    return [[frame for end in own for frame in by_socket[end]] for own in sockets]
