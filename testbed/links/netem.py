"""Lanes of real netem: a veth pair each.

At the sender, the pair joins the two ends. On the path, it joins two routers, and each end
reaches its router by a trunk that cuts bursts into segments, as a network card would.
"""

import ctypes
import fcntl
import math
import socket
import struct
import time
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

from lastbyte.errors import LastbyteError
from lastbyte.testbed.host.child import Launcher
from lastbyte.testbed.host.namespace import Namespace, batch, tool
from lastbyte.testbed.links.base import (
    CLIENTS,
    LINK_PRIORITY,
    SERVERS,
    Links,
    address,
    raise_device,
    route,
    verify,
)
from lastbyte.testbed.links.link import Link

PROBE_DELAY_US = 1000
AMPLE_LIMIT = 10_000_000
AMPLE_BYTES_PER_S = 10**12  # with any rate at all, netem's jitter does not reorder
DRAIN_CHECK_INTERVAL_S = (
    1.0  # a check lists every qdisc, and new lanes are cheaper than many checks
)


@dataclass(frozen=True)
class Stage:
    """One netem qdisc."""

    handle: str
    limit: int
    bytes_per_s: int
    delay_us: int = 0
    jitter_us: int = 0
    loss_pct: float = 0

    def command(self, device: str, distribution: str) -> str:
        parent = "root" if self.handle == "1:" else "parent 1:1"
        has_table = self.jitter_us > 0 and distribution != "uniform"
        return (
            f"qdisc replace dev {device} {parent} handle {self.handle} netem limit {self.limit}"
            f" rate {self.bytes_per_s * 8}bit loss {self.loss_pct:.7f}%"
            f" delay {self.delay_us}us {self.jitter_us}us"
        ) + (f" distribution {distribution}" if has_table else "")

    def verify(self, options: Mapping[str, Any]) -> None:
        delay = options.get("delay", {})
        got = (
            options.get("limit", 0),
            options.get("rate", {}).get("rate", 0),
            delay.get("delay", 0) * 1e6,
            delay.get("jitter", 0) * 1e6,
            options.get("loss-random", {}).get("loss", 0) * 100,
        )
        asked = (self.limit, self.bytes_per_s, self.delay_us, self.jitter_us, self.loss_pct)
        # tc prints six digits, and times to within a microsecond.
        slack = (0, 0, 1.1, 1.1, 1e-7)
        for wanted, found, margin in zip(asked, got, slack, strict=True):
            if not math.isclose(wanted, found, rel_tol=1e-5, abs_tol=margin):
                verify("netem's limit, rate, delay, jitter and loss", asked, got)


def stages(link: Link, bytes_per_s: int) -> list[Stage]:
    impairments = (link.delay_us, link.jitter_us, link.loss_pct)
    if link.placement == "sender":
        return [Stage("1:", link.queue, bytes_per_s, *impairments)]
    # netem's limit counts delayed packets too, so a router's buffer is a stage of its own.
    return [
        Stage("1:", AMPLE_LIMIT, AMPLE_BYTES_PER_S, *impairments),
        Stage("2:", link.queue, bytes_per_s),
    ]


class NetemLinks(Links):
    name = "netem"
    is_seeded = False
    makes_up_for_lag = False

    def __init__(self, client: Namespace, server: Namespace, launcher: Launcher) -> None:
        super().__init__(client, server, launcher)
        _start_probes(client.name, launcher)
        self._ends = {
            "sender": (client, server),
            "path": (_router(client, CLIENTS), _router(server, SERVERS)),
        }
        self._built: set[int] = set()
        self._checked_at = -math.inf

    @staticmethod
    def obstacle() -> str | None:
        try:
            batch("tc", ["qdisc add dev lo root netem", "qdisc del dev lo root"])
        except LastbyteError:
            return "this kernel has no netem: sudo modprobe sch_netem, or use --link tun"
        return None

    def drained(self, lanes: Collection[int]) -> set[int]:
        if time.monotonic() - self._checked_at < DRAIN_CHECK_INTERVAL_S:
            return set()
        with self.server.entered():
            sockets = tool("ss", "-Htn", "state", "connected", "exclude", "time-wait")
        peers = {line.split()[-1].partition(":")[0] for line in sockets.splitlines()}
        loaded = {
            qdisc["dev"]
            for ends in self._ends.values()
            for end in ends
            for qdisc in end.query("tc", "-statistics", "qdisc", "show")
            if qdisc["qlen"]
        }
        self._checked_at = time.monotonic()
        return {n for n in lanes if address(CLIENTS, n) not in peers and _veth(n) not in loaded}

    def device(self, lane: int, link: Link) -> str:
        return _veth(lane) if link.placement == "sender" else "trunk"

    def _shape(self, lanes: Mapping[int, Link]) -> None:
        for placement, (near, far) in self._ends.items():
            placed = {lane: link for lane, link in lanes.items() if link.placement == placement}
            if placed:
                self._build([lane for lane in placed if lane not in self._built], near, far)
                _install(near, {n: (link, link.up_bytes_per_s) for n, link in placed.items()})
                _install(far, {n: (link, link.down_bytes_per_s) for n, link in placed.items()})

    def _build(self, lanes: list[int], near: Namespace, far: Namespace) -> None:
        near.batch("ip", [_veth_pair(_veth(lane), _veth(lane), far) for lane in lanes])
        for end, peers in ((near, SERVERS), (far, CLIENTS)):
            commands = [command for lane in lanes for command in raise_device(_veth(lane))]
            end.batch("ip", commands + [route(address(peers, n), _veth(n)) for n in lanes])
        self._built.update(lanes)


def _veth(lane: int) -> str:
    return f"lane{lane}"


def _veth_pair(name: str, peer: str, peer_namespace: Namespace) -> str:
    queues = "numtxqueues 1 numrxqueues 1"
    return f"link add {name} {queues} type veth peer {peer} {queues} netns {peer_namespace.name}"


def _install(end: Namespace, lanes: Mapping[int, tuple[Link, int]]) -> None:
    wanted = [
        (_veth(lane), stage, link.jitter_distribution)
        for lane, (link, bytes_per_s) in lanes.items()
        for stage in stages(link, bytes_per_s)
    ]
    end.batch("tc", [stage.command(device, table) for device, stage, table in wanted])
    found = {(each["dev"], each["handle"]): each for each in end.query("tc", "qdisc", "show")}
    for device, stage, _ in wanted:
        stage.verify(found.get((device, stage.handle), {}).get("options", {}))


def _start_probes(name: str, launcher: Launcher) -> None:
    """Each core releases packets by itself, so each needs a probe of its own."""
    namespace = Namespace(f"{name}-probe")
    namespace.batch("tc", [f"qdisc add dev lo root netem delay {PROBE_DELAY_US}us"])
    with namespace.entered():
        for core in launcher.cores:
            launcher.start("lastbyte-link", LINK_PRIORITY, {"probe": PROBE_DELAY_US * 1000}, [core])


def _router(end: Namespace, network: str) -> Namespace:
    router = Namespace(f"{end.name}-router")
    router.configure({"ipv4/ip_forward": "1"})
    end.batch("ip", [_veth_pair("trunk", "trunk", router), *raise_device("trunk")])
    router.batch("ip", [*raise_device("trunk"), route(f"{network}.0.0/16", "trunk")])
    with end.entered():
        _turn_off_segmentation_offload("trunk")
    return router


def _turn_off_segmentation_offload(device: str) -> None:
    """`ethtool -K DEVICE tso off`, which iproute2 has no word for."""
    siocethtool, ethtool_stso = 0x8946, 0x1F
    setting = (ctypes.c_uint32 * 2)(ethtool_stso, 0)
    request = struct.pack("16sP16x", device.encode(), ctypes.addressof(setting))
    with socket.socket() as handle:
        fcntl.ioctl(handle, siocethtool, request)
