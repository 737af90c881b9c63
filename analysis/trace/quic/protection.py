"""Splits a QUIC datagram into its packets, and decrypts them (RFC 9000 and 9001)."""

from collections.abc import Iterator
from contextlib import suppress
from enum import Enum
from typing import NamedTuple

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.hmac import HMAC

from lastbyte.analysis.trace.messages import NONCE_BYTES, SUITES, expand
from lastbyte.analysis.trace.packets import PEER, End
from lastbyte.analysis.trace.quic.frames import Reader

_INITIAL_SALT = bytes.fromhex("38762cf7f55934b34d179ae6a4c80cadccbb7f0a")
_INITIAL_SUITE = "TLS_AES_128_GCM_SHA256"
_LONG_HEADER = 0x80
_SAMPLE = slice(4, 20)


class Level(Enum):
    """A long header's type, or 4 for a short header."""

    INITIAL = 0
    EARLY = 1
    HANDSHAKE = 2
    RETRY = 3
    APPLICATION = 4


_LOGGED_LEVELS = {
    "HANDSHAKE_TRAFFIC_SECRET": Level.HANDSHAKE,
    "TRAFFIC_SECRET_0": Level.APPLICATION,
}


class Opened(NamedTuple):
    level: Level
    has_token: bool
    number: int = 0
    frames: bytes | None = None
    """The decrypted frames. None for a Retry, or if the client failed before logging the key."""


class _Header(NamedTuple):
    level: Level
    number_at: int
    packet_bytes: int
    has_token: bool = False


class _Key:
    def __init__(self, suite: str, secret: bytes) -> None:
        cipher, size, _ = SUITES[suite]
        self._cipher = cipher(expand(suite, secret, "quic key", size))
        self._vector = int.from_bytes(expand(suite, secret, "quic iv", NONCE_BYTES))
        self._header_key = expand(suite, secret, "quic hp", size)
        self._next_number = 0

    def open(self, packet: bytes, number_at: int) -> tuple[int, bytes]:
        mask = self._mask(packet[number_at:][_SAMPLE])
        first = packet[0] ^ mask[0] & (0x0F if packet[0] & _LONG_HEADER else 0x1F)
        stop = number_at + 1 + first % 4
        short = bytes(a ^ b for a, b in zip(packet[number_at:stop], mask[1:], strict=False))
        # The header has only the packet number's low bytes. Take the match nearest the last one.
        window = 256 ** len(short)
        least = max(self._next_number - window // 2, 0)
        number = least + (int.from_bytes(short) - least) % window
        header = bytes([first]) + packet[1:number_at] + short
        nonce = (self._vector ^ number).to_bytes(NONCE_BYTES)
        frames = self._cipher.decrypt(nonce, packet[stop:], header)
        self._next_number = number + 1
        return number, frames

    def _mask(self, sample: bytes) -> bytes:
        if isinstance(self._cipher, AESGCM):
            return Cipher(algorithms.AES(self._header_key), modes.ECB()).encryptor().update(sample)
        stream = Cipher(algorithms.ChaCha20(self._header_key, sample), None)
        return stream.encryptor().update(bytes(5))


class Opener:
    """Decrypts a connection's datagrams. Pass it those of both ends, in the order of sending."""

    def __init__(self, suite: str, secrets: str) -> None:
        self._keys: dict[tuple[End, Level], list[_Key]] = {}
        self._id_bytes = dict.fromkeys(PEER, 0)
        self._initial_ids: set[bytes] = set()
        for label, _, secret in map(str.split, secrets.splitlines()):
            end: End = "client" if label.startswith("CLIENT") else "server"
            if level := _LOGGED_LEVELS.get(label.partition("_")[2]):
                self._keys[end, level] = [_Key(suite, bytes.fromhex(secret))]

    def open(self, sender: End, datagram: bytes) -> Iterator[Opened]:
        while any(datagram):  # zeros may pad it
            header = self._read_header(sender, datagram)
            yield self._decrypt(sender, header, datagram[: header.packet_bytes])
            datagram = datagram[header.packet_bytes :]

    def _read_header(self, sender: End, data: bytes) -> _Header:
        if not data[0] & _LONG_HEADER:
            return _Header(Level.APPLICATION, 1 + self._id_bytes[PEER[sender]], len(data))
        level, reader = Level(data[0] >> 4 & 3), Reader(data, at=5)
        destination = reader.take(reader.take(1)[0])
        self._id_bytes[sender] = len(reader.take(reader.take(1)[0]))
        if level == Level.RETRY:
            return _Header(level, 0, len(data))
        token = reader.take(reader.number()) if level == Level.INITIAL else b""
        if (level, sender) == (Level.INITIAL, "client") and destination not in self._initial_ids:
            self._add_initial_keys(destination)
        length = reader.number()
        return _Header(level, reader.at, reader.at + length, bool(token))

    def _add_initial_keys(self, destination: bytes) -> None:
        """Derives the Initial keys from the client's destination connection ID (RFC 9001, 5.2)."""
        self._initial_ids.add(destination)
        extraction = HMAC(_INITIAL_SALT, SHA256())
        extraction.update(destination)
        secret = extraction.finalize()
        for end in PEER:
            key = _Key(_INITIAL_SUITE, expand(_INITIAL_SUITE, secret, f"{end} in", len(secret)))
            self._keys.setdefault((end, Level.INITIAL), []).append(key)

    def _decrypt(self, sender: End, header: _Header, packet: bytes) -> Opened:
        for key in self._keys.get((sender, header.level), ()):
            with suppress(InvalidTag):
                return Opened(header.level, header.has_token, *key.open(packet, header.number_at))
        return Opened(header.level, header.has_token)
