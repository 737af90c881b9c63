"""Names what each datagram holds."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from lastbyte.analysis.trace import messages
from lastbyte.analysis.trace.messages import Message
from lastbyte.analysis.trace.quic.datagrams import Channel, Datagram
from lastbyte.analysis.trace.quic.frames import Piece
from lastbyte.analysis.trace.quic.protection import Level

_ONE_WAY_STREAM = 2


class Contents:
    def __init__(self, datagrams: Sequence[Datagram]) -> None:
        pieces = defaultdict(list)
        for datagram in datagrams:
            for channel, piece in datagram.pieces:
                if channel.stream is None:
                    pieces[channel].append(piece)
        self._streams = {channel: _joined(own) for channel, own in pieces.items()}
        self._messages = {key: list(_messages(stream)) for key, stream in self._streams.items()}

    @property
    def client_random(self) -> bytes:
        return self._streams[Channel("client", Level.INITIAL, None, False)][messages.HELLO_RANDOM]

    def of(self, datagram: Datagram) -> list[str]:
        if datagram.has(Level.RETRY):
            return ["Retry"]
        names = [name for part in datagram.pieces for name in self._names(*part)]
        if any(datagram.pieces):
            return list(dict.fromkeys(names)) or ["HTTP/3 settings"]
        if datagram.is_bare:
            return ["close" if datagram.is_reset else "ACK"]
        is_sealed = any(opened.frames is None for opened, _ in datagram.parts)
        return ["encrypted data" if is_sealed else "PING"]

    def _names(self, channel: Channel, piece: Piece) -> list[str]:
        if channel.stream is None:
            own = self._messages[channel]
            return [
                each.name for each in own if each.start < piece.stop and piece.start < each.stop
            ]
        is_control = channel.stream & _ONE_WAY_STREAM
        return [] if is_control else [messages.DATA_NAMES[channel.sender]]


def _joined(pieces: Sequence[Piece]) -> bytes:
    stream = bytearray()
    for piece in sorted(pieces, key=lambda each: each.start):
        if piece.start <= len(stream):
            stream += piece.data[len(stream) - piece.start :]
    return bytes(stream)


def _messages(stream: bytes) -> Iterator[Message]:
    start = 0
    while start < len(stream):
        name, size = messages.name_and_size(stream[start:])
        yield Message(name, start, start + size)
        start += size
