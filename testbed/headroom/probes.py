"""The cells that a search measures: one link and TLS set-up, with chains of chosen lengths."""

from dataclasses import asdict, replace

from lastbyte.scenario import Cell
from lastbyte.scenario.connection import Request
from lastbyte.scenario.link import ETHERNET_HEADER_BYTES, LINK_KEYS
from lastbyte.testbed.certificates import sizes

SMALLEST_FLIGHT_BYTES = 800
LARGEST_FLIGHT_BYTES = 65_000
_CLEAR_RTT_MS = 100
"""At this RTT, an extra round trip is clearly longer than either end's computation."""
_LONGEST_WINDOW_MS = 1000


def flight_bytes(cell: Cell) -> int:
    """What the chain, its signature and a stand-in group add to the server's flight."""
    return sizes.layout(
        cell.chain, "server", cell.group.server_bytes, cell.compression
    ).flight_bytes


def byte_ms(cell: Cell) -> float:
    """The time that the link takes for each byte of a full segment."""
    with_headers = (cell.mtu + ETHERNET_HEADER_BYTES) / cell.segment_bytes
    return with_headers * 0.008 / cell.bandwidth_mbit


def stretch(cell: Cell) -> float:
    """The factor by which a short RTT is multiplied, to make an extra round trip easy to see. The
    rates are divided by the same factor, so the limit in bytes stays the same."""
    window_ms = cell.initcwnd * cell.mtu * byte_ms(cell)
    return max(1, min(_CLEAR_RTT_MS / max(cell.rtt_ms, 0.001), _LONGEST_WINDOW_MS / window_ms))


def steady(cell: Cell) -> Cell:
    """The cell as a search measures it. Loss and jitter would hide the limit, not move it."""
    defaults = {key.column: key.default_value for key in LINK_KEYS.values() if key.makes_random}
    factor = stretch(cell)
    return replace(
        cell,
        **defaults | asdict(Request(size_bytes=len(cell.response_sizes[:1]))),
        rtt_ms=cell.rtt_ms * factor,
        bandwidth_mbit=cell.bandwidth_mbit / factor,
        uplink_mbit=cell.uplink_mbit / factor,
        network=None,
        drawn=(),
        group=replace(cell.group, server_bytes=0),
        chain=replace(cell.chain, name="", size_bytes=None, padding=None),
        compression="none",
    )


def with_flight(cell: Cell, wanted_bytes: int) -> Cell:
    """Pads the chain to a flight of `wanted_bytes`. A chain already over that gets smaller keys."""
    leaf = sizes.lone_leaf(cell.chain)
    for chain in (cell.chain, leaf, replace(leaf, key="p256")):
        smallest = sizes.layout(chain)
        if (padding := wanted_bytes - smallest.flight_bytes) >= 0:
            break
    return replace(cell, chain=replace(chain, size_bytes=smallest.der_bytes + max(0, padding)))
