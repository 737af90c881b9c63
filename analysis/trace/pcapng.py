"""The capture file: each packet as it left its sender, and the secrets that decrypt them.

Wireshark stops decrypting at reordered or repeated bytes. So the file uses the sender's capture,
which is in order, and keeps only the headers of TCP retransmissions.
"""

import heapq
from collections import defaultdict
from collections.abc import Iterable, Iterator

import dpkt
from dpkt import pcapng

from lastbyte.analysis.trace.connection import Connection
from lastbyte.analysis.trace.packets import PEER, Frame, Packet, join, until
from lastbyte.analysis.trace.page_load import PageLoad
from lastbyte.analysis.trace.quic import datagrams

TRAILER_BYTES = 4


class _SecretsHeader(dpkt.Packet):  # type: ignore[misc]
    """The header of pcapng's Decryption Secrets Block, which dpkt does not implement."""

    __hdr__ = (("type", "I", 10), ("len", "I", 0), ("format", "4s", b"TLSK"), ("size", "I", 0))


def blocks(connection: Connection) -> Iterator[bytes]:
    yield from _opening(connection.secrets)
    yield from (block for _, block in _timed_blocks(connection.packets, connection.origin_ns))


def page_blocks(load: PageLoad) -> Iterator[bytes]:
    yield from _opening(load.key_log)
    flows = (_timed_blocks(packets, origin_ns) for origin_ns, packets in _flows(load))
    yield from (block for _, block in heapq.merge(*flows))


def _flows(load: PageLoad) -> Iterator[tuple[int, list[Packet]]]:
    """The start and the packets of each connection."""
    by_ports: defaultdict[frozenset[int], list[list[Frame]]] = defaultdict(lambda: [[], []])
    for end, frames in enumerate(load.frames):
        for frame in frames:
            segment = dpkt.ethernet.Ethernet(frame[2]).data.data
            by_ports[frozenset((segment.sport, segment.dport))][end].append(frame)
    for at_client, at_server in by_ports.values():
        left_ms = load.end_ms - (at_client[0][0] - load.frames[0][0][0]) / 1e6
        joined = datagrams.join if load.cell["protocol"] == "h3" else join
        packets = joined(at_client, at_server, load.cell["mtu"])
        yield at_client[0][0], until(packets, left_ms, load.cell["rtt_ms"])


def _opening(secrets: str) -> Iterator[bytes]:
    yield bytes(pcapng.SectionHeaderBlock())
    yield bytes(pcapng.InterfaceDescriptionBlock(snaplen=0))
    yield _secrets_block(secrets.encode())


def _timed_blocks(packets: Iterable[Packet], origin_ns: int) -> Iterator[tuple[float, bytes]]:
    reached = dict.fromkeys(PEER, 0)
    for packet in packets:
        is_old = packet.stop <= reached[packet.sender] and type(packet) is Packet
        left_out = len(packet.payload) if is_old else 0
        reached[packet.sender] = max(reached[packet.sender], packet.stop)
        yield origin_ns / 1e6 + packet.sent, _packet_block(packet, origin_ns, left_out)


def _packet_block(packet: Packet, origin_ns: int, left_out: int) -> bytes:
    high, low = divmod(origin_ns // 1000 + round(packet.sent * 1000), 1 << 32)
    comment = pcapng.PcapngOption(code=pcapng.PCAPNG_OPT_COMMENT, text=packet.fate)
    block = pcapng.EnhancedPacketBlock(
        ts_high=high,
        ts_low=low,
        pkt_data=packet.frame[: len(packet.frame) - left_out],
        opts=[comment, pcapng.PcapngOption()],
    )
    whole = bytes(block)
    block.pkt_len = len(packet.frame)  # which dpkt has just set to the captured length
    header: bytes = block.pack_hdr()[:-TRAILER_BYTES]
    return header + whole[len(header) :]


def _secrets_block(secrets: bytes) -> bytes:
    padded = secrets + bytes(-len(secrets) % 4)
    length = len(_SecretsHeader()) + len(padded) + TRAILER_BYTES
    header = _SecretsHeader(len=length, size=len(secrets))
    return bytes(header) + padded + length.to_bytes(TRAILER_BYTES)
