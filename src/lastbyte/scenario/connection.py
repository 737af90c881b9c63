"""The keys of what is done over the link: the handshake, and then the request."""

import re
from dataclasses import dataclass
from typing import TYPE_CHECKING

from lastbyte.scenario.key import NAME, Key
from lastbyte.scenario.pages.page import Page
from lastbyte.scenario.values import (
    COUNT,
    FLAG,
    PROVIDERS,
    SIZE,
    Choice,
    Command,
    Free,
    read_line,
    read_name,
    read_word,
)

if TYPE_CHECKING:
    from lastbyte.scenario.cell import Group
    from lastbyte.scenario.chains import Chain

STACK = Choice(("s2n", "openssl"))
CIPHER = Choice(
    ("TLS_AES_128_GCM_SHA256", "TLS_AES_256_GCM_SHA384", "TLS_CHACHA20_POLY1305_SHA256")
)
PROTOCOL = Choice(("h1", "h2", "h3"))
_CLASSICAL_GROUP = re.compile(r"x25519|x448|secp\d+r1|brainpool\w+|ffdhe\d+", re.IGNORECASE)
_IN_BOTH = ("address", "port", "group", "cipher", "directory")
_CHAIN = Free("a name or chain keys", read_name)

# fmt: off
_GROUP = Key(
    "group", "Group", Free("a name or a stand-in", read_name),
    "key exchange: any group that the stack knows, or one of the catalog", required=True)


@dataclass(frozen=True, kw_only=True)
class Request:
    """The keys that may change from one sample to the next without a new profile."""

    size_bytes: int = Key(
        "size", "Response size", SIZE.between("0", "1GiB"),
        "the response's body; at 0 no request is sent", "0").field()
    requests: int = Key(
        "requests", "Requests", COUNT.between("1", "1000"),
        "how many of `size`, one after another on the one connection", "1").field()
    page: Page | None = Key(
        "page", "Page", Free("a HAR file or a name", read_line),
        "a whole page to load, in place of `size`").field()

    @property
    def response_sizes(self) -> list[int]:
        if self.page:
            return [request.size_bytes for request in self.page.requests]
        return [self.size_bytes] * self.requests if self.size_bytes else []


@dataclass(frozen=True, kw_only=True)
class Handshake:
    """The keys that set up client and server. Cells that agree on all of them share a profile."""

    group: "Group" = _GROUP.field()
    chain: "Chain" = Key(
        "chain", "Chain", _CHAIN, "the server's certificates", required=True).field()
    client_chain: "Chain | None" = Key(
        "client_chain", "Client chain", _CHAIN,
        "the client's certificates; turns mutual TLS on").field()
    compression: str = Key(
        "compression", "Compression", Choice(("none", "zlib", "brotli", "zstd")),
        "compresses the certificate message (RFC 8879); the cell becomes a stand-in",
        "none").field()
    resumption: str = Key(
        "resumption", "Resumption", Choice(("none", "ticket", "0rtt")),
        "resume with a ticket and a fresh key exchange; `0rtt` also sends the request early",
        "none").field()
    first_share: str | None = Key(
        "first_share", "First key share", Free(NAME.accepts, read_word),
        "the group that the client guesses; a wrong guess costs a HelloRetryRequest",
        follows=_GROUP).field()
    """None if the client's first key share is for `group`."""
    hello: str = Key(
        "hello", "Hello", Choice(("minimal", "browser")),
        "`browser` makes the ClientHello as large as Chromium's, with its second key share",
        "minimal").field()
    protocol: str = Key("protocol", "Protocol", PROTOCOL, "the version of HTTP", "h1").field()
    initial_datagram_bytes: int = Key(
        "initial_datagram", "Initial datagram", SIZE.between("1200", "1472"),
        "with `h3`, the size of the client's first datagrams; the server may answer with three"
        " times as much", "1200").field()
    quic_retry: bool = Key(
        "quic_retry", "QUIC Retry", FLAG,
        "with `h3`, the server first proves the client's address, which costs a round trip and"
        " lifts the amplification limit", "false").field()
    cipher: str = Key("cipher", "Cipher", CIPHER, "the cipher suite", CIPHER.choices[0]).field()
    record_size_bytes: int | None = Key(
        "record_size", "Record size", SIZE.between("512", "16KiB"),
        "the most plaintext in a record; without it, the library chooses").field()
    stack: str = Key("stack", "Stack", STACK, "the TLS library of both ends", "s2n").field()
    providers: tuple[str, ...] = Key(
        "providers", "Providers", PROVIDERS,
        "OpenSSL providers to load; a path needs `--allow-exec`").field()
    server: tuple[str, ...] | None = Key(
        "server", "Server",
        Command((*_IN_BOTH, "protocol", "files", "chain", "key", "ocsp", "client_root")),
        "starts your server in place of ours; needs `--allow-exec`").field()
    client: tuple[str, ...] | None = Key(
        "client", "Client", Command((*_IN_BOTH, "url", "host", "root")),
        "runs your client for each sample, in place of ours; needs `--allow-exec`").field()

    @property
    def second_share(self) -> str | None:
        """A browser sends a classical key share beside a post-quantum one."""
        is_classical = _CLASSICAL_GROUP.fullmatch(self.first_share or self.group.base)
        return "x25519" if self.hello == "browser" and not is_classical else None

    @property
    def needs_retry(self) -> bool:
        return bool(self.first_share) and self.group.base.lower() != self.second_share
# fmt: on
