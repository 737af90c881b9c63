"""The keys of a run and of a chain, and the tables of all keys by name."""

import shlex
from dataclasses import replace
from typing import Any

from lastbyte.scenario.connection import STACK as STACK
from lastbyte.scenario.connection import Handshake, Request
from lastbyte.scenario.document import Node
from lastbyte.scenario.key import NAME, by_name, keys_of
from lastbyte.scenario.key import Key as Key
from lastbyte.scenario.link import LINK_KEYS as LINK_KEYS
from lastbyte.scenario.values import (
    COUNT,
    FLAG,
    PERCENTAGE,
    SIZE,
    TEXT,
    TIME,
    Choice,
    Command,
    Free,
    read_line,
)

KEY_TYPE = Choice(
    ("rsa2048", "rsa3072", "rsa4096", "p256", "p384", "ed25519", "mldsa44", "mldsa65", "mldsa87")
)
_BUFFER = SIZE.between("16KiB", "512MiB")
RECEIVE_BUFFER = Free(
    f"auto, or {_BUFFER.accepts}",
    lambda node: None if node.text("a size").lower() == "auto" else _BUFFER.read(node),
)

# fmt: off
RUN_KEYS = by_name(
    Key("title", "Title", TEXT, "the report's heading"),
    Key("description", "Description", TEXT, "the question that the scenario answers"),
    Key("samples", "Samples", COUNT.between("1", "1000000"),
        "samples for each cell; with `precision`, the most that a cell gets", "1000"),
    Key("precision", "Precision", PERCENTAGE.between("0.01%", "100%"),
        "stops a comparison once its mean added time to last byte is known within this share of"
        " the baseline's mean"),
    Key("seed", "Seed", COUNT.between("0", "4294967295"),
        "seeds the links and the order of samples", "1"),
    Key("timeout", "Timeout", TIME.between("1ms", "60min"),
        "how long a sample may take before it counts as failed", "120s"),
    Key("receive_buffer", "Receive buffer", RECEIVE_BUFFER,
        "the client's TCP receive buffer; `auto` leaves it to Linux's own tuning", "6MiB",
        before="auto"),
)

LAG_BUDGET_KEYS = by_name(
    Key("share", "Share", PERCENTAGE.between("0%", "100%"),
        "the part of a sample's time that the testbed may have added", "0.5%"),
    Key("floor", "Floor", TIME.between("1us", "60min"),
        "the lag that is allowed however short the sample", "0.3ms"),
)

NETWORK = Key("network", "Network", NAME, "a catalog preset of link keys; keys given beside it win")
HANDSHAKE_KEYS = keys_of(Handshake)
CONNECTION_KEYS = by_name(NETWORK) | keys_of(Request) | HANDSHAKE_KEYS

_LEAF_KEY = Key("key", "key", KEY_TYPE, "the leaf's key", required=True)
CHAIN_KEYS = by_name(
    _LEAF_KEY,
    Key("issuer_key", "issuer key", KEY_TYPE,
        "the keys of the intermediates and the root", follows=_LEAF_KEY),
    Key("intermediates", "intermediates", COUNT.between("0", "32"),
        "how many certificates are sent after the leaf", "1"),
    Key("size", "stand-in size", SIZE.between("1", "1MB"),
        "pads the certificates sent to exactly this many DER bytes"),
    Key("scts", "SCTs", COUNT.between("0", "16"),
        "SCTs in the leaf, each with a signature of the issuer's size", "0"),
    Key("ocsp", "OCSP", FLAG, "staples a response that the leaf's issuer signed", "false"),
    Key("like", "like", Free("a path", read_line),
        "a site's chain, as PEM, DER or PKCS#7, to send with fresh keys"),
)

PADDING = Key("padding", "padding", Choice(("keys", "web")), "what the bytes of `size` stand for")
"""Allowed inside a chain, but not as a key of a cell. It only affects how the chain compresses."""

PAGE_REQUEST_KEYS = by_name(
    Key("origin", "Origin", NAME, "requests with the same name share connections", required=True),
    Key("size", "Size", SIZE.between("0", "1GiB"), "the response's body", required=True),
    Key("after", "After", NAME, "the earlier line whose last request must finish first"),
    Key("pause", "Pause", TIME.between("0ms", "60min"), "from then until this request", "0ms"),
    Key("count", "Count", COUNT.between("1", "1000"), "how many such requests start at once", "1"),
)

STAND_IN_KEYS = by_name(
    Key("base", "Base", NAME, "the group that is really negotiated", required=True),
    Key("client_bytes", "Client bytes", SIZE.between("0", "60KB"),
        "the KEM's public key, added to the ClientHello", "0"),
    Key("server_bytes", "Server bytes", SIZE.between("0", "60KB"),
        "its ciphertext, added to the server's flight", "0"),
)
# fmt: on

CONFIG = Key("config", "Config", NAME, "a named bundle of keys", required=True)
CHAINS = ("chain", "client_chain")
FIELD_KEYS = LINK_KEYS | CONNECTION_KEYS
"""The keys that are fields of `Cell`. `CELL_KEYS` adds those such as `chain.size`."""
CELL_KEYS = FIELD_KEYS | {
    name: replace(key, name=name, label=f"{FIELD_KEYS[chain].label} {key.label}")
    for chain in CHAINS
    for key in CHAIN_KEYS.values()
    for name in [f"{chain}.{key.name}"]
}
COLUMN_KEYS = by_name(CONFIG) | CELL_KEYS
KEY_OF_COLUMN = {key.column: key for key in COLUMN_KEYS.values()}


def read_keys(node: Node, keys: dict[str, Key], expected: str) -> dict[str, Any]:
    return {name: keys[name].read(item) for name, item in node.mapping(expected, keys).items()}


def with_defaults(node: Node, keys: dict[str, Key], expected: str) -> dict[str, Any]:
    given = read_keys(node, keys, expected)
    for key in keys.values():
        if key.required and key.name not in given:
            node.fail(f"needs {key.name}: {key.meaning}")
    return {name: key.default_value for name, key in keys.items()} | given


def as_column(key: str, value: Any) -> Any:
    if isinstance(value, tuple):
        return (shlex.join if isinstance(CELL_KEYS[key].kind, Command) else ":".join)(value) or None
    return getattr(value, "name", value)
