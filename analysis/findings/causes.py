"""Why each sample is slower or faster than the baseline's sample of the same number.

The extra bytes' transmission time and the extra CPU time are subtracted from a pair's difference.
The rest is waiting, which gets a cause only if the keys, byte counts or retransmissions explain it.
"""

from collections.abc import Callable, Iterator, Mapping
from enum import Enum, auto
from typing import Any

import numpy as np

from lastbyte.analysis.findings import quic
from lastbyte.analysis.findings.tcp import Connections
from lastbyte.analysis.run import Run
from lastbyte.analysis.statistics.changes import MOST_OF_A_ROUND_TRIP
from lastbyte.analysis.statistics.pools import Indices
from lastbyte.paired import Flags, Values

_LIKE_FOR_LIKE = ("rtt_ms", "bandwidth_mbit", "uplink_mbit", "size_bytes", "requests", "page")
_SMALLEST_WAIT = 0.2
"""A wait shorter than this share of a round trip is ignored."""
_LARGEST_HELLO = 2000
_NEARLY_FULL = 0.75


class Cause(Enum):
    WINDOW = auto()
    CLIENT_WINDOW = auto()
    SHORT_SEGMENTS = auto()
    OTHER_HANDSHAKES = auto()
    TCP_HANDSHAKE = auto()
    AMPLIFICATION = auto()
    RETRY = auto()
    QUIC_RETRY = auto()
    EARLY_DATA = auto()
    LARGER_WINDOW = auto()
    OPENED_WINDOW = auto()
    LOSS = auto()
    QUEUE = auto()
    TIMER = auto()
    UNKNOWN = auto()
    BYTES = auto()
    COMPUTATION = auto()


class Pairs:
    def __init__(self, run: Run) -> None:
        self._run = run
        self.own = Connections(run.columns, np.arange(len(run.samples)))
        self.other = Connections(run.columns, _baseline_rows(run))
        self.rtt_ms = self.own.rtt_ms
        self._more_tcp = self.more(self.having(lambda cell: cell["protocol"] != "h3"))
        client, server = (self.added(f"{end}_handshake_cpu_ms") for end in ("client", "server"))
        client, server = np.nan_to_num(client), np.nan_to_num(server)
        self.cpu_ms = client + server
        # Computation can overlap a wait for the network, so it adds from none to all of its time.
        self._least_cpu_ms = np.minimum(client, 0) + np.minimum(server, 0)
        self._most_cpu_ms = self.cpu_ms - self._least_cpu_ms
        self._noise_ms = self.own["lag_ms"] + self.other["lag_ms"]
        self._noise_ms += 3 * (self.own["jitter_ms"] + self.other["jitter_ms"])

    def added(self, column: str) -> Values:
        return self.own[column] - self.other[column]

    def more(self, of: Callable[[Connections], Values]) -> Values:
        return of(self.own) - of(self.other)

    def having(
        self, test: Callable[[Mapping[str, Any]], object]
    ) -> Callable[[Connections], Values]:
        """Returns a function that gives 1 for a connection whose cell passes `test`, and else 0."""
        flags = self._run.columns.of_cells([bool(test(cell.columns)) for cell in self._run.cells])
        return lambda side: flags[side.rows]

    def effects_ms(self) -> Iterator[tuple[tuple[Cause, bool], Values]]:
        own, other = self.own, self.other
        down, up = (self.added(f"handshake_bytes_{direction}") for direction in ("down", "up"))
        # The bytes up include a client's chain, which it sends after its handshake time has ended.
        sends_chain = self.having(lambda cell: cell["client_chain"])
        is_mutual = sends_chain(own) + sends_chain(other) > 0
        same_hello = self._same_hello()
        hello = np.where(is_mutual, ~same_hello * np.clip(up, -_LARGEST_HELLO, _LARGEST_HELLO), up)
        early_ms = own.sending_ms(down, "down") + own.sending_ms(hello, "up")
        late_ms = own.sending_ms(up - hello, "up")
        yield (Cause.COMPUTATION, True), self.cpu_ms

        client_wait = self.more(lambda side: side.handshake_waiting_ms("up"))
        retries = self.having(lambda cell: self._run.scenario["cells"][cell["cell"]]["needs_retry"])
        predicted = {
            Cause.WINDOW: self.more(quic.window_waiting_ms),
            Cause.TCP_HANDSHAKE: self._more_tcp * self.rtt_ms,
            Cause.AMPLIFICATION: self.more(quic.amplification_ms),
            Cause.QUIC_RETRY: self.added("quic_retry") * self.rtt_ms,
            Cause.RETRY: self.more(retries) * self.rtt_ms,
            Cause.CLIENT_WINDOW: client_wait * ~is_mutual,
        }
        handshake = self.added("handshake_ms")
        later = self.added("ttlb_ms") - handshake - late_ms
        wait_ms = np.sum(list(predicted.values()), axis=0)
        repeated_wait_ms, repeated_bytes_ms = self._in_other_handshakes(
            handshake + later - early_ms - wait_ms,
            wait_ms + client_wait * is_mutual,
            early_ms + late_ms,
        )
        yield (Cause.OTHER_HANDSHAKES, False), repeated_wait_ms
        yield (Cause.BYTES, True), early_ms + late_ms + repeated_bytes_ms
        # After a redirect, the document's handshake time includes the earlier handshakes too.
        repeated_ms = repeated_wait_ms + repeated_bytes_ms
        before_ms = _within(handshake - early_ms - wait_ms, repeated_ms)
        handshake, later = handshake - before_ms, later - repeated_ms + before_ms
        yield from self._phase(True, handshake - early_ms, predicted, self._handshake_signs())
        predicted = {Cause.CLIENT_WINDOW: client_wait * is_mutual}
        yield from self._phase(False, later, predicted, self._later_signs())

    def _in_other_handshakes(
        self, unexplained_ms: Values, wait_ms: Values, bytes_ms: Values
    ) -> tuple[Values, Values]:
        """Each further connection of a page may cost the first one's wait and bytes again."""
        others = np.nan_to_num(self.own["connections"] - 1).clip(0)
        is_long = abs(wait_ms) >= _SMALLEST_WAIT * self.rtt_ms
        waited_ms = _within(unexplained_ms, others * wait_ms * is_long)
        waited_ms *= abs(waited_ms) >= abs(wait_ms) / 2
        return waited_ms, _within(unexplained_ms - waited_ms, others * bytes_ms)

    def _same_hello(self) -> Flags:
        names = ("group", "first_share", "resumption", "hello")
        cells = self._run.cells
        same = [cell.values_of(names) == (cell.baseline or cell).values_of(names) for cell in cells]
        return self._run.columns.of_cells(same)[:-1] > 0

    def _handshake_signs(self) -> dict[Cause, Values]:
        users_server = self.having(lambda cell: cell["server"])

        def nearly_fills_window(side: Connections) -> Values:
            filled = side.handshake_bytes("down") / side.window("down") / side.segment
            return users_server(side) * ((filled > _NEARLY_FULL) & (filled <= 1))

        return self._resending_signs() | {Cause.SHORT_SEGMENTS: self.more(nearly_fills_window)}

    def _later_signs(self) -> dict[Cause, Values]:
        sends_early = self.having(lambda cell: cell["resumption"] == "0rtt")

        def is_answered_early(side: Connections) -> Values:
            return sends_early(side) * (side["ttfb_ms"] - side["handshake_ms"] < side.rtt_ms / 2)

        def segments(side: Connections) -> Values:
            return np.ceil(side.handshake_bytes("down") / side.segment)

        smaller_window = np.minimum(self.own.window("down"), self.other.window("down"))
        fills_window = self.own.response_bytes > _NEARLY_FULL * smaller_window * self.own.segment
        fills_window &= self._more_tcp == 0  # TCP and QUIC grow their windows by different rules
        return self._resending_signs() | {
            Cause.EARLY_DATA: -self.more(is_answered_early),
            Cause.LARGER_WINDOW: -self.added("initcwnd") * fills_window,
            Cause.OPENED_WINDOW: -self.more(segments) * fills_window,
        }

    def _resending_signs(self) -> dict[Cause, Values]:
        more = self.more(lambda side: side.retransmissions)
        lossy = self.own["loss_pct"] + self.other["loss_pct"] > 0
        queued = np.where(more > 0, self.own.can_fill_queue, self.other.can_fill_queue)
        return {Cause.LOSS: more * lossy, Cause.QUEUE: more * queued, Cause.TIMER: more}

    def _phase(
        self,
        in_handshake: bool,
        waited_ms: Values,
        predicted: Mapping[Cause, Values],
        signs: Mapping[Cause, Values],
    ) -> Iterator[tuple[tuple[Cause, bool], Values]]:
        """Divides the waiting in one phase (the handshake, or after it) among its causes.

        `predicted` has each cause's expected wait in ms. `signs` is positive for a cause that would
        slow the sample, and negative for one that would slow the baseline.
        """
        total = np.sum(list(predicted.values()), axis=0)
        error = abs(self._beyond_computation(waited_ms - total))
        overshoots = (waited_ms - total) * total > 0
        seen = overshoots | (error <= abs(total) / 2)
        for cause, ms in predicted.items():
            is_long = abs(ms) >= _SMALLEST_WAIT * self.rtt_ms
            yield (cause, in_handshake), np.where(seen & is_long & ~np.isnan(waited_ms), ms, 0)
        rest = self._beyond_computation(waited_ms - np.where(seen, total, 0))
        rest = np.where(abs(rest) > _SMALLEST_WAIT * self.rtt_ms + self._noise_ms, rest, 0)
        for cause, sign in signs.items():
            yield (cause, in_handshake), np.where(sign * rest > 0, rest, 0)
            rest = np.where(sign * rest > 0, 0, rest)
        is_long = abs(rest) >= MOST_OF_A_ROUND_TRIP * self.rtt_ms + self._noise_ms
        yield (Cause.UNKNOWN, in_handshake), np.where(is_long, rest, 0)

    def _beyond_computation(self, ms: Values) -> Values:
        return ms - np.clip(ms, self._least_cpu_ms, self._most_cpu_ms)


def _within(ms: Values, most_ms: Values) -> Values:
    """The part of a time that lies between 0 and a bound of either sign."""
    return np.nan_to_num(np.clip(ms, np.minimum(most_ms, 0), np.maximum(most_ms, 0)))


def _baseline_rows(run: Run) -> Indices:
    """Returns the row of each sample's baseline sample; -1 if none, or `_LIKE_FOR_LIKE` differs."""
    rows = np.full(len(run.samples), -1)
    for cell in run.cells:
        baseline = cell.baseline or cell
        # The protocol decides how many connections a page opens.
        alike = (*_LIKE_FOR_LIKE, "protocol") if cell.columns["page"] else _LIKE_FOR_LIKE
        if cell.compared and cell.values_of(alike) == baseline.values_of(alike):
            count = min(len(cell.rows), len(baseline.rows))
            rows[cell.rows[:count]] = baseline.rows[:count]
    return rows
