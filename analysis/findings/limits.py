"""Finds limits that slow a cell unexpectedly, such as a full queue. No baseline is needed."""

from enum import Enum, auto

import numpy as np

from lastbyte.analysis.findings import quic
from lastbyte.analysis.findings.tcp import FIRST_RECEIVE_WINDOW, Connections
from lastbyte.analysis.results import Result
from lastbyte.analysis.run import Run
from lastbyte.analysis.statistics import modes
from lastbyte.analysis.statistics.changes import MOST_OF_A_ROUND_TRIP
from lastbyte.paired import Flags

_RARE = 0.05
_COMMON = 0.25


class Limit(Enum):
    QUEUE = auto()
    TIMER = auto()
    FIRST_RECEIVE_WINDOW = auto()
    RECEIVE_BUFFER = auto()
    LATE_ANSWER = auto()
    AMPLIFICATION = auto()


def find(run: Run) -> dict[Limit, list[Result]]:
    """Returns, for each limit, the cells in which it affects at least `_COMMON` of the samples."""
    cells = run.results({}, {})
    found = {
        limit: [cell for cell in cells if flags[cell.rows].mean() >= _COMMON]
        for limit, flags in _flags(run).items()
        if flags.any()
    }
    return {limit: limited for limit, limited in found.items() if limited}


def _flags(run: Run) -> dict[Limit, Flags]:
    own = Connections(run.columns, np.arange(len(run.samples)))
    resent = (own["loss_pct"] == 0) & (own.retransmissions > 0)
    size, window = own["size_bytes"], own.window("down")
    waiting = own.waiting_ms(size, window, "down")
    trip = MOST_OF_A_ROUND_TRIP * own.rtt_ms
    extra = own["ttlb_ms"] - own["ttfb_ms"] - own.sending_ms(size, "down") - waiting
    held = (extra >= trip) & (own.retransmissions + own["jitter_ms"] == 0)
    held &= own["requests"] == 1
    capped = own.waiting_ms(size, np.minimum(window, FIRST_RECEIVE_WINDOW / own.segment), "down")
    buffer = np.full(len(size), run.scenario["receive_buffer"] or np.inf)
    fills_buffer = (size > buffer) & (own.sending_ms(buffer, "down") < own.rtt_ms)
    late = [
        cell.values_of(("resumption", "stack", "server")) == ("0rtt", "s2n", None)
        for cell in run.cells
    ]
    waits_for_answer = own["ttfb_ms"] - own["handshake_ms"] >= trip
    return {
        Limit.QUEUE: resent & own.can_fill_queue,
        Limit.TIMER: resent & ~own.can_fill_queue,
        Limit.FIRST_RECEIVE_WINDOW: held & ~fills_buffer & (capped - waiting >= trip),
        Limit.RECEIVE_BUFFER: held & fills_buffer,
        Limit.LATE_ANSWER: (run.columns.of_cells(late)[:-1] > 0) & waits_for_answer,
        Limit.AMPLIFICATION: quic.amplification_ms(own) >= own.rtt_ms / 4,
    }


def slower_mode(cell: Result) -> tuple[float, float] | None:
    """Returns the slower mode's share of the samples, and the gap between the modes in ms.

    Returns None unless the cell has two modes and no loss or jitter.
    """
    if not cell.parts[0].steady or not cell.estimator.errors("ttlb")[3, cell.place]:
        return None
    times = np.sort(cell.measured("ttlb_ms"))
    times = times[~np.isnan(times)]
    starts = np.flatnonzero(modes.gaps(times, np.array(cell.columns["rtt_ms"])))
    splits = [(1 - start / len(times), times[start] - times[start - 1]) for start in starts]
    common = [split for split in splits if _RARE <= split[0] <= 1 - _RARE]
    return max(common, key=lambda split: split[1], default=None)
