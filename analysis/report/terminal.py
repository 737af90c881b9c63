"""What a run prints: the verdict, the ranking, and then the details."""

from collections.abc import Sequence

from rich import box
from rich.cells import cell_len
from rich.console import Console
from rich.table import Table
from rich.text import Text

from lastbyte.analysis.findings.claims import Judgement
from lastbyte.analysis.report import (
    findings,
    percentile_table,
    provenance,
    published,
    standings,
    verdict,
)
from lastbyte.analysis.report.reading import Reading
from lastbyte.analysis.text import wording
from lastbyte.analysis.text.page import Entry

_PROSE_WIDTH = 100
_MOST_CONFIGS = 16
_MOST_CELLS_OF_A_MIX = 24
"""A longer table of cells would push the verdict off the screen."""


def plain_console() -> Console:
    """Turns markup off, since names come from the user. A pipe gets at least 120 columns."""
    console = Console(markup=False, emoji=False, highlight=False)
    if not console.is_terminal:
        console.width = max(console.width, 120)
    return console


def show(reading: Reading) -> None:
    console = plain_console()
    if unfinished := provenance.unfinished(reading.run):
        console.print(f"\n{unfinished}", style="bold yellow")
    console.print(f"\n{verdict.paragraph(reading)}", width=min(console.width, _PROSE_WIDTH))
    if reading.cells:
        _show_ranking(console, reading)
    for finding in [*findings.limited(reading), *findings.pooled(reading)]:
        console.print(Text.assemble("\n", (f"{finding.heading}. ", "bold"), finding.lead))
        for subject, said in finding.points:
            console.print(f"  {subject}{': ' * bool(subject)}{said}")
    if reading.cells and not (reading.run.view["mix"] and reading.cells[_MOST_CELLS_OF_A_MIX:]):
        percentile_table.show(console, reading)
    if reading.judgements:
        console.print(_claims(reading.judgements))


def _show_ranking(console: Console, reading: Reading) -> None:
    """Prints the ranking. Config details and reasons go under the table, to keep it narrow."""
    headings, rows, _ = standings.table(reading)
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, padding=0, show_edge=False)
    longest = max(cell_len(word) for name, *_ in rows for word in name.text.split(" "))
    table.add_column(headings[0], overflow="fold", width=min(max(longest, 12), 24))
    for heading in headings[1:]:
        unit = ", ms" if heading.endswith(("byte", "CPU")) else ""
        table.add_column(heading.replace(" ", "\n", 1) + unit, justify="right", overflow="fold")
    for name, *entries in rows[:_MOST_CONFIGS]:
        table.add_row(Text(name.text, "bold"), *map(_short, entries))
    if rows[_MOST_CONFIGS:]:
        table.caption = f"{len(rows) - _MOST_CONFIGS:,} more are in the report"
    console.print("", table, "")
    for name, *entries in rows[:_MOST_CONFIGS]:
        lines = (line for entry in entries for line in entry.detail.splitlines())
        faster = dict.fromkeys(line for line in lines if line.startswith(standings.FASTER))
        console.print(
            f"{name.text}: {'; '.join(filter(None, [name.detail, *faster]))}", style="dim"
        )
    console.print(
        " ".join(standings.notes(reading)), style="dim", width=min(console.width, _PROSE_WIDTH)
    )


def _short(entry: Entry) -> Text:
    lines = entry.detail.splitlines()
    detail = "".join(f"\n{line}" for line in lines if not line.startswith(standings.FASTER))
    return Text(entry.text.replace(" ms", ""), "dim" if entry.tone == "faint" else "").append(
        detail, "dim"
    )


def _claims(judgements: Sequence[Judgement]) -> Table:
    table = Table("Figure", "Published", "This run", "", box=box.SIMPLE_HEAD, pad_edge=False)
    for judgement in judgements:
        form = published.form(judgement.claim)
        values = sorted(check.ours.value for check in judgement.checks)
        ends = dict.fromkeys(wording.shown(v, form) for v in (values[0], values[-1]))
        says = judgement.claim["says"]
        if len(judgement.checks) == 1:
            at = wording.percentile_name(judgement.checks[0].percentile)
            value = judgement.claim.get("value")
            says += f" ({at})" if value is None else f" ({at}: {form(value)})"
        style = "blue" if judgement.verdict == "agrees" else "bold red"
        table.add_row(judgement.figure, says, " to ".join(ends), Text(judgement.verdict, style))
    return table
