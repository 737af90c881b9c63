"""A wait in the testbed can make TCP leave slow start early. For many samples that is harmless."""

from lastbyte.scenario import Cell
from lastbyte.testbed.certificates import approximate_bytes
from lastbyte.testbed.sweep.forecast import KEY_SHARE_BYTES

LEAST_WINDOW = 16
"""CUBIC never leaves slow start early with a window of fewer segments."""
SPARE_SEGMENTS = 4  # for delayed ACKs, and for the time that a segment takes on the wire


def matters(cell: Cell) -> bool:
    """False if the least window already holds all that is sent, or keeps the link full."""
    if cell.is_random or cell.protocol == "h3" or cell.congestion not in ("cubic", "reno"):
        return True  # the measured round trips also set their timers and their pacing
    chains = filter(None, (cell.chain, cell.client_chain))
    shares = KEY_SHARE_BYTES + cell.group.server_bytes + cell.group.client_bytes
    sent = sum(map(approximate_bytes, chains)) + shares + sum(cell.response_sizes)
    segments = sent / cell.segment_bytes
    if cell.page or segments > cell.queue:
        return True  # the window decides the connections' shares of the link, or the drops
    fills_link = cell.packets_per_round_trip + SPARE_SEGMENTS <= LEAST_WINDOW
    return segments > LEAST_WINDOW and (cell.has_slow_uplink or not fills_link)
