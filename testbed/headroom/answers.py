"""One answer for each config and link: the size of its chain, and the limit."""

from dataclasses import asdict, dataclass, replace
from enum import StrEnum

from lastbyte.scenario import Cell, Scenario
from lastbyte.scenario.connection import Request
from lastbyte.scenario.values import Column
from lastbyte.testbed.certificates import sizes
from lastbyte.testbed.headroom import probes, search

_VISITS = 1000
_STEP_BYTES = 10


class Outcome(StrEnum):
    FITS = "fits"
    OVER = "over"
    NEVER_FITS = "never fits"
    """The limit is below the smallest chain that has this leaf key."""
    NO_LIMIT = "no limit"
    RESUMED = "resumed"


@dataclass(frozen=True)
class Answer:
    cell: Cell
    measured: Cell
    """The cell itself, or the visit that was measured for its population."""
    outcome: Outcome
    spare_bytes: int | None = None
    wait_ms: float | None = None
    """How much longer the handshake takes once the chain is over the limit."""

    @property
    def chain_bytes(self) -> int:
        return sizes.der_bytes(self.cell.chain)

    @property
    def limit_bytes(self) -> int | None:
        return None if self.spare_bytes is None else self.chain_bytes + self.spare_bytes

    @property
    def ms_per_kb(self) -> float:
        return 1000 * probes.byte_ms(self.measured)

    def columns(self) -> dict[str, Column]:
        """The request's columns are blank, since the answer holds for every request."""
        return (
            self.cell.columns()
            | dict.fromkeys(asdict(Request()))
            | {
                "chain_bytes": self.chain_bytes,
                "limit_bytes": self.limit_bytes,
                "spare_bytes": self.spare_bytes,
                "wait_ms": self.wait_ms and round(self.wait_ms, 2),
                "outcome": self.outcome.value,
            }
        )


def measure(scenario: Scenario, back_end: str = "auto") -> list[Answer]:
    first_cells: dict[Cell, Cell] = {}
    for cell in scenario.cells:
        first_cells.setdefault(replace(cell, number=0, **asdict(Request())), cell)
    visits = {cell: _tight_visit(scenario, cell) for cell in first_cells.values()}
    full_handshakes = [visit for visit in visits.values() if visit.resumption == "none"]
    searches = search.run(scenario, full_handshakes, back_end)
    return [_answer(cell, visit, searches.get(visit)) for cell, visit in visits.items()]


def _tight_visit(scenario: Scenario, cell: Cell) -> Cell:
    """Among the visits with the smallest initial window, the one at p90 of bandwidth times RTT. On
    a slow link, sending time would hide the wait for an ACK."""
    visits = [scenario.visit(cell, n) for n in range(min(scenario.samples, _VISITS))]
    window = min(visit.initcwnd * visit.segment_bytes for visit in visits)
    tightest = [visit for visit in visits if visit.initcwnd * visit.segment_bytes == window]
    tightest.sort(key=lambda visit: visit.rtt_ms * visit.bandwidth_mbit)
    return tightest[len(tightest) * 9 // 10]


def _answer(cell: Cell, visit: Cell, found: search.Search | None) -> Answer:
    if not found:
        return Answer(cell, visit, Outcome.RESUMED)
    if not found.waits:
        return Answer(cell, visit, Outcome.NO_LIMIT)
    wait_ms = found.wait_ms / probes.stretch(visit)
    if not found.fits:
        return Answer(cell, visit, Outcome.NEVER_FITS, wait_ms=wait_ms)
    spare_bytes = _spare_bytes(cell, found.fits)
    lone_leaf = replace(cell, chain=sizes.lone_leaf(cell.chain), compression="none")
    over = Outcome.NEVER_FITS if found.fits < probes.flight_bytes(lone_leaf) else Outcome.OVER
    return Answer(cell, visit, over if spare_bytes < 0 else Outcome.FITS, spare_bytes, wait_ms)


def _spare_bytes(cell: Cell, longest_flight: int) -> int:
    spare = longest_flight - probes.flight_bytes(cell)
    if cell.compression == "none" or cell.chain.padding == "web" or spare <= 0:
        return spare
    # zstd does not compress a message if it would save under 2%, so padding can undo the saving.
    # Find the spare bytes by compressing longer and longer chains.
    size = sizes.der_bytes(cell.chain)
    fitting = max(0, spare - longest_flight // 50)
    while fitting < spare:
        larger = replace(cell.chain, size_bytes=size + fitting + _STEP_BYTES, padding="keys")
        if probes.flight_bytes(replace(cell, chain=larger)) > longest_flight:
            break
        fitting += _STEP_BYTES
    return fitting
