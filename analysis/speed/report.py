"""Writes the folder of a speed run, and prints its tables."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import rich.table
from rich import box

from lastbyte import runfolder
from lastbyte.analysis.report.terminal import plain_console
from lastbyte.analysis.speed import figures, tables
from lastbyte.analysis.speed.rates import ARTICLE, BEFORES, Rates
from lastbyte.analysis.text import page, wording
from lastbyte.analysis.text.labels import STAND_IN


def publish(path: Path, record: Mapping[str, Any]) -> None:
    runfolder.replace(path / "speed.json", [json.dumps(record).encode(), b"\n"])
    rates = Rates(record)
    runfolder.replace(path / "speed.csv", map(runfolder.csv_line, tables.speed_rows(rates)))
    runfolder.replace(path / "capacity.csv", map(runfolder.csv_line, tables.capacity_rows(rates)))
    page.write(
        path / "report.html",
        "speed.html",
        title="What the cryptography costs",
        rates=rates,
        tables=tables,
        pictures=figures.draw(rates, path / "figures"),
        article=ARTICLE,
        befores=BEFORES,
        handshake_notes=_handshake_notes(rates),
    )
    _show(rates)
    print(f"\nReport: {path / 'report.html'}")


def _handshake_notes(rates: Rates) -> list[str]:
    notes = [STAND_IN] * any(handshake.measured["stand_in"] for handshake in rates.handshakes)
    if own := rates.record["own_servers"]:
        notes.append(
            f"Left out, since the user's server or client needs a socket: {wording.listed(own)}."
        )
    return notes


def _show(rates: Rates) -> None:
    console = plain_console()
    for title, table, notes in (
        ("Operations a second", tables.primitives(rates), [rates.setting, *rates.path_notes()]),
        ("25519 assembly against portable C", tables.published(rates), [BEFORES]),
        ("Handshakes on one core", tables.handshakes(rates), _handshake_notes(rates)),
    ):
        console.print(f"\n{title}", style="bold")
        if table.rows:
            console.print(_for_terminal(table))
        for note in notes:
            console.print(note, style="dim")


def _for_terminal(table: page.Table) -> rich.table.Table:
    shown = rich.table.Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False)
    for heading, entry in zip(table.headings, table.rows[0], strict=True):
        shown.add_column(heading, justify="left" if entry.order is None else "right")
    for row in table.rows:
        shown.add_row(*(entry.text for entry in row))
    return shown
