"""Lanes of real netem: a veth pair each, with qdiscs on both of its devices.

With `placement: sender` the pair joins the two ends. With `path` it joins two routers.
"""

import math
import os
import re
import socket
import time
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass

from lastbyte.errors import LastbyteError
from lastbyte.scenario import Cell, Link
from lastbyte.testbed.host.child import Launcher
from lastbyte.testbed.host.namespace import Namespace, batch, tool
from lastbyte.testbed.links import veth
from lastbyte.testbed.links.base import (
    CLIENTS,
    LINK_PRIORITY,
    SERVERS,
    Links,
    Network,
    address,
    gateway,
    jitter_table,
    raise_device,
    route,
    verify,
)
from lastbyte.testbed.links.qdiscs import ROOT, Place, Qdisc, Qdiscs
from lastbyte.testbed.links.stages import Stage, stages

KERNEL = tuple(map(int, re.findall(r"\d+", os.uname().release)[:2]))
PROBE_DELAY_US = 1000
DRAIN_CHECK_INTERVAL_S = 0.5  # a check starts `ss`, which costs more than a few extra lanes
ADDRESSES_PER_FILTER = 500
# The handle and parent of each stage. In tc's words: `root handle 1:` and `parent 1:1 handle 2:`.
STAGE_PLACES = ((0x10000, ROOT), (0x20000, 0x10001))
RECEIVER_DROPS = ("TCPRcvQDrop", "TCPZeroWindowDrop", "TCPBacklogDrop")


@dataclass(frozen=True)
class Egress:
    """The device by which one direction of a lane leaves its namespace."""

    qdiscs: Qdiscs
    device_index: int

    def install(self, link: Link, bytes_per_s: int) -> None:
        for stage, place in zip(stages(link, bytes_per_s), self._places(link), strict=True):
            self.qdiscs.replace(place, "netem", stage.options(jitter_table(link)))
            verify("netem's settings", stage, Stage.from_options(self.qdiscs.read(place).options))

    def read(self, link: Link) -> list[Qdisc]:
        return [self.qdiscs.read(place) for place in self._places(link)]

    def _places(self, link: Link) -> list[Place]:
        count = 1 if link.placement == "sender" else 2
        return [Place(self.device_index, *place) for place in STAGE_PLACES[:count]]


class NetemLinks(Links):
    name = "netem"
    is_seeded = False
    makes_up_for_lag = False
    shared_devices = (veth.TRUNK,)
    # Before Linux 6.5, all packet processing is left to ksoftirqd while that thread is awake, and a
    # real-time program keeps ksoftirqd from running.
    allows_real_time = KERNEL >= (6, 5)

    def __init__(self, client: Namespace, server: Namespace, launcher: Launcher) -> None:
        super().__init__(client, server, launcher)
        if not veth.may_steer():
            # On one core, packets stay in order without steering.
            launcher.cores = launcher.cores[:1]
        self._cores = launcher.cores
        self._start_probes(launcher)
        routers = (veth.router(client), veth.router(server))
        for router in routers:
            self._steer(router, veth.TRUNK, self._cores)
        self._sides = {"sender": (client, server), "path": routers}
        self._qdiscs = {side: Qdiscs(side) for side in (client, server, *routers)}
        self._egresses: dict[int, tuple[Egress, Egress]] = {}
        self._checked_at = -math.inf
        self._out_of_order = 0
        self._has_configured_drops = False
        self.disturbed()  # the cores' counters do not start at zero

    @staticmethod
    def obstacle(cells: Collection[Cell] = ()) -> str | None:
        try:
            batch("tc", ["qdisc add dev lo root netem", "qdisc del dev lo root"])
        except LastbyteError:
            return "this kernel has no netem (`sudo modprobe sch_netem` may load it)"
        has_user_program = any(cell.server or cell.client for cell in cells)
        if has_user_program and len(os.sched_getaffinity(0)) > 1 and not veth.may_steer():
            return "netem needs sudo to keep the packets of your server or client in order"
        return None

    def drained(self, lanes: Collection[int]) -> set[int]:
        if time.monotonic() - self._checked_at < DRAIN_CHECK_INTERVAL_S:
            return set()
        self._checked_at = time.monotonic()
        # Check sockets before qdiscs: once its sockets are closed, a lane gets no new packets.
        closed = set(lanes)
        for end, peers in ((self.server, CLIENTS), (self.client, SERVERS)):
            by_peer = {address(peers, lane, self._links[lane].ip): lane for lane in closed}
            closed -= {by_peer[peer] for peer in connected(end, list(by_peer))}
        # Check twice: a packet delivered during the first check may cause a reply the other way.
        return {lane for lane in closed if self._is_empty(lane) and self._is_empty(lane)}

    def device(self, lane: int, link: Link) -> str:
        return _device(lane) if link.placement == "sender" else veth.TRUNK

    def remembers_samples(self, link: Link) -> bool:
        """netem keeps its burst-loss state, which would carry over into the next sample."""
        return link.burst_chances is not None

    def _add_ip_version(self, ip: int) -> None:
        super()._add_ip_version(ip)
        for router, network in zip(self._sides["path"], (CLIENTS, SERVERS), strict=True):
            veth.forward(router, network, ip)

    def _shape(self, lanes: Mapping[int, Link]) -> None:
        new = {lane: link for lane, link in lanes.items() if lane not in self._egresses}
        for placement in {link.placement for link in new.values()}:
            placed = {lane: link.ip for lane, link in new.items() if link.placement == placement}
            self._build(placed, *self._sides[placement])
        for lane, link in lanes.items():
            up, down = self._egresses[lane]
            up.install(link, link.up_bytes_per_s)
            down.install(link, link.down_bytes_per_s)
            self._has_configured_drops |= link.loss_pct > 0

    def _count_faults(self) -> int:
        if not self._has_configured_drops:
            self._check_order()
        return veth.backlog_drops(self._cores) + self._out_of_order

    def _check_order(self) -> None:
        """Counts TCP's out-of-order segments as faults, until a drop is seen that explains them."""
        ends = [end.tcp_counters() for end in (self.client, self.server)]
        count = sum(end["TCPOFOQueue"] for end in ends)
        if count == self._out_of_order:
            return
        in_queues = (qdisc.dropped for lane in self._links for qdisc in self._read(lane))
        if any(end.get(name) for end in ends for name in RECEIVER_DROPS) or any(in_queues):
            self._has_configured_drops = True
        else:
            self._out_of_order = count

    def _is_empty(self, lane: int) -> bool:
        return not any(qdisc.queued for qdisc in self._read(lane))

    def _read(self, lane: int) -> list[Qdisc]:
        return [qdisc for way in self._egresses[lane] for qdisc in way.read(self._links[lane])]

    def _build(self, lanes: Mapping[int, int], near: Namespace, far: Namespace) -> None:
        """`lanes` maps each lane's number to its IP version."""
        near.batch("ip", [veth.pair(_device(lane), far) for lane in lanes])
        up, down = self._raise(lanes, near, SERVERS), self._raise(lanes, far, CLIENTS)
        self._egresses.update(zip(lanes, zip(up, down, strict=True), strict=True))

    def _raise(self, lanes: Mapping[int, int], side: Namespace, peers: Network) -> list[Egress]:
        commands = [raise_device(_device(lane)) for lane in lanes]
        for lane, ip in lanes.items():
            device = _device(lane)
            commands += [gateway(device, ip), route(address(peers, lane, ip), device, ip)]
        side.batch("ip", commands)
        for lane in lanes:
            self._steer(side, _device(lane), [self._cores[lane % len(self._cores)]])
        with side.entered():
            return [Egress(self._qdiscs[side], socket.if_nametoindex(_device(n))) for n in lanes]

    def _steer(self, side: Namespace, device: str, cores: list[int]) -> None:
        if veth.may_steer():
            veth.steer(side, device, cores)

    def _start_probes(self, launcher: Launcher) -> None:
        """netem's timers run on each core separately, so each core needs a probe of their lag."""
        namespace = Namespace(f"{self.client.name}-probe")
        namespace.batch("tc", [f"qdisc add dev lo root netem delay {PROBE_DELAY_US}us"])
        options = {"probe": PROBE_DELAY_US * 1000}
        with namespace.entered():
            for core in self._cores:
                launcher.start("lastbyte-link", LINK_PRIORITY, options, [core])


def connected(end: Namespace, peers: list[str]) -> Iterator[str]:
    """Those of these addresses to which `end` still has a TCP or UDP socket that could send."""
    states = ("state", "connected", "exclude", "time-wait")
    for first in range(0, len(peers), ADDRESSES_PER_FILTER):
        some = peers[first : first + ADDRESSES_PER_FILTER]
        with end.entered():
            listing = tool("ss", "-Htun", *states, " or ".join(f"dst [{peer}]" for peer in some))
        for line in listing.splitlines():
            # A dual-stack server's IPv4 peers are written as [::ffff:198.18.0.1]:32768.
            yield line.split()[-1].rpartition(":")[0].strip("[]").removeprefix("::ffff:")


def _device(lane: int) -> str:
    return f"lane{lane}"
