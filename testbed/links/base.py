"""What the back ends have in common: addresses, routes, jitter tables and the interface."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping
from functools import cache
from pathlib import Path
from typing import ClassVar

from lastbyte.errors import LastbyteError
from lastbyte.scenario import Cell, Link
from lastbyte.testbed.host.child import Launcher
from lastbyte.testbed.host.namespace import Namespace

# Prefixes by IP version, from the ranges that are set aside for benchmarks. A lane's number is
# the last two bytes of its addresses.
Network = Mapping[int, str]
CLIENTS: Network = {4: "198.18", 6: "2001:2:0:18:"}
SERVERS: Network = {4: "198.19", 6: "2001:2:0:19:"}
LINK_PRIORITY = 12

# Every device has this MAC address, and so does its static gateway entry: no lane carries ARP.
_MAC = "02:00:00:00:00:01"
_GATEWAYS = {4: "192.0.2.1", 6: "fe80::1"}
_LARGEST_MTU = 65521
_IPV6_SETTINGS = {
    "ipv6/conf/all/disable_ipv6": "0",
    "ipv6/conf/default/disable_ipv6": "0",
    "ipv6/route/max_size": "1000000",  # before Linux 6.3, only 4,096 routes could be in use
    "ipv6/route/gc_thresh": "1000000",
}


def address(network: Network, lane: int, ip: int = 4) -> str:
    return f"{network[6]}:{lane:x}" if ip == 6 else f"{network[4]}.{lane // 256}.{lane % 256}"


def all_lanes(network: Network, ip: int) -> str:
    return f"{address(network, 0, ip)}/{112 if ip == 6 else 16}"


def raise_device(device: str) -> str:
    """The `ip` command that brings a device up. Its MTU is large, so the route's MTU applies."""
    return f"link set {device} address {_MAC} mtu {_LARGEST_MTU} up"


def gateway(device: str, ip: int) -> str:
    return f"neighbour add {_GATEWAYS[ip]} lladdr {_MAC} dev {device} nud permanent"


def route(destination: str, device: str, ip: int = 4) -> str:
    onlink = " onlink" if ip == 4 else ""
    return f"route replace {destination} via {_GATEWAYS[ip]} dev {device}{onlink}"


def turn_on_ipv6(namespace: Namespace) -> None:
    if not Path("/proc/sys/net/ipv6").exists():
        raise LastbyteError("this kernel has no IPv6, so it cannot measure `ip: 6`")
    namespace.configure(_IPV6_SETTINGS)


def verify(subject: str, asked: object, got: object) -> None:
    if asked != got:
        raise LastbyteError(f"{subject} did not take: asked for {asked}, got {got}")


def jitter_table(link: Link) -> Path | None:
    """iproute2's table for the link's jitter. Uniform jitter needs none."""
    if link.jitter_us == 0 or link.jitter_distribution == "uniform":
        return None
    return _find_table(f"{link.jitter_distribution}.dist")


@cache
def _find_table(name: str) -> Path:
    for pattern in ("lib*/tc", "lib/*/tc", "share/tc"):
        for path in Path("/usr").glob(f"{pattern}/{name}"):
            return path
    raise LastbyteError(f"cannot find tc's table {name}: sudo apt-get install iproute2")


class Links(ABC):
    """The lanes between one client namespace and one server namespace."""

    name: ClassVar[str]
    is_seeded: ClassVar[bool]
    makes_up_for_lag: ClassVar[bool]
    shared_devices: ClassVar[tuple[str, ...]]
    """The devices at each end that carry many lanes."""
    allows_real_time: ClassVar[bool] = True
    """Whether clients and servers may run at real-time priority."""

    def __init__(self, client: Namespace, server: Namespace, launcher: Launcher) -> None:
        self.client, self.server = client, server
        self._links: dict[int, Link] = {}
        self._routes: dict[str, str] = {}
        self._faults_seen = 0
        self._ip_versions: set[int] = set()

    @classmethod
    def repeats(cls, link: Link) -> bool:
        """Whether a sample that is measured again meets the same losses and delays."""
        return cls.is_seeded or not link.is_random

    @staticmethod
    @abstractmethod
    def obstacle(cells: Collection[Cell] = ()) -> str | None:
        """Why this back end cannot measure these cells on this machine, and the remedy."""

    def prepare(self, lanes: Mapping[int, Link]) -> None:
        """Build or reshape these lanes, which must have no packets in flight."""
        for ip in {link.ip for link in lanes.values()} - self._ip_versions:
            self._add_ip_version(ip)
        self._shape(lanes)
        self._route(self.client, CLIENTS, SERVERS, lanes)
        self._route(self.server, SERVERS, CLIENTS, lanes)
        self._links.update(lanes)

    def remembers_samples(self, link: Link) -> bool:
        """Whether a lane must be prepared again for every sample, even on the same link."""
        return False

    def disturbed(self) -> set[int]:
        """The lanes that may have met an unconfigured drop or reordering since the last call.

        The kernel does not count these by lane, so one fault puts every lane in doubt. Call this
        after reading the finished samples, and before accepting them.
        """
        earlier, self._faults_seen = self._faults_seen, self._count_faults()
        return set(self._links) if self._faults_seen != earlier else set()

    @abstractmethod
    def drained(self, lanes: Collection[int]) -> set[int]:
        """Those of these finished lanes on which no packet of the old sample can still arrive."""

    @abstractmethod
    def device(self, lane: int, link: Link) -> str:
        """The name of the device through which both ends send on this lane."""

    @abstractmethod
    def _shape(self, lanes: Mapping[int, Link]) -> None:
        """Give each lane its delay, rates, loss and queue, and read them back."""

    @abstractmethod
    def _count_faults(self) -> int:
        """A count that changes with each drop or reordering that no link setting caused."""

    def _add_ip_version(self, ip: int) -> None:
        self._ip_versions.add(ip)
        for end, network in ((self.client, CLIENTS), (self.server, SERVERS)):
            if ip == 6:
                turn_on_ipv6(end)
            gateways = [gateway(device, ip) for device in self.shared_devices]
            end.batch("ip", [f"route add local {all_lanes(network, ip)} dev lo", *gateways])

    def _route(
        self, end: Namespace, own: Network, peers: Network, lanes: Mapping[int, Link]
    ) -> None:
        """Sets MTU, initcwnd and congestion control on each lane's route, where TCP reads them."""
        changed = []
        for lane, link in lanes.items():
            source, peer = address(own, lane, link.ip), address(peers, lane, link.ip)
            window = link.initcwnd if end is self.server else link.client_initcwnd
            metrics = f"mtu {link.mtu} initcwnd {window} congctl {link.congestion}"
            command = f"{route(peer, self.device(lane, link), link.ip)} src {source} {metrics}"
            if link.ip == 6 and peer not in self._routes:
                # IPv6 takes a route's source only from the addresses of a device.
                changed.append(f"address add {source} dev lo nodad noprefixroute")
            if self._routes.get(peer) != command:
                self._routes[peer] = command
                changed.append(command)
        end.batch("ip", changed)
