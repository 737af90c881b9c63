"""Combinations of keys that cannot be measured, each refused with what to do instead."""

from collections.abc import Iterator

from lastbyte.scenario import quic_rules
from lastbyte.scenario.cell import Cell
from lastbyte.scenario.chains import Chain
from lastbyte.scenario.document import ScenarioError

Refusal = tuple[str, str]
"""The keys that may be to blame, likeliest first, and the reason."""
_SMALLEST_IPV6_MTU = 1280
_SMALLEST_PADDING = 17
"""The shortest ALPN extension that can carry a stand-in's `client_bytes` as padding."""


def check(cell: Cell) -> None:
    for rule in (
        _link,
        _stack,
        quic_rules.refusals,
        _request,
        _handshake,
        _compression,
        _stand_in,
        _user_server,
        _user_client,
    ):
        for keys, reason in rule(cell):
            raise ScenarioError(cell.locate(*keys.split()), reason)


def stack_has_chain(stack: str, chain: Chain) -> bool:
    return stack != "s2n" or "ed25519" not in chain.key_types


def _link(cell: Cell) -> Iterator[Refusal]:
    if cell.ip == 6 and cell.mtu < _SMALLEST_IPV6_MTU:
        yield "mtu ip", f"IPv6 needs an MTU of at least {_SMALLEST_IPV6_MTU}"
    if cell.server and "ip" in cell.drawn:
        yield "server", "your server listens on one IP version; put `ip` in the grid"
    if not cell.loss_burst:
        return
    if not (cell.loss_pct or "loss" in cell.lines or "loss_pct" in cell.drawn):
        yield "loss_burst", "says how losses are grouped, so it needs a `loss`"
    # At least one packet gets through between two bursts.
    if cell.loss_pct > (most := 100 * cell.loss_burst / (cell.loss_burst + 1)):
        yield "loss_burst loss", f"bursts of {cell.loss_burst} can lose at most {most:.4g}%"


def _stack(cell: Cell) -> Iterator[Refusal]:
    for role, chain in (("chain", cell.chain), ("client_chain", cell.client_chain)):
        if chain and not stack_has_chain(cell.stack, chain):
            yield (
                f"{role}.key {role}.issuer_key {role} {role}.like",
                "s2n has no Ed25519 certificates; use `stack: openssl`, or p256 for a similar size",
            )
    if cell.providers and cell.stack != "openssl":
        yield "providers", "only OpenSSL has providers; add `stack: openssl`"


def _request(cell: Cell) -> Iterator[Refusal]:
    if cell.page and (cell.size_bytes or cell.requests > 1):
        yield (
            "size" if cell.size_bytes else "requests",
            "a page has its own requests and sizes; leave this out of cells with a `page`, or"
            " draw only links, as `population: web-networks` does",
        )
    if cell.requests > 1 and cell.size_bytes == 0:
        yield "requests size", "at size 0 no request is sent; give a `size` of 1 or more"


def _handshake(cell: Cell) -> Iterator[Refusal]:
    shows_late = "shows only in the time to first byte, so it needs a response; use `size: 1`"
    if cell.client_chain and not cell.response_sizes:
        yield "size client_chain client_chain.key", f"the cost of mutual TLS {shows_late}"
    if cell.resumption == "0rtt" and not cell.response_sizes:
        yield "size resumption", f"the gain of 0-RTT {shows_late}"
    if cell.resumption == "0rtt" and cell.needs_retry:
        yield (
            "first_share",
            "a HelloRetryRequest makes the server drop 0-RTT data;"
            " use `resumption: ticket`, or leave first_share out",
        )
    if cell.client_chain and cell.resumption != "none":
        yield (
            "resumption",
            "a resumed handshake sends no client chain; leave client_chain out of these cells",
        )
    if cell.client_chain and cell.client_chain.ocsp:
        yield "client_chain.ocsp client_chain", "a client staples nothing; leave ocsp out"


def _compression(cell: Cell) -> Iterator[Refusal]:
    if cell.compression != "none" and cell.resumption != "none":
        yield (
            "compression",
            "a resumed handshake sends no certificates; use `compression: none` in these cells",
        )
    for role, chain in (("chain", cell.chain), ("client_chain", cell.client_chain)):
        if chain and chain.padding and not chain.size_bytes:
            yield role, "`padding` says what the bytes of `size` stand for; give a `size` too"


def _stand_in(cell: Cell) -> Iterator[Refusal]:
    if not cell.group.stand_in:
        return
    if 0 < cell.group.client_bytes < _SMALLEST_PADDING:
        yield "group", f"client_bytes is 0, or at least {_SMALLEST_PADDING}"
    if cell.resumption != "none":
        yield (
            "group",
            "a stand-in's ciphertext is sent in the chain, which a resumed handshake does not send;"
            " use a real group, or `resumption: none`",
        )
    if cell.first_share:
        yield (
            "first_share",
            "a stand-in's bytes would be sent in both ClientHellos, and a real key share in one;"
            " use a real group, or leave first_share out",
        )


def _user_server(cell: Cell) -> Iterator[Refusal]:
    if cell.server and cell.record_size_bytes:
        yield (
            "record_size",
            "cannot be passed to your server; set it in that server's configuration",
        )


def _user_client(cell: Cell) -> Iterator[Refusal]:
    if not cell.client:
        return
    if cell.size_bytes == 0 and not cell.page:
        yield "size client", "your client makes a request, so it needs a `size` of 1 or more"
    only_ours = {
        "resumption": cell.resumption != "none",
        "client_chain client_chain.key": cell.client_chain,
        "first_share": cell.first_share,
        "hello": cell.hello != "minimal",
        "requests": cell.requests > 1,
        "page": cell.page,
        "protocol": cell.protocol == "h3",
        "group": cell.group.client_bytes,
    }
    for keys, is_given in only_ours.items():
        if is_given:
            yield keys, "this value needs our client, and cannot be passed to yours; leave it out"
