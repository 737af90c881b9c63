"""The tables of a speed run, for the page and the terminal alike, and its CSV files."""

from collections.abc import Iterator

from lastbyte.analysis.speed.rates import ENDS, PATHS, PUBLISHED_GAINS_PCT, Rates
from lastbyte.analysis.statistics.estimates import Estimate
from lastbyte.analysis.text import wording
from lastbyte.analysis.text.page import Entry, Table

Row = list[object]


def whole(value: float) -> str:
    return f"{value:,.0f}"


def _microseconds(milliseconds: float) -> str:
    return whole(1000 * milliseconds)


def _entry(estimate: Estimate, form: wording.Format) -> Entry:
    order = estimate.value if estimate.known else 0
    return Entry(wording.shown(estimate.value, form), wording.interval(estimate, form), order)


def primitives(rates: Rates) -> Table:
    all_ = rates.primitives.values()
    paths = [path for path in PATHS if any(path in primitive.batches for primitive in all_)]
    rows = [
        [
            Entry(each.algorithm),
            Entry(each.operation),
            *(_entry(each.rate(p) if p in each.batches else Estimate(), whole) for p in paths),
            _entry(each.gain_pct(each.tuned_path), wording.signed_percent),
        ]
        for each in all_
    ]
    return Table(["Algorithm", "Operation", *paths, "Speed-up over portable C"], rows)


def published(rates: Rates) -> Table:
    rows = [
        [
            Entry(primitive.name),
            Entry(f"+{gain}%", order=gain),
            _entry(primitive.gain_pct(primitive.tuned_path), wording.signed_percent),
        ]
        for name, gain in PUBLISHED_GAINS_PCT.items()
        for primitive in [rates.primitives[name]]
    ]
    return Table(["Operation", "Published gain", "This run"], rows)


def handshakes(rates: Rates) -> Table:
    rows = [
        [
            Entry(handshake.name, tone="prose"),
            *(_entry(handshake.cpu_ms(end), _microseconds) for end in ENDS),
            *(_entry(handshake.rate(end), whole) for end in ENDS),
        ]
        for handshake in rates.handshakes
    ]
    headings = ["Client CPU, µs", "Server CPU, µs", "Client, handshakes/s", "Server, handshakes/s"]
    return Table(["Handshake", *headings], rows)


def _rounded(estimate: Estimate, decimals: int = 1) -> Row:
    return [round(part, decimals) if estimate.known else None for part in estimate]


def _with_bounds(stem: str, unit: str) -> Row:
    return [f"{stem}{unit}", f"{stem}low_{unit}", f"{stem}high_{unit}"]


def speed_rows(rates: Rates) -> Iterator[Row]:
    figures = [*_with_bounds("", "ops_per_s"), *_with_bounds("gain_", "pct")]
    yield ["algorithm", "operation", "path", *figures]
    for each in rates.primitives.values():
        for path in each.batches:
            figures = [*_rounded(each.rate(path)), *_rounded(each.gain_pct(path))]
            yield [each.algorithm, each.operation, path, *figures]


def capacity_rows(rates: Rates) -> Iterator[Row]:
    facts = ["stack", "group", "signature", "bytes_up", "bytes_down", "stand_in"]
    figures = [*_with_bounds("cpu_", "ms"), *_with_bounds("", "handshakes_per_s")]
    yield ["handshake", *facts, "end", *figures]
    for each in rates.handshakes:
        for end in ENDS:
            figures = [*_rounded(each.cpu_ms(end), 4), *_rounded(each.rate(end))]
            yield [each.name, *(each.measured[fact] for fact in facts), end, *figures]
