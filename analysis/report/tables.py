"""The tables of the report."""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from lastbyte.analysis.report import standings
from lastbyte.analysis.report.reading import Reading
from lastbyte.analysis.results import Result, grouped
from lastbyte.analysis.run import Run
from lastbyte.analysis.statistics import percentiles
from lastbyte.analysis.text import wording
from lastbyte.analysis.text.labels import Labels, splitting
from lastbyte.analysis.text.page import Entry, Table
from lastbyte.scenario.keys import HANDSHAKE_KEYS, KEY_OF_COLUMN

_MOST_ROWS = 2000
_HANDSHAKE_MEDIANS = {
    "Bytes up": "handshake_bytes_up",
    "Bytes down": "handshake_bytes_down",
    "Client CPU, ms": "client_handshake_cpu_ms",
    "Server CPU, ms": "server_handshake_cpu_ms",
}


def count_entry(count: float) -> Entry:
    return Entry(f"{count:,.0f}", order=count)


def number_entry(value: float) -> Entry:
    return Entry(wording.shown(value, wording.number), order=value)


def per_result(
    labels: Labels,
    headings: Sequence[str],
    results: Sequence[Result],
    row: Callable[[Result], Sequence[Entry]],
) -> Table:
    """A table whose rows start with the columns that tell their results apart."""
    shown = results[:_MOST_ROWS]
    names = list(dict.fromkeys(["cell", *labels.identity, *labels.conditions]))
    names = [name for name in names if all(name in result.columns for result in shown)]
    return Table(
        [*map(labels.heading, names), *headings],
        [[*(_column(labels, result, n) for n in names), *row(result)] for result in shown],
        len(results) - len(shown),
    )


def _column(labels: Labels, result: Result, name: str) -> Entry:
    value = result.columns[name]
    mark = labels.stand_in_mark(result, [name]).strip(" ()")
    return Entry(labels.value(name, value), mark, value if type(value) in (int, float) else None)


def changes(reading: Reading, results: Sequence[Result]) -> Table:
    failed = any(result.counts().failed for result in results)

    def row(result: Result) -> list[Entry]:
        return [
            count_entry(result.change().pairs),
            *(standings.added(reading, result, metric) for metric in ("ttfb", "ttlb")),
            standings.lost(result, "ttlb"),
            *([Entry(wording.share(result.failed_pct), order=result.failed_pct)] * failed),
        ]

    headings = ["Pairs", "First byte", "Last byte", "Round trip lost", *["Failed"] * failed]
    return per_result(reading.labels, headings, [r for r in results if r.compared], row)


def times(reading: Reading, results: Sequence[Result], metric: str) -> Table:
    compared = any(result.compared for result in results)
    increase = partial(_increase, reading)
    layout: list[tuple[int, Callable[[Result, str, float], Entry]]]
    layout = [(50, _time), (50, increase), (90, _time), (90, increase), (99, _time)]
    layout = [(at, entry) for at, entry in layout if compared or entry is _time]
    headings = [f"p{at}, ms" if entry is _time else f"p{at} increase" for at, entry in layout]

    def row(result: Result) -> list[Entry]:
        return [entry(result, metric, at) for at, entry in layout]

    return per_result(reading.labels, headings, results, row)


def _time(result: Result, metric: str, percentile: float) -> Entry:
    time = result.estimate(metric, percentile)
    text = wording.shown(time.value, wording.number)
    if time.known and not time.supported:
        needed = percentiles.samples_to_support(percentile)
        return Entry(text, f"needs {needed} samples", time.value, "faint")
    tone = "bad" if math.isinf(time.value) else ""
    return Entry(text, wording.interval(time, wording.number), time.value, tone)


def _increase(reading: Reading, result: Result, metric: str, percentile: float) -> Entry:
    if not result.compared:
        return Entry("baseline" if result.baseline else "–", order=math.nan, tone="faint")
    percent = result.estimate(metric, percentile, "increase_pct")
    text = wording.shown(percent.value, wording.signed_percent)
    milliseconds = result.estimate(metric, percentile, "increase_ms")
    if math.isfinite(percent.value):
        text += f" · {wording.signed_milliseconds(milliseconds.value)}"
    detail = wording.interval(percent, wording.signed_percent)
    if why := reading.why_faster(result, milliseconds, metric):
        detail += f"\n{standings.FASTER}{why}"
    if percent.supported and not percent.significant:
        needed = result.samples_needed(metric, percentile)
        detail += "\nnot significant"
        detail += f"\nneeds about {needed:,.0f} samples" if needed <= wording.MOST_SAMPLES else ""
    return Entry(text, detail, percent.value, "" if percent.significant else "faint")


def handshakes(run: Run, labels: Labels) -> Table:
    """A row for each kind of handshake: cells that differ only in their link or size share one."""
    cells = run.results({}, {})
    of_tls = filter(_changes_handshake, labels.conditions)
    names = [*labels.identity, *splitting(cells, of_tls, labels.identity)]
    negotiated = run.samples.groupby("cell")[["negotiated_group", "negotiated_signature"]].first()
    rows = []
    for alike in grouped(cells, lambda cell: cell.values_of(names)).values():
        seen = negotiated[negotiated.index.isin([cell.columns["cell"] for cell in alike])]
        medians = [_median(alike, column) for column in _HANDSHAKE_MEDIANS.values()]
        rows.append(
            [
                *(_column(labels, alike[0], name) for name in names),
                Entry(", ".join(seen["negotiated_group"].dropna().unique())),
                Entry(", ".join(seen["negotiated_signature"].dropna().unique())),
                *(count_entry(m) if math.isfinite(m) else number_entry(m) for m in medians[:2]),
                *map(number_entry, medians[2:]),
            ]
        )
    return Table(
        [*map(labels.heading, names), "Negotiated", "Signature", *_HANDSHAKE_MEDIANS], rows
    )


def _changes_handshake(column: str) -> bool:
    return KEY_OF_COLUMN[column].name.partition(".")[0] in {"config", *HANDSHAKE_KEYS}


def _median(cells: Sequence[Result], column: str) -> float:
    """Returns the column's median over the connections that completed their handshake."""
    rows, samples = np.concatenate([cell.rows for cell in cells]), cells[0].estimator.samples
    values = samples.column(column)[rows]
    values = values[~np.isnan(values + samples.column("handshake_ms")[rows])]
    return float(np.median(values)) if len(values) else math.nan


def failures(run: Run, labels: Labels) -> Table:
    failed = run.samples[run.samples["status"] != "ok"]
    causes = grouped(zip(failed["cell"], failed["status"], strict=True), lambda pair: pair[0])

    def row(cell: Result) -> list[Entry]:
        counts = Counter(cause for _, cause in causes[cell.columns["cell"]])
        return [
            count_entry(len(cell.rows)),
            count_entry(counts.total()),
            count_entry(cell.counts("handshake").failed),
            Entry(", ".join(f"{count:,} {cause}" for cause, count in counts.most_common())),
        ]

    headings = ["Connections", "Failed", "In the handshake", "Causes"]
    return per_result(labels, headings, [run.cells[number] for number in causes], row)
