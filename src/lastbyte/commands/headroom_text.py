"""What `lastbyte headroom` prints: the answer in a sentence, a table, and notes on the table."""

from collections.abc import Iterator, Sequence

from rich.console import Console
from rich.table import Table

from lastbyte.scenario.keys import COLUMN_KEYS
from lastbyte.testbed.headroom.answers import Answer, Outcome

_INTRODUCTION = (
    "A server sends only so many bytes before it must wait to hear from the client. A chain over"
    " the limit makes every new connection wait. Sizes are bytes of certificates (DER)."
)
_NOTES = {
    Outcome.NEVER_FITS: "Never fits: even a lone leaf certificate with this key is over the limit."
    " Use a smaller key or group, or a larger initcwnd (with h3, initial_datagram).",
    Outcome.NO_LIMIT: "No limit: no chain of up to 64 KB makes the server wait for long, because"
    " the link is slow or very short, or its initial window is large. Each KB still takes time.",
    Outcome.RESUMED: "Resumed: a resumed handshake sends no chain, so it has no limit.",
}


def show(answers: Sequence[Answer]) -> None:
    console = Console(markup=False, highlight=False, emoji=False)
    table = _table(answers)
    console.print(f"{_verdict(answers)}\n\n{_INTRODUCTION}\n")
    # At this width rich never truncates a number. A narrow terminal wraps the lines instead.
    Console(markup=False, highlight=False, emoji=False, width=1000).print(table)
    for note in dict.fromkeys(note for answer in answers for note in _notes(answer)):
        console.print(f"\n{note}")


def _verdict(answers: Sequence[Answer]) -> str:
    over = [each for each in answers if each.outcome in (Outcome.OVER, Outcome.NEVER_FITS)]
    if over:
        configs = ", ".join(dict.fromkeys(answer.cell.config for answer in over))
        which = f": {configs}" if len({answer.cell.config for answer in answers}) > 1 else ""
        return f"The chain is over the limit in {len(over)} of {len(answers)} cases{which}."
    if spare := [each.spare_bytes for each in answers if each.spare_bytes is not None]:
        return f"Every chain fits, with at least {min(spare):,} bytes to spare."
    return "No size of chain costs a round trip here."


def _table(answers: Sequence[Answer]) -> Table:
    labels = _labels(answers)
    numbers = ("Chain size", "Limit", "To spare", "Wait if over", "Each KB takes")
    table = Table(*labels.values(), box=None, pad_edge=False)
    for heading in numbers:
        table.add_column(heading, justify="right")
    for answer in answers:
        columns = answer.columns()
        names = ("-" if columns[name] is None else str(columns[name]) for name in labels)
        table.add_row(*names, *_numbers(answer))
    return table


def _labels(answers: Sequence[Answer]) -> dict[str, str]:
    """Headings for the config, and for each key that the scenario sets and that varies by row."""
    rows = [answer.columns() for answer in answers]
    given = {
        name
        for cell in (answer.cell for answer in answers)
        for name in cell.lines.keys() & COLUMN_KEYS.keys()
        if COLUMN_KEYS[name].column not in cell.derived
    }
    return {"config": "Config"} | {
        key.column: f"{key.label} ({key.unit})" if key.unit else key.label
        for name, key in COLUMN_KEYS.items()
        if name in given and len({row[key.column] for row in rows}) > 1
    }


def _numbers(answer: Answer) -> list[str]:
    spare, limit = answer.spare_bytes, answer.limit_bytes
    is_plain = answer.outcome in (Outcome.FITS, Outcome.OVER)
    return [
        f"{answer.chain_bytes:,}",
        f"{limit:,}" if is_plain else answer.outcome.value,
        "-" if spare is None else f"{spare:,}" if spare >= 0 else f"{-spare:,} over",
        _time(answer.wait_ms) if answer.wait_ms else "-",
        "-" if answer.outcome is Outcome.RESUMED else _time(answer.ms_per_kb),
    ]


def _time(ms: float) -> str:
    return f"{ms:,.0f} ms" if ms >= 10 else f"{ms:.2g} ms"


def _notes(answer: Answer) -> Iterator[str]:
    cell, visit = answer.cell, answer.measured
    if answer.outcome in _NOTES:
        yield _NOTES[answer.outcome]
    if answer.wait_ms and answer.wait_ms < 0.75 * visit.rtt_ms:
        yield "On a slow link the wait is under a round trip, as sending fills part of that time."
    if cell.compression != "none":
        yield (
            "With compression, the chain size and the limit are counted before it. The bytes to"
            " spare are for keys and signatures, which do not compress."
        )
    if visit.is_random:
        yield "Loss and jitter were left out: they add time, but do not move the limit."
    if set(cell.drawn) - {"size_bytes"}:
        yield (
            f"The times are for one visit of the population: {visit.rtt_ms:.3g} ms RTT,"
            f" {visit.bandwidth_mbit:.4g} Mbit, MTU {visit.mtu}, initcwnd {visit.initcwnd}."
            " It is among those with the smallest initial window."
        )
