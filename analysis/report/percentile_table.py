"""The terminal's table of each cell's p50 and p90, and their increase over the baseline."""

import math
from collections.abc import Iterator, Sequence

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from lastbyte.analysis.findings.ranking import SMALL_COST_PCT
from lastbyte.analysis.report.reading import Reading
from lastbyte.analysis.results import Result, grouped
from lastbyte.analysis.text import wording
from lastbyte.analysis.text.labels import HANDSHAKE_ONLY, SIZE, Labels

_PERCENTILES = (50, 90)
_MOST_SIDE_BY_SIDE = 6
_MOST_ROWS = 60
_TITLE_WIDTHS = (9, 28)
"""The narrowest and the widest that the first column may be. Its text wraps."""
_NAME_WIDTH = 36
TWO_MODES = "A range spans two modes: the testbed's pace could move that time to either."
_FASTER = "*"
_MARKS = {
    "~": "~ not significant",
    "?": "? too few samples for an interval",
}


def show(console: Console, reading: Reading) -> None:
    labels, cells = reading.labels, reading.cells
    increase = ", and its increase over the baseline" * any(cell.compared for cell in cells)
    console.print(f"\nTime to last byte in ms{increase}", style="bold")
    for line in filter(None, [labels.shared(cells), labels.networks(cells)]):
        console.print(line, style="dim")
    console.print(_fitting_table(console, labels, cells))
    for note in [*_notes(cells), *_why_faster(reading)]:
        console.print(note, style="dim")


def _fitting_table(console: Console, labels: Labels, cells: Sequence[Result]) -> Table:
    """Gives each config a column if that fits the terminal, and otherwise a row."""
    contenders = list(grouped(cells, labels.contender))
    if 1 < len(contenders) <= _MOST_SIDE_BY_SIDE:
        table = _table(labels, cells, contenders)
        table.columns[0].max_width = _TITLE_WIDTHS[0]
        unlimited = console.options.update_width(1000)
        if console.measure(table, options=unlimited).maximum <= console.width:
            table.columns[0].max_width = _TITLE_WIDTHS[1]
            return table
    return _table(labels, cells, [])


def _table(labels: Labels, cells: Sequence[Result], across: Sequence[str]) -> Table:
    inner = [SIZE] * (SIZE in labels.conditions) if across else labels.identity
    outer = [name for name in labels.conditions if name not in inner]
    rows = list(grouped(cells, lambda cell: cell.values_of([*outer, *inner])).values())

    table = Table(box=box.HORIZONTALS, show_edge=False, show_lines=True, padding=0)
    table.add_column(max_width=_TITLE_WIDTHS[1], overflow="fold")
    table.add_column(justify="right", no_wrap=True, max_width=_NAME_WIDTH)
    for heading in ["", *across] if across else map(wording.percentile_name, _PERCENTILES):
        table.add_column(Text(heading.replace(" (", "\n(")), justify="right", no_wrap=True)
    sections = grouped(rows[:_MOST_ROWS], lambda row: labels.describe(row[0], outer))
    for title, section in sections.items():
        lines = []
        for row in section:
            name = labels.describe(row[0], inner).replace(HANDSHAKE_ONLY, "0 B")
            lines += _side_by_side(labels, name, row, across) if across else _alone(name, row[0])
        table.add_row(Text(title), *(Text("\n").join(part) for part in zip(*lines, strict=True)))
    if rows[_MOST_ROWS:]:
        table.caption = f"{wording.counted(len(rows) - _MOST_ROWS, 'more row')} in the report"
    return table


def _side_by_side(
    labels: Labels, name: str, row: Sequence[Result], contenders: Sequence[str]
) -> list[list[Text]]:
    present = {labels.contender(cell): cell for cell in row}
    return [
        [
            Text(name if percentile == _PERCENTILES[0] else ""),
            Text(wording.percentile_name(percentile), "dim"),
            *(_entry(present[c], percentile) if c in present else Text() for c in contenders),
        ]
        for percentile in _PERCENTILES
    ]


def _alone(name: str, cell: Result) -> list[list[Text]]:
    padding = Text("    base" * (cell.baseline is cell), "dim")
    return [[Text(name), *(_entry(cell, percentile) + padding for percentile in _PERCENTILES)]]


def time_text(cell: Result, percentile: float) -> str:
    """Formats the percentile, or its interval if that covers two modes."""
    time = cell.estimate("ttlb", percentile)
    if cell.spans_modes(percentile):
        return f"{wording.number(time.low)}–{wording.number(time.high)}"
    return wording.shown(time.value, wording.number)


def _entry(cell: Result, percentile: float) -> Text:
    time, mark = cell.estimate("ttlb", percentile), _mark(cell, percentile)
    if math.isinf(time.value):
        return Text(f" {wording.TIMED_OUT}", "red")
    entry = Text(f" {time_text(cell, percentile)}" + "?" * (mark == "?"))
    if cell.compared:
        increase = cell.estimate("ttlb", percentile, "increase_pct")
        large = increase.significant and abs(increase.value) >= SMALL_COST_PCT
        style = ("bold red" if increase.value > 0 else "bold blue") if large else "dim"
        percent = mark.replace("?", "") + wording.shown(increase.value, wording.signed_percent)
        entry.append(f" {percent:>7}", style)
    return entry


def _mark(cell: Result, percentile: float) -> str:
    increase = cell.estimate("ttlb", percentile, "increase_pct")
    if not cell.estimate("ttlb", percentile).supported:
        return "?"
    if cell.compared and increase.known and not increase.significant:
        return "~" if increase.supported else "?"
    return _FASTER if cell.compared and increase.high < 0 else ""


def _notes(cells: Sequence[Result]) -> Iterator[str]:
    used = {_mark(cell, percentile) for cell in cells for percentile in _PERCENTILES}
    yield from (note for mark, note in _MARKS.items() if mark in used)
    if any(cell.spans_modes(percentile) for cell in cells for percentile in _PERCENTILES):
        yield TWO_MODES
    if failed := sum(cell.counts().failed for cell in cells):
        yield f"{wording.counted(failed, 'failed connection')} counted as the slowest"


def _why_faster(reading: Reading) -> Iterator[str]:
    found = {
        (reading.labels.contender(cell), why): None
        for cell in reading.cells
        for percentile in _PERCENTILES
        if _mark(cell, percentile) == _FASTER
        if (why := reading.why_faster(cell, cell.estimate("ttlb", percentile, "increase_ms")))
    }
    for why, pairs in grouped(found, lambda pair: pair[1]).items():
        yield f"{_FASTER} faster: {why} ({wording.listed([name for name, _ in pairs], 4)})"
