"""The keys that cannot take effect with `protocol: h3`, and those that need it."""

from collections.abc import Iterator

from lastbyte.scenario.cell import Cell
from lastbyte.scenario.document import ScenarioError
from lastbyte.scenario.keys import FIELD_KEYS, RUN_KEYS
from lastbyte.scenario.link import IP_HEADER_BYTES

_UDP_HEADER_BYTES = 8
_LARGEST_MTU = 1500
_CONGESTION_CONTROLS = ("cubic", "reno", "bbr")
_NO_WINDOW = "ngtcp2 has no setting for it, so h3 always starts with a window of 10 datagrams"
_ONLY_DEFAULT = {
    "stack": "h3 takes its handshake from s2n-tls only",
    "initcwnd": _NO_WINDOW,
    "client_initcwnd": _NO_WINDOW,
    "record_size": "QUIC has no TLS records",
}


def refusals(cell: Cell) -> Iterator[tuple[str, str]]:
    """Yields the keys that may be at fault, separated by spaces, and the reason."""
    if cell.protocol == "h3":
        yield from _with_h3(cell)
        return
    for name in ("initial_datagram", "quic_retry"):
        if not _is_default(cell, name):
            yield name, "only QUIC has this; give it only to cells with `protocol: h3`"


def check_in_run(cell: Cell, receive_buffer: int | None) -> None:
    """The h3 rules that depend on the whole run, and so cannot be checked for a single visit."""
    if cell.protocol == "h3" and "congestion" in cell.drawn:
        raise ScenarioError(
            cell.locate("protocol"), "h3 cannot draw congestion for each visit; put it in the grid"
        )
    if cell.protocol == "h3" and receive_buffer != RUN_KEYS["receive_buffer"].default_value:
        raise ScenarioError(
            cell.locate("protocol"),
            "receive_buffer is TCP's, and h3 always has a window of 6 MiB; leave it out, or"
            " measure h3 in another run",
        )


def _with_h3(cell: Cell) -> Iterator[tuple[str, str]]:
    for name, reason in _ONLY_DEFAULT.items():
        if not _is_default(cell, name):
            yield f"{name} protocol", f"{reason}; leave {name} out of the h3 cells"
    if cell.resumption == "0rtt":
        yield "resumption", "s2n-tls has no 0-RTT over QUIC; use `resumption: ticket` with h3"
    least_mtu = cell.initial_datagram_bytes + IP_HEADER_BYTES[cell.ip] + _UDP_HEADER_BYTES
    if not least_mtu <= cell.mtu <= _LARGEST_MTU:
        yield (
            "mtu initial_datagram protocol",
            f"h3 needs an MTU of {least_mtu} to {_LARGEST_MTU}, since the client's first datagrams"
            f" hold {cell.initial_datagram_bytes} bytes; the MTU here is {cell.mtu}",
        )
    yield from _congestion(cell)


def _congestion(cell: Cell) -> Iterator[tuple[str, str]]:
    if cell.congestion not in _CONGESTION_CONTROLS:
        yield "congestion", f"h3 has {', '.join(_CONGESTION_CONTROLS)}, but no {cell.congestion}"
    if cell.server and not _is_default(cell, "congestion"):
        yield "congestion", "a QUIC server has its own; set it in that server's configuration"


def _is_default(cell: Cell, name: str) -> bool:
    key = FIELD_KEYS[name]
    return bool(getattr(cell, key.column) == key.default_value)
