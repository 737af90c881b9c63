"""Lanes through our own link program, for kernels without netem."""

import os
from collections.abc import Collection, Mapping
from functools import cache
from pathlib import Path

from lastbyte.errors import LastbyteError
from lastbyte.testbed.host.child import Launcher
from lastbyte.testbed.host.namespace import Namespace, batch
from lastbyte.testbed.links.base import LINK_PRIORITY, Links, raise_device, verify
from lastbyte.testbed.links.link import Link

PLACEMENTS = ("path", "sender")
RING_PACKETS = 32_767  # shared by all lanes, so it must never be what drops a packet


class TunLinks(Links):
    name = "tun"
    is_seeded = True
    makes_up_for_lag = True

    def __init__(self, client: Namespace, server: Namespace, launcher: Launcher) -> None:
        super().__init__(client, server, launcher)
        self._program = launcher.start("lastbyte-link", LINK_PRIORITY, {})
        for end, direction in ((client, "up"), (server, "down")):
            for device in PLACEMENTS:
                batch("ip", [f"link set {device}-{direction} netns {end.name} name {device}"])
                end.batch("tc", [f"qdisc replace dev {device} root noqueue"])
                ring = f"link set {device} txqueuelen {RING_PACKETS}"
                end.batch("ip", [ring, *raise_device(device)])

    @staticmethod
    def obstacle() -> str | None:
        try:
            os.close(os.open("/dev/net/tun", os.O_RDWR))
        except PermissionError:
            return "you may not open /dev/net/tun: use sudo"
        except OSError:
            return "there is no TUN device: sudo modprobe tun"
        return None

    def drained(self, lanes: Collection[int]) -> set[int]:
        """The link knows a finished sample's packets by their port, and keeps them off the lane."""
        return set(lanes)

    def device(self, lane: int, link: Link) -> str:
        return link.placement

    def _shape(self, lanes: Mapping[int, Link]) -> None:
        shapes = [_numbers(lane, link) for lane, link in lanes.items()]
        self._program.send(
            shape | {"distribution": _table(link), "at-sender": link.placement == "sender"}
            for shape, link in zip(shapes, lanes.values(), strict=True)
        )
        for asked, got in zip(shapes, self._program.wait_for(len(shapes)), strict=True):
            verify("a lane's shape", asked, got)


def _numbers(lane: int, link: Link) -> dict[str, object]:
    return {
        "lane": lane,
        "delay": link.delay_us * 1000,
        "jitter": link.jitter_us * 1000,
        "up": link.up_bytes_per_s,
        "down": link.down_bytes_per_s,
        "loss": round(link.loss_pct * 10_000_000),
        "queue": link.queue,
    }


def _table(link: Link) -> Path | None:
    if link.jitter_us == 0 or link.jitter_distribution == "uniform":
        return None
    return _find_table(f"{link.jitter_distribution}.dist")


@cache
def _find_table(name: str) -> Path:
    for pattern in ("lib*/tc", "lib/*/tc", "share/tc"):
        for path in Path("/usr").glob(f"{pattern}/{name}"):
            return path
    raise LastbyteError(f"cannot find tc's table {name}: sudo apt-get install iproute2")
