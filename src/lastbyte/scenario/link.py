"""The keys that shape the link. To add one, add a field here and apply it in both back ends."""

import hashlib
from dataclasses import dataclass
from functools import cached_property

from lastbyte.scenario.document import Node
from lastbyte.scenario.key import Key, keys_of
from lastbyte.scenario.values import COUNT, PERCENTAGE, RATE, TIME, WORD, Choice, Quantity

IP_HEADER_BYTES = {4: 20, 6: 40}
TCP_HEADER_BYTES = 32  # with timestamps
UDP_HEADER_BYTES = 8
ETHERNET_HEADER_BYTES = 14
_BYTES_PER_ACK_BYTE = 20


class _IpVersion(Quantity):
    @property
    def accepts(self) -> str:
        return "4 or 6"

    def read(self, node: Node) -> int | float:
        version = super().read(node)
        return version if version in IP_HEADER_BYTES else node.fail(f"expected {self.accepts}")


_IP = _IpVersion("an IP version", advice="write {0} alone", whole=True, low="4", high="6")
_BURST = Quantity("a number", scales={"": "1"}, advice="write {0} alone", low="1", high="1000")
_RATE = RATE.between("1kbit", "100Gbit")
_WINDOW = COUNT.between("1", "1000")
_BANDWIDTH = Key("bandwidth", "Bandwidth", _RATE, "server to client", "1Gbit", in_seed=True)
_IN_EVERY_SEED = ("rtt", "jitter", "uplink", "bandwidth", "loss")


# fmt: off
@dataclass(frozen=True, kw_only=True)
class Link:
    rtt_ms: float = Key(
        "rtt", "RTT", TIME.between("0ms", "60s"),
        "round-trip delay, half in each direction; `network` can give it",
        required=True, in_seed=True).field()
    bandwidth_mbit: float = _BANDWIDTH.field()
    uplink_mbit: float = Key(
        "uplink", "Uplink", _RATE, "client to server", follows=_BANDWIDTH, in_seed=True).field()
    loss_pct: float = Key(
        "loss", "Loss", PERCENTAGE.between("0%", "100%"), "per packet, in each direction", "0%",
        in_seed=True, makes_random=True).field()
    loss_burst: float | None = Key(
        "loss_burst", "Loss burst", _BURST,
        "the mean number of packets lost in a row; `loss` stays the overall share. Without it,"
        " losses are independent", in_seed=True).field()
    jitter_ms: float = Key(
        "jitter", "Jitter", TIME.between("0ms", "4s"),
        "netem's jitter, half in each direction, without reordering", "0ms",
        in_seed=True, makes_random=True).field()
    jitter_distribution: str = Key(
        "jitter_distribution", "Jitter distribution",
        Choice(("normal", "pareto", "paretonormal", "uniform")),
        "what the jitter is drawn from", "normal").field()
    queue: int = Key(
        "queue", "Queue", COUNT.between("1", "1000000"),
        "packets that may wait at the bottleneck", "1000").field()
    mtu: int = Key(
        "mtu", "MTU", COUNT.between("576", "9000"), "the largest IP packet, in bytes",
        "1500").field()
    ip: int = Key(
        "ip", "IP version", _IP, "IPv6's header is 20 bytes longer, so a packet holds less",
        "4").field()
    placement: str = Key(
        "placement", "Placement", Choice(("path", "sender")),
        "`path` loses packets one by one, as real networks do. Use `sender` only to repeat the"
        " paper, which lost whole bursts", "path").field()
    initcwnd: int = Key(
        "initcwnd", "Initial window", _WINDOW,
        "the server's initial congestion window, in segments", "10").field()
    client_initcwnd: int = Key(
        "client_initcwnd", "Client's initial window", _WINDOW,
        "the client's initial congestion window", "10").field()
    congestion: str = Key(
        "congestion", "Congestion control", WORD,
        "any TCP congestion control that the kernel has", "cubic").field()
    # fmt: on

    @property
    def is_random(self) -> bool:
        return any(getattr(self, key.column) for key in LINK_KEYS.values() if key.makes_random)

    @property
    def build(self) -> tuple[str, str, int]:
        """Settings that must match to reuse a lane, since netem cannot change them later."""
        return self.placement, self.jitter_distribution, self.ip

    @property
    def segment_bytes(self) -> int:
        """The data in a full TCP segment."""
        return self.mtu - IP_HEADER_BYTES[self.ip] - TCP_HEADER_BYTES

    @property
    def packets_per_round_trip(self) -> float:
        """The full packets that the downlink carries in that time."""
        return self.down_bytes_per_s * self.rtt_ms / 1000 / self.mtu

    @property
    def has_slow_uplink(self) -> bool:
        """Whether the ACKs of a download could fill the uplink."""
        return self.uplink_mbit * _BYTES_PER_ACK_BYTE < self.bandwidth_mbit

    @property
    def burst_chances(self) -> tuple[float, float] | None:
        """The chances after each packet that a run of losses starts, and that it ends."""
        if not self.loss_burst or not 0 < self.loss_pct < 100:
            return None
        return min(self.loss_pct / (100 - self.loss_pct) / self.loss_burst, 1), 1 / self.loss_burst

    # The values for one direction, in the integer units that tc takes.

    @property
    def delay_us(self) -> int:
        return round(self.rtt_ms * 500)

    @property
    def jitter_us(self) -> int:
        return round(self.jitter_ms * 500)

    @property
    def up_bytes_per_s(self) -> int:
        return round(self.uplink_mbit * 125_000)

    @property
    def down_bytes_per_s(self) -> int:
        return round(self.bandwidth_mbit * 125_000)

    @cached_property
    def seed_inputs(self) -> tuple[object, ...]:
        """The link's part of the seed. A key added later counts only when it is not at its default,
        so that `trace` still gets the same seeds for older runs."""
        path = (self.delay_us, self.jitter_us, self.up_bytes_per_s, self.down_bytes_per_s)
        newer = (
            (key.name, value)
            for key in LINK_KEYS.values()
            if key.in_seed and key.name not in _IN_EVERY_SEED
            if (value := getattr(self, key.column)) != key.default_value
        )
        return path, float(self.loss_pct), *newer

    def seed(self, scenario_seed: int, sample: int) -> int:
        """The same for both samples of a pair, so that both meet the same losses and jitter."""
        text = repr((scenario_seed, *self.seed_inputs, sample))
        return int.from_bytes(hashlib.blake2b(text.encode(), digest_size=7).digest())


LINK_KEYS = keys_of(Link)
