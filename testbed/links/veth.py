"""The namespaces that netem's lanes end in, and the veth pairs between them."""

import os
from collections.abc import Collection
from functools import cache
from pathlib import Path

from lastbyte.errors import LastbyteError
from lastbyte.testbed.host.namespace import Namespace, tool
from lastbyte.testbed.host.sandbox import SCRATCH
from lastbyte.testbed.links.base import (
    Network,
    all_lanes,
    gateway,
    raise_device,
    route,
    turn_on_ipv6,
)

TRUNK = "trunk"


def pair(name: str, peer_namespace: Namespace) -> str:
    queues = "numtxqueues 1 numrxqueues 1"
    return f"link add {name} {queues} type veth peer {name} {queues} netns {peer_namespace.name}"


def router(end: Namespace) -> Namespace:
    """A router namespace for `end`. TSO is off on the veth to it, so netem sees single segments."""
    made = Namespace(f"{end.name}-router")
    end.batch("ip", [pair(TRUNK, made), raise_device(TRUNK)])
    made.batch("ip", [raise_device(TRUNK)])
    end.turn_off_tso(TRUNK)
    return made


def forward(router: Namespace, network: Network, ip: int) -> None:
    """Have the router forward this IP version, with `network` behind its trunk."""
    if ip == 4:
        router.configure({"ipv4/ip_forward": "1"})
    else:
        # `all` decides whether packets are forwarded. A device's own setting would only make it
        # announce on its lane that it is a router.
        router.configure({"ipv6/conf/all/forwarding": "1"})
        devices = ["default", *(each["ifname"] for each in router.query("ip", "link"))]
        router.configure({f"ipv6/conf/{device}/forwarding": "0" for device in devices})
        turn_on_ipv6(router)
    router.batch("ip", [gateway(TRUNK, ip), route(all_lanes(network, ip), TRUNK, ip)])


def steer(namespace: Namespace, device: str, cores: Collection[int]) -> None:
    """Have one of these cores receive all of a connection's packets on the device (RPS).

    Otherwise veth queues each packet on the core that sent it, and packets can be reordered.
    """
    mask = sum(1 << core for core in cores)
    text = mask.to_bytes((mask.bit_length() + 7) // 8 or 1).hex(",", 4)
    (_sysfs(namespace) / f"class/net/{device}/queues/rx-0/rps_cpus").write_text(text)


@cache
def may_steer() -> bool:
    """Whether RPS can be set. That needs the host's real root, and cores that are not isolated."""
    scratch = Namespace("steering")
    try:
        for core in os.sched_getaffinity(0):
            steer(scratch, "lo", [core])
    except (OSError, LastbyteError):
        return False
    return True


def backlog_drops(cores: Collection[int]) -> int:
    """The packets that these cores have dropped because net.core.netdev_max_backlog was full."""
    rows = [line.split() for line in Path("/proc/net/softnet_stat").read_text().splitlines()]
    # Before Linux 5.10 a row does not name its core.
    return sum(int(row[1], 16) for row in rows if len(row) < 13 or int(row[12], 16) in cores)


@cache
def _sysfs(namespace: Namespace) -> Path:
    """Each mount of sysfs shows the devices of the namespace in which it was made."""
    folder = SCRATCH / f"{namespace.name}-sysfs"
    folder.mkdir()
    with namespace.entered():
        tool("mount", "-n", "-t", "sysfs", "sysfs", str(folder))
    return folder
