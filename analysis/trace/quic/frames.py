"""Reads those frames of a QUIC packet that a trace needs (RFC 9000, section 19)."""

from dataclasses import dataclass, field
from typing import NamedTuple

PING, ACK, ACK_WITH_ECN, CRYPTO, NEW_TOKEN, NEW_CONNECTION_ID = 1, 2, 3, 6, 7, 0x18
STREAMS, PATH_CHECKS, CLOSES = range(8, 16), (0x1A, 0x1B), (0x1C, 0x1D)
_HAS_OFFSET, _HAS_LENGTH = 4, 2
_RESET_TOKEN_BYTES = 16
_ONLY_NUMBERS = {4: 3, 5: 2, 0x11: 2, 0x15: 2, 0x1E: 0} | dict.fromkeys(
    (0x10, 0x12, 0x13, 0x14, 0x16, 0x17, 0x19), 1
)
"""For each frame type that holds only variable-length integers, how many it holds."""


class Reader:
    def __init__(self, data: bytes, at: int = 0) -> None:
        self.data, self.at = data, at

    def take(self, count: int) -> bytes:
        self.at += count
        return self.data[self.at - count : self.at]

    def number(self) -> int:
        """QUIC's variable-length integer."""
        size = 1 << (self.data[self.at] >> 6)
        return int.from_bytes(self.take(size)) % (1 << 8 * size - 2)

    def numbers(self, count: int) -> list[int]:
        return [self.number() for _ in range(count)]


class Piece(NamedTuple):
    stream: int | None
    """The stream ID, or None for a CRYPTO frame."""
    start: int
    data: bytes
    ends: bool = False

    @property
    def stop(self) -> int:
        """The end of a stream counts as a byte, as TCP's FIN does."""
        return self.start + len(self.data) + self.ends


@dataclass
class Frames:
    pieces: list[Piece] = field(default_factory=list)
    largest_acknowledged: int | None = None
    pings: bool = False
    closes: bool = False


def read(data: bytes) -> Frames:
    found, reader = Frames(), Reader(data)
    while reader.at < len(data) and _read_one(reader.number(), reader, found):
        pass
    return found


def _read_one(kind: int, reader: Reader, found: Frames) -> bool:
    """False if nothing can be read after this frame."""
    if kind == 0:
        reader.at = len(reader.data) - len(reader.data[reader.at :].lstrip(b"\0"))
    elif kind == PING:
        found.pings = True
    elif kind in (ACK, ACK_WITH_ECN):
        found.largest_acknowledged, _, ranges, _ = reader.numbers(4)
        reader.numbers(2 * ranges + 3 * (kind == ACK_WITH_ECN))
    elif kind == CRYPTO:
        found.pieces.append(Piece(None, reader.number(), reader.take(reader.number())))
    elif kind in STREAMS:
        stream, start = reader.number(), reader.number() if kind & _HAS_OFFSET else 0
        size = reader.number() if kind & _HAS_LENGTH else len(reader.data)
        found.pieces.append(Piece(stream, start, reader.take(size), bool(kind & 1)))
    else:
        found.closes = kind in CLOSES
        return _skip(kind, reader)
    return True


def _skip(kind: int, reader: Reader) -> bool:
    if kind in _ONLY_NUMBERS:
        reader.numbers(_ONLY_NUMBERS[kind])
    elif kind == NEW_TOKEN:
        reader.take(reader.number())
    elif kind == NEW_CONNECTION_ID:
        reader.take(reader.numbers(3)[-1] + _RESET_TOKEN_BYTES)
    elif kind in PATH_CHECKS:
        reader.take(8)
    else:
        return False
    return True
