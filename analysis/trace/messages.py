"""Names the TLS messages in each end's bytes. Most of them have to be decrypted for that."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from hashlib import sha256
from typing import Any, NamedTuple

import dpkt
from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM, ChaCha20Poly1305
from cryptography.hazmat.primitives.hashes import SHA256, SHA384
from cryptography.hazmat.primitives.kdf.hkdf import HKDFExpand

from lastbyte.analysis.trace.packets import End, Packet

# All of these are from RFC 8446.
ALERT, HANDSHAKE, APPLICATION_DATA = 21, 22, 23
HANDSHAKE_NAMES = {
    1: "ClientHello",
    2: "ServerHello",
    4: "NewSessionTicket",
    5: "EndOfEarlyData",
    8: "EncryptedExtensions",
    11: "Certificate",
    13: "CertificateRequest",
    15: "CertificateVerify",
    20: "Finished",
    24: "KeyUpdate",
}
RETRY_RANDOM = sha256(b"HelloRetryRequest").digest()
SUITES: Mapping[str, tuple[type[AESGCM | ChaCha20Poly1305], int, SHA256 | SHA384]] = {
    "TLS_AES_128_GCM_SHA256": (AESGCM, 16, SHA256()),
    "TLS_AES_256_GCM_SHA384": (AESGCM, 32, SHA384()),
    "TLS_CHACHA20_POLY1305_SHA256": (ChaCha20Poly1305, 32, SHA256()),
}
NONCE_BYTES = 12
MESSAGE_HEADER_BYTES = 4
HELLO_RANDOM = slice(6, 38)
LARGEST_RECORD = 5 + 2**14 + 256

DATA_NAMES: Mapping[End, str] = {"client": "request", "server": "response"}


class Message(NamedTuple):
    """A TLS message's name, and its range of offsets in its sender's byte stream."""

    name: str
    start: int
    stop: int


def own_secrets(packets: Sequence[Packet], key_log: str) -> str:
    """The lines of a key log that belong to this connection."""
    hellos = (record for _, record in _records(_stream(packets, "client")))
    randoms = [record.data[HELLO_RANDOM] for record in hellos if record.type == HANDSHAKE]
    return secrets_of(randoms, key_log)


def secrets_of(randoms: Sequence[bytes], key_log: str) -> str:
    lines = key_log.splitlines(keepends=True)
    return "".join(line for line in lines if bytes.fromhex(line.split()[1]) in randoms)


def expand(suite: str, secret: bytes, label: str, size: int) -> bytes:
    """HKDF-Expand-Label."""
    text = f"tls13 {label}".encode()
    context = size.to_bytes(2) + bytes([len(text)]) + text + b"\0"
    return HKDFExpand(SUITES[suite][2], size, context).derive(secret)


def name_and_size(message: bytes) -> tuple[str, int]:
    """Returns the name and size of the handshake message that these bytes begin with."""
    known = HANDSHAKE_NAMES.get(message[0], f"handshake message {message[0]}")
    size = MESSAGE_HEADER_BYTES + int.from_bytes(message[1:MESSAGE_HEADER_BYTES])
    return "HelloRetryRequest" if message[HELLO_RANDOM] == RETRY_RANDOM else known, size


def read(packets: Sequence[Packet], end: End, secrets: str, suite: str) -> list[Message]:
    """What one end sent, in order."""
    lines = [line.split() for line in secrets.splitlines() if line.startswith(end.upper())]
    keys = [_Key(suite, bytes.fromhex(secret)) for _, _, secret in lines]
    messages: list[Message] = []
    names = _HandshakeNames()
    for start, record in _records(_stream(packets, end)):
        kind, content = _open(record, keys)
        others = {APPLICATION_DATA: [DATA_NAMES[end]], ALERT: ["alert"], None: ["encrypted data"]}
        found = names.within(content) if kind == HANDSHAKE else others.get(kind, [])
        messages += [Message(name, start, start + len(record)) for name in found]
    return messages


def names_in(packet: Packet, messages: Sequence[Message]) -> list[str]:
    """Returns the names of the messages that the packet carries, wholly or in part."""
    first = bisect_right(messages, packet.start, key=lambda message: message.stop)
    last = bisect_left(messages, packet.stop, key=lambda message: message.start)
    return list(dict.fromkeys(message.name for message in messages[first:last]))


def _stream(packets: Iterable[Packet], end: End) -> bytes:
    stream = bytearray()
    for packet in packets:
        if packet.sender == end and 0 <= packet.start <= len(stream):
            stream += packet.payload[len(stream) - packet.start :]
    return bytes(stream)


def _records(stream: bytes) -> Iterator[tuple[int, Any]]:
    start = 0
    with suppress(dpkt.NeedData):
        while True:
            yield start, (record := dpkt.ssl.TLSRecord(stream[start : start + LARGEST_RECORD]))
            start += len(record)


class _Key:
    """Decrypts the records that one traffic secret protects."""

    def __init__(self, suite: str, secret: bytes) -> None:
        cipher, key_bytes, _ = SUITES[suite]
        self._cipher = cipher(expand(suite, secret, "key", key_bytes))
        self._vector = int.from_bytes(expand(suite, secret, "iv", NONCE_BYTES))
        self._opened = 0

    def open(self, record: Any) -> bytes:
        nonce = (self._vector ^ self._opened).to_bytes(NONCE_BYTES)
        plaintext = self._cipher.decrypt(nonce, record.data, record.pack_hdr())
        self._opened += 1
        return plaintext.rstrip(b"\0")


def _open(record: Any, keys: Iterable[_Key]) -> tuple[int | None, bytes]:
    """Returns a record's inner type and plaintext. The type is None if its key was not logged."""
    if record.type != APPLICATION_DATA:
        return record.type, record.data
    for key in keys:
        with suppress(InvalidTag):
            plaintext = key.open(record)
            return plaintext[-1], plaintext[:-1]
    return None, b""


class _HandshakeNames:
    """Names handshake messages, which may span several records or share one."""

    def __init__(self) -> None:
        self._unfinished = b""

    def within(self, content: bytes) -> list[str]:
        names = []
        self._unfinished += content
        while message := self._unfinished:
            name, size = name_and_size(message)
            names.append(name)
            if len(message) < size:
                break
            self._unfinished = message[size:]
        return names
