"""Sets and reads one qdisc at a time, over netlink.

`tc` lists every device of the namespace first, so its cost grows with the number of lanes.
The structures are those of linux/rtnetlink.h, linux/pkt_sched.h and linux/gen_stats.h.
"""

import os
import socket
import struct
from collections.abc import Mapping
from typing import NamedTuple

from lastbyte.errors import LastbyteError
from lastbyte.testbed.host.namespace import Namespace

ROOT = 0xFFFFFFFF

NLMSG_ERROR, RTM_NEWQDISC, RTM_GETQDISC = 2, 36, 38
NLM_F_REQUEST, NLM_F_ACK, NLM_F_ECHO, NLM_F_REPLACE, NLM_F_CREATE = 1, 4, 8, 0x100, 0x400
NLA_TYPE_MASK = 0x3FFF
TCA_KIND, TCA_OPTIONS, TCA_STATS2, TCA_STATS_QUEUE = 1, 2, 7, 3
NLMSGHDR, TCMSG, NLATTR = struct.Struct("IHH8x"), struct.Struct("4xiII4x"), struct.Struct("HH")


class Place(NamedTuple):
    device_index: int
    handle: int
    parent: int


class Qdisc(NamedTuple):
    options: bytes
    queued: int
    dropped: int


def pack_attributes(attributes: Mapping[int, bytes]) -> bytes:
    return b"".join(
        NLATTR.pack(NLATTR.size + len(value), kind) + value + bytes(-len(value) % 4)
        for kind, value in attributes.items()
    )


def unpack_attributes(data: bytes) -> dict[int, bytes]:
    attributes, start = {}, 0
    while start < len(data):
        size, kind = NLATTR.unpack_from(data, start)
        attributes[kind & NLA_TYPE_MASK] = data[start + NLATTR.size : start + size]
        start += size + -size % 4
    return attributes


class Qdiscs:
    """The qdiscs of one namespace."""

    def __init__(self, namespace: Namespace) -> None:
        with namespace.entered():
            self._socket = socket.socket(socket.AF_NETLINK, socket.SOCK_RAW, socket.NETLINK_ROUTE)

    def replace(self, place: Place, kind: str, options: bytes) -> None:
        attributes = pack_attributes({TCA_KIND: f"{kind}\0".encode(), TCA_OPTIONS: options})
        flags = NLM_F_CREATE | NLM_F_REPLACE | NLM_F_ACK
        self._ask(RTM_NEWQDISC, flags, TCMSG.pack(*place) + attributes)

    def read(self, place: Place) -> Qdisc:
        reply = self._ask(RTM_GETQDISC, NLM_F_ECHO, TCMSG.pack(*place))
        attributes = unpack_attributes(reply[TCMSG.size :])
        statistics = unpack_attributes(attributes[TCA_STATS2])
        queued, _, dropped = struct.unpack_from("III", statistics[TCA_STATS_QUEUE])
        return Qdisc(attributes[TCA_OPTIONS], queued, dropped)

    def _ask(self, request: int, flags: int, body: bytes) -> bytes:
        header = NLMSGHDR.pack(NLMSGHDR.size + len(body), request, NLM_F_REQUEST | flags)
        self._socket.send(header + body)
        reply = self._socket.recv(4096)
        size, kind, _ = NLMSGHDR.unpack_from(reply)
        if kind == NLMSG_ERROR and (error := -struct.unpack_from("i", reply, NLMSGHDR.size)[0]):
            raise LastbyteError(f"the kernel refused a lane's qdisc: {os.strerror(error)}")
        return reply[NLMSGHDR.size : size]
