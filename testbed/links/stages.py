"""What a link's keys become in netem: one or two qdiscs in each direction."""

import random
import struct
from array import array
from functools import cache
from pathlib import Path
from typing import NamedTuple, Self

from lastbyte.scenario import Link
from lastbyte.testbed.links.qdiscs import pack_attributes, unpack_attributes

AMPLE_LIMIT = 10_000_000
AMPLE_BYTES_PER_S = 10**12  # netem's jitter reorders packets unless a rate is set
U32_MAX = 0xFFFFFFFF

# From linux/pkt_sched.h. Of tc_netem_qopt, only the limit and the loss are needed.
TC_NETEM_QOPT, TC_NETEM_RATE = struct.Struct("4xII12x"), struct.Struct("I12x")
INT64 = struct.Struct("q")
TC_NETEM_GEMODEL = struct.Struct("4I")
DELAY_DIST, LOSS, RATE, RATE64, LATENCY64, JITTER64 = 2, 5, 6, 8, 10, 11
NETEM_LOSS_GE = 2


class Stage(NamedTuple):
    """One netem qdisc, in the kernel's units."""

    limit: int
    bytes_per_s: int
    delay_ns: int = 0
    jitter_ns: int = 0
    loss: int = 0
    """Out of U32_MAX."""
    bursts: tuple[int, ...] = ()
    """In place of `loss`: p, r, h and 1-k of the Gilbert-Elliott model, out of U32_MAX."""

    def options(self, table: Path | None) -> bytes:
        attributes = {
            RATE: TC_NETEM_RATE.pack(min(self.bytes_per_s, U32_MAX)),
            RATE64: INT64.pack(self.bytes_per_s),
            LATENCY64: INT64.pack(self.delay_ns),
            JITTER64: INT64.pack(self.jitter_ns),
        }
        if self.bursts:
            attributes[LOSS] = pack_attributes({NETEM_LOSS_GE: TC_NETEM_GEMODEL.pack(*self.bursts)})
        if table and self.jitter_ns:
            attributes[DELAY_DIST] = _packed(table)
        return TC_NETEM_QOPT.pack(self.limit, self.loss) + pack_attributes(attributes)

    @classmethod
    def from_options(cls, options: bytes) -> Self:
        limit, loss = TC_NETEM_QOPT.unpack_from(options)
        attributes = unpack_attributes(options[TC_NETEM_QOPT.size :])
        wide = {
            kind: INT64.unpack(attributes[kind])[0]
            for kind in attributes.keys() & {RATE64, LATENCY64, JITTER64}
        }
        rate = wide.get(RATE64, TC_NETEM_RATE.unpack(attributes[RATE])[0])
        model = unpack_attributes(attributes.get(LOSS, b"")).get(NETEM_LOSS_GE)
        bursts = TC_NETEM_GEMODEL.unpack(model) if model else ()
        return cls(limit, rate, wide[LATENCY64], wide[JITTER64], loss, bursts)


def stages(link: Link, bytes_per_s: int) -> list[Stage]:
    """The qdiscs of one direction, in the order in which a packet passes them."""
    bursts = _bursts(link)
    loss = 0 if bursts else round(link.loss_pct / 100 * U32_MAX)
    impairments = (link.delay_us * 1000, link.jitter_us * 1000, loss, bursts)
    if link.placement == "sender":
        return [Stage(link.queue, bytes_per_s, *impairments)]
    # netem's limit counts delayed packets too, so a router's buffer is a stage of its own.
    return [Stage(AMPLE_LIMIT, AMPLE_BYTES_PER_S, *impairments), Stage(link.queue, bytes_per_s)]


def _bursts(link: Link) -> tuple[int, ...]:
    """Some samples must start inside a loss burst, or first packets would be lost too rarely.

    netem's Gilbert-Elliott model always starts in the good state, so those samples swap the states.
    """
    if not link.burst_chances:
        return ()
    start, end = link.burst_chances
    model = (end, start, 1, 1) if random.random() < link.loss_pct / 100 else (start, end, 0, 0)
    return tuple(round(chance * U32_MAX) for chance in model)


@cache
def _packed(table: Path) -> bytes:
    lines = [line for line in table.read_text().splitlines() if not line.startswith("#")]
    return array("h", [int(word) for line in lines for word in line.split()]).tobytes()
