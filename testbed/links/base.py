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

# The range that is set aside for benchmarks. A lane's number is the low half of its addresses.
CLIENTS = "198.18"
SERVERS = "198.19"
LINK_PRIORITY = 12

# Every device has this address and a permanent neighbour with it, so no lane ever sees ARP.
_MAC = "02:00:00:00:00:01"
_GATEWAY = "192.0.2.1"
_LARGEST_MTU = 65521


def address(network: str, lane: int) -> str:
    return f"{network}.{lane // 256}.{lane % 256}"


def raise_device(device: str) -> list[str]:
    """`ip` commands that ready a device. Its MTU is large, so each route's applies."""
    return [
        f"link set {device} address {_MAC} mtu {_LARGEST_MTU} up",
        f"neighbour add {_GATEWAY} lladdr {_MAC} dev {device} nud permanent",
    ]


def route(destination: str, device: str) -> str:
    return f"route replace {destination} via {_GATEWAY} dev {device} onlink"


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
    allows_real_time: ClassVar[bool] = True
    """Whether clients and servers may run at real-time priority."""

    def __init__(self, client: Namespace, server: Namespace, launcher: Launcher) -> None:
        self.client, self.server = client, server
        self._links: dict[int, Link] = {}
        self._routes: dict[str, str] = {}
        self._faults_seen = 0
        for end, network in ((client, CLIENTS), (server, SERVERS)):
            end.batch("ip", [f"route add local {network}.0.0/16 dev lo"])

    @classmethod
    def repeats(cls, link: Link) -> bool:
        """Whether a sample that is measured again meets the same losses and delays."""
        return cls.is_seeded or not link.is_random

    @staticmethod
    @abstractmethod
    def obstacle(cells: Collection[Cell] = ()) -> str | None:
        """Why this back end cannot measure these cells on this machine, and the remedy."""

    def prepare(self, lanes: Mapping[int, Link]) -> None:
        """Build or reshape lanes that carry nothing."""
        self._shape(lanes)
        self._route(self.client, SERVERS, lanes)
        self._route(self.server, CLIENTS, lanes)
        self._links.update(lanes)

    def disturbed(self) -> set[int]:
        """The lanes that may have met an unconfigured drop or reordering since the last call.

        The kernel does not count these by lane, so one fault puts every lane in doubt. Call this
        after reading the finished samples, and before accepting them.
        """
        earlier, self._faults_seen = self._faults_seen, self._count_faults()
        return set(self._links) if self._faults_seen != earlier else set()

    @abstractmethod
    def drained(self, lanes: Collection[int]) -> set[int]:
        """Those of these finished lanes that are known to hold nothing more."""

    @abstractmethod
    def device(self, lane: int, link: Link) -> str:
        """The device that a lane leaves each end by."""

    @abstractmethod
    def _shape(self, lanes: Mapping[int, Link]) -> None:
        """Give each lane its delay, rates, loss and queue, and read them back."""

    @abstractmethod
    def _count_faults(self) -> int:
        """A count that changes with each drop or reordering that no link key asked for."""

    def _route(self, end: Namespace, peers: str, lanes: Mapping[int, Link]) -> None:
        """TCP takes its settings from the route. Each socket reads them back."""
        changed = []
        for lane, link in lanes.items():
            peer = address(peers, lane)
            window = link.initcwnd if end is self.server else link.client_initcwnd
            metrics = f"mtu {link.mtu} initcwnd {window} congctl {link.congestion}"
            command = f"{route(peer, self.device(lane, link))} {metrics}"
            if self._routes.get(peer) != command:
                self._routes[peer] = command
                changed.append(command)
        end.batch("ip", changed)
