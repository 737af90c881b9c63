"""Lanes through our own link program, for kernels without netem."""

import math
import os
from collections.abc import Collection, Mapping
from pathlib import Path

from lastbyte.scenario import Cell, Link
from lastbyte.testbed.host.child import Launcher
from lastbyte.testbed.host.namespace import Namespace, batch
from lastbyte.testbed.links.base import LINK_PRIORITY, Links, jitter_table, raise_device, verify

PLACEMENTS = ("path", "sender")
RING_PACKETS = 32_767  # large, since all lanes share a device's ring
SHAPES_AT_ONCE = 32  # few, so that the link program's replies cannot fill its pipe and block it
MERGES_PER_ROUND_TRIP = 32
NEVER_MERGED = 32
"""CUBIC's HyStart times a flight's first 8 ACKs, which cover 16 segments. The rest is margin."""
FAST_LINK_MBIT = 500
RECEIVE_DROPS, TRANSMIT_DROPS = 3, 11  # columns of /proc/net/dev


class TunLinks(Links):
    name = "tun"
    is_seeded = True
    makes_up_for_lag = True
    shared_devices = PLACEMENTS

    def __init__(self, client: Namespace, server: Namespace, launcher: Launcher) -> None:
        super().__init__(client, server, launcher)
        self._program = launcher.start("lastbyte-link", LINK_PRIORITY, {})
        for end, direction in ((client, "up"), (server, "down")):
            for device in PLACEMENTS:
                batch("ip", [f"link set {device}-{direction} netns {end.name} name {device}"])
                end.batch("tc", [f"qdisc replace dev {device} root noqueue"])
                ring = f"link set {device} txqueuelen {RING_PACKETS}"
                end.batch("ip", [ring, raise_device(device)])

    @staticmethod
    def obstacle(cells: Collection[Cell] = ()) -> str | None:
        try:
            os.close(os.open("/dev/net/tun", os.O_RDWR))
        except PermissionError:
            return "you may not open /dev/net/tun: use sudo"
        except OSError:
            return "there is no TUN device: sudo modprobe tun"
        return None

    def drained(self, lanes: Collection[int]) -> set[int]:
        """All of them: the link program recognises a finished sample's packets by their port."""
        return set(lanes)

    def device(self, lane: int, link: Link) -> str:
        return link.placement

    def _shape(self, lanes: Mapping[int, Link]) -> None:
        shapes = [(_numbers(lane, link), link) for lane, link in lanes.items()]
        for first in range(0, len(shapes), SHAPES_AT_ONCE):
            some = shapes[first : first + SHAPES_AT_ONCE]
            self._program.send(
                shape
                | {"distribution": jitter_table(link), "at-sender": link.placement == "sender"}
                | {"merge-within": round(merge_within_ms(link) * 1e6)}
                | {"merge-after": merge_after(link)}
                for shape, link in some
            )
            for (asked, _), got in zip(some, self._program.wait_for(len(some)), strict=True):
                verify("a lane's shape", asked, got)

    def _count_faults(self) -> int:
        """One thread carries the packets in order, so only the devices' drops can be faults."""
        try:
            return sum(_device_drops(end) for end in (self.client, self.server))
        except KeyError:
            self._program.wait_for(1)  # the link program has died; this raises with its error
            raise


def merge_within_ms(link: Link) -> float:
    """The longest time span of one merged frame (link/merging.h). Merging reduces the number of
    ACKs, so this is 0 on links where that number affects the result."""
    acks_matter = link.is_random or link.congestion not in ("cubic", "reno")
    acks_matter |= link.has_slow_uplink
    return 0 if acks_matter or link.placement == "sender" else link.rtt_ms / MERGES_PER_ROUND_TRIP


def merge_after(link: Link) -> int:
    """How many segments must follow one another closely before any is merged.

    Until a queue has built, fewer ACKs change when the sender bursts, and can leave the link idle
    once, for up to 2 ms. A fast link must accept that, since it cannot be carried unmerged.
    """
    is_fast = link.bandwidth_mbit >= FAST_LINK_MBIT
    return max(NEVER_MERGED, 0 if is_fast else math.ceil(link.packets_per_round_trip))


def _device_drops(end: Namespace) -> int:
    with end.entered():
        lines = Path("/proc/thread-self/net/dev").read_text().splitlines()[2:]
    counters = {name: values for name, *values in map(str.split, lines)}
    path, sender = counters["path:"], counters["sender:"]
    # The sender's device also counts as transmit drops the packets that a full `queue` refuses.
    return int(path[RECEIVE_DROPS]) + int(path[TRANSMIT_DROPS]) + int(sender[RECEIVE_DROPS])


def _numbers(lane: int, link: Link) -> dict[str, object]:
    burst_start, burst_end = link.burst_chances or (0, 0)
    return {
        "lane": lane,
        "delay": link.delay_us * 1000,
        "jitter": link.jitter_us * 1000,
        "up": link.up_bytes_per_s,
        "down": link.down_bytes_per_s,
        "loss": round(link.loss_pct * 10_000_000),
        "burst-start": round(burst_start * 1e9),
        "burst-end": round(burst_end * 1e9),
        "queue": link.queue,
    }
