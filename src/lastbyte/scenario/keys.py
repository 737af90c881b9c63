"""Every key of a scenario, once: its validation, its column and its line in the reference."""

import shlex
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from lastbyte.scenario.document import Node, ScenarioError, from_plain, suggest
from lastbyte.scenario.values import (
    COMMAND,
    COUNT,
    FLAG,
    PERCENTAGE,
    PROVIDERS,
    RATE,
    SIZE,
    TEXT,
    TIME,
    WORD,
    Choice,
    Free,
    Kind,
    Quantity,
    is_none,
    read_name,
)

KEY_TYPE = Choice(
    ("rsa2048", "rsa3072", "rsa4096", "p256", "p384", "ed25519", "mldsa44", "mldsa65", "mldsa87")
)
STACK = Choice(("s2n", "openssl"))
CIPHER = Choice(
    ("TLS_AES_128_GCM_SHA256", "TLS_AES_256_GCM_SHA384", "TLS_CHACHA20_POLY1305_SHA256")
)
NAME = Free("a name", read_name)
LINK_RATE = RATE.between("1kbit", "100Gbit")
WINDOW = COUNT.between("1", "1000")
_BUFFER = SIZE.between("16KiB", "512MiB")
RECEIVE_BUFFER = Free(
    f"auto, or {_BUFFER.accepts}",
    lambda node: None if node.text("a size").lower() == "auto" else _BUFFER.read(node),
)


@dataclass(frozen=True)
class Key:
    name: str
    label: str
    kind: Kind
    meaning: str
    default: str | None = None
    """As it would be written."""
    follows: str = ""
    """The key whose value this one takes unless it is given."""
    required: bool = False

    @property
    def unit(self) -> str:
        return self.kind.unit if isinstance(self.kind, Quantity) else ""

    @cached_property
    def column(self) -> str:
        suffix = {"": "", "%": "_pct"}.get(self.unit, f"_{self.unit.lower()}")
        return self.name.replace(".", "_") + suffix

    @cached_property
    def default_value(self) -> Any:
        return self.read(Node(self.default)) if self.default else None

    def is_unset(self, node: Node) -> bool:
        """A key that has no value unless it is given may also be given as `none`."""
        return not (self.default or self.required or self.follows) and is_none(node)

    def read(self, node: Node) -> Any:
        return None if self.is_unset(node) else self.kind.read(node)


def _by_name(*keys: Key) -> dict[str, Key]:
    return {key.name: key for key in keys}


# fmt: off
RUN_KEYS = _by_name(
    Key("title", "Title", TEXT, "the report's heading"),
    Key("description", "Description", TEXT, "what the scenario asks"),
    Key("samples", "Samples", COUNT.between("1", "1000000"), "connections per cell", "1000"),
    Key("seed", "Seed", COUNT.between("0", "4294967295"),
        "seeds the links and the order of samples", "1"),
    Key("timeout", "Timeout", TIME.between("1ms", "60min"), "per connection", "120s"),
    Key("receive_buffer", "Receive buffer", RECEIVE_BUFFER,
        "the client's TCP receive buffer; `auto` leaves it to Linux's own tuning", "6MiB"),
)

LAG_BUDGET_KEYS = _by_name(
    Key("share", "Share", PERCENTAGE.between("0%", "100%"),
        "the part of a sample's time that the testbed may have added", "0.5%"),
    Key("floor", "Floor", TIME.between("1us", "60min"),
        "the lag that is allowed however short the sample", "0.3ms"),
)

LINK_KEYS = _by_name(
    Key("rtt", "RTT", TIME.between("0ms", "60s"),
        "round-trip delay, half in each direction; `network` can give it", required=True),
    Key("bandwidth", "Bandwidth", LINK_RATE, "server to client", "1Gbit"),
    Key("uplink", "Uplink", LINK_RATE, "client to server", follows="bandwidth"),
    Key("loss", "Loss", PERCENTAGE.between("0%", "100%"), "per packet, in each direction", "0%"),
    Key("jitter", "Jitter", TIME.between("0ms", "4s"),
        "netem's jitter, half in each direction, without reordering", "0ms"),
    Key("jitter_distribution", "Jitter distribution",
        Choice(("normal", "pareto", "paretonormal", "uniform")),
        "what the jitter is drawn from", "normal"),
    Key("queue", "Queue", COUNT.between("1", "1000000"),
        "packets that may wait at the bottleneck", "1000"),
    Key("mtu", "MTU", COUNT.between("576", "9000"), "the largest IP packet, in bytes", "1500"),
    Key("placement", "Placement", Choice(("path", "sender")),
        "on the path each segment takes its own chance of loss; at the sender a burst shares one",
        "path"),
    Key("initcwnd", "Initial window", WINDOW,
        "the server's initial congestion window, in segments", "10"),
    Key("client_initcwnd", "Client's initial window", WINDOW, "the client's", "10"),
    Key("congestion", "Congestion control", WORD,
        "any TCP congestion control that the kernel has", "cubic"),
)

CONNECTION_KEYS = _by_name(
    Key("network", "Network", NAME, "a catalog preset of link keys; keys given beside it win"),
    Key("size", "Response size", SIZE.between("0", "1GiB"),
        "the response's body; at 0 no request is sent", "0"),
    Key("group", "Group", Free("a name or a stand-in", read_name),
        "key exchange: any group that the stack knows, or one of the catalog", required=True),
    Key("chain", "Chain", Free("a name or chain keys", read_name),
        "the server's certificates", required=True),
    Key("client_chain", "Client chain", Free("a name or chain keys", read_name),
        "the client's certificates; turns mutual TLS on"),
    Key("resumption", "Resumption", Choice(("none", "ticket", "0rtt")),
        "resume with a ticket and a fresh key exchange; `0rtt` also sends the request early",
        "none"),
    Key("first_share", "First key share", NAME,
        "the group that the client guesses; a wrong guess costs a HelloRetryRequest",
        follows="group"),
    Key("cipher", "Cipher", CIPHER, "the one suite", CIPHER.choices[0]),
    Key("record_size", "Record size", SIZE.between("512", "16KiB"),
        "the most plaintext in a record; without it, the library chooses"),
    Key("stack", "Stack", STACK, "the TLS library of both ends", "s2n"),
    Key("providers", "Providers", PROVIDERS,
        "OpenSSL providers to load; a path needs `--allow-exec`"),
    Key("server", "Server", COMMAND, "starts your own server; needs `--allow-exec`"),
)

CHAIN_KEYS = _by_name(
    Key("key", "key", KEY_TYPE, "the leaf's key", required=True),
    Key("issuer_key", "issuer key", KEY_TYPE,
        "the keys of the intermediates and the root", follows="key"),
    Key("intermediates", "intermediates", COUNT.between("0", "32"),
        "how many are sent; the root never is", "1"),
    Key("size", "stand-in size", SIZE.between("1", "1MB"),
        "pads the certificates sent to exactly this many DER bytes"),
    Key("scts", "SCTs", COUNT.between("0", "16"),
        "SCTs in the leaf, each with a signature of the issuer's size", "0"),
    Key("ocsp", "OCSP", FLAG, "staples a response that the leaf's issuer signed", "false"),
    Key("like", "like", Free("a path", lambda node: node.text("a PEM file's path")),
        "a PEM chain to reissue with fresh keys"),
)

STAND_IN_KEYS = _by_name(
    Key("base", "Base", NAME, "the group that is really negotiated", required=True),
    Key("client_bytes", "Client bytes", SIZE.between("0", "60KB"),
        "the KEM's public key, added to the ClientHello", "0"),
    Key("server_bytes", "Server bytes", SIZE.between("0", "60KB"),
        "its ciphertext, added to the server's flight", "0"),
)
# fmt: on

CONFIG = Key("config", "Config", NAME, "a named bundle of keys")
CHAINS = ("chain", "client_chain")
CELL_KEYS = (
    LINK_KEYS
    | CONNECTION_KEYS
    | _by_name(
        *(
            replace(
                key,
                name=f"{chain}.{key.name}",
                label=f"{CONNECTION_KEYS[chain].label} {key.label}",
            )
            for chain in CHAINS
            for key in CHAIN_KEYS.values()
        )
    )
)
COLUMN_KEYS = _by_name(CONFIG) | CELL_KEYS


def read_keys(node: Node, keys: dict[str, Key], expected: str) -> dict[str, Any]:
    return {name: keys[name].read(item) for name, item in node.mapping(expected, keys).items()}


def with_defaults(node: Node, keys: dict[str, Key], expected: str) -> dict[str, Any]:
    given = read_keys(node, keys, expected)
    for key in keys.values():
        if key.required and key.name not in given:
            node.fail(f"needs {key.name}: {key.meaning}")
    return {name: key.default_value for name, key in keys.items()} | given


def column_of(key: str) -> str:
    if key not in COLUMN_KEYS:
        raise ValueError(f"{key} is not a key{suggest(key, COLUMN_KEYS)}")
    return COLUMN_KEYS[key].column


def column_value(key: str, value: object) -> Any:
    """What `key: value` puts in the key's column."""
    column_of(key)
    try:
        return as_column(key, COLUMN_KEYS[key].read(from_plain(value)))
    except ScenarioError as error:
        raise ValueError(f"{key}: {error.problem}") from None


def as_column(key: str, value: Any) -> Any:
    if isinstance(value, tuple):
        return (shlex.join(value) if key == "server" else ":".join(value)) or None
    return getattr(value, "name", value)
