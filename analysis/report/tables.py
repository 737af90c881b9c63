"""The tables of the report."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from lastbyte.analysis.findings.claims import Judgement
from lastbyte.analysis.results import Result, grouped
from lastbyte.analysis.run import Run
from lastbyte.analysis.statistics import percentiles
from lastbyte.analysis.text import wording
from lastbyte.analysis.text.labels import Labels, splitting
from lastbyte.analysis.text.page import Entry, Table
from lastbyte.paired import Values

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
    labels: Labels, headings: Sequence[str], rows: dict[Result, Sequence[Entry]]
) -> Table:
    """A table whose rows start with the columns that tell their results apart."""
    names = list(dict.fromkeys([*labels.identity, *labels.conditions]))
    names = [name for name in ["cell", *names] if all(name in result.columns for result in rows)]
    return Table(
        [*map(labels.heading, names), *headings],
        [[*(_column(labels, result, n) for n in names), *rows[result]] for result in rows],
    )


def _column(labels: Labels, result: Result, name: str) -> Entry:
    value = result.columns[name]
    mark = labels.stand_in_mark(result, [name]).strip(" ()")
    return Entry(labels.value(name, value), mark, value if type(value) in (int, float) else None)


def times(labels: Labels, results: Sequence[Result], metric: str) -> Table:
    compared = any(result.compared for result in results)
    layout = [(50, _time), (50, _increase), (90, _time), (90, _increase), (99, _time)]
    layout = [(at, entry) for at, entry in layout if compared or entry is _time]
    headings = [f"p{at}, ms" if entry is _time else f"p{at} increase" for at, entry in layout]
    rows = {result: [entry(result, metric, at) for at, entry in layout] for result in results}
    return per_result(labels, headings, dict(rows))


def _time(result: Result, metric: str, percentile: float) -> Entry:
    time = result.estimate(metric, percentile)
    text = wording.shown(time.value, wording.number)
    if not time.supported:
        needed = percentiles.samples_to_support(percentile)
        return Entry(text, f"needs {needed} samples", time.value, "faint")
    tone = "bad" if math.isinf(time.value) else ""
    return Entry(text, wording.interval(time, wording.number), time.value, tone)


def _increase(result: Result, metric: str, percentile: float) -> Entry:
    if not result.compared:
        return Entry("baseline" if result.baseline else "–", order=math.nan, tone="faint")
    percent = result.estimate(metric, percentile, "increase_pct")
    text = wording.shown(percent.value, wording.signed_percent)
    if math.isfinite(percent.value):
        milliseconds = result.estimate(metric, percentile, "increase_ms").value
        text += f" · {wording.signed_milliseconds(milliseconds)}"
    detail = wording.interval(percent, wording.signed_percent)
    if percent.supported and not percent.significant:
        needed = result.samples_needed(metric, percentile)
        detail += "\nnot significant"
        detail += f"\nneeds about {needed:,.0f} samples" if needed <= wording.MOST_SAMPLES else ""
    return Entry(text, detail, percent.value, "" if percent.significant else "faint")


def published(labels: Labels, judgements: Sequence[Judgement]) -> Table:
    headings = ["Figure", "Published", "Agrees if", "At", "This run", "Verdict"]
    return Table(headings, [row for one in judgements for row in _published_rows(labels, one)])


def _published_rows(labels: Labels, judgement: Judgement) -> Iterator[list[Entry]]:
    names = labels.varying([check.result for check in judgement.checks])
    reference = judgement.claim.get("over") or judgement.claim.get("minus") or {}
    for check in judgement.checks:
        at = wording.percentile_name(check.percentile)
        if "percentile" in reference:
            operator = "/" if "over" in judgement.claim else "−"
            at += f" {operator} {wording.percentile_name(reference['percentile'])}"
        ours = check.ours
        yield [
            Entry(judgement.figure),
            Entry(judgement.claim["says"], tone="prose"),
            Entry(judgement.rule),
            Entry(at, labels.describe(check.result, names)),
            Entry(
                wording.shown(ours.value, judgement.form),
                wording.interval(ours, judgement.form),
                ours.value,
            ),
            Entry("agrees", tone="good") if check.agrees else Entry("differs", tone="bad"),
        ]


def handshakes(run: Run, labels: Labels) -> Table:
    """A row for each kind of handshake: cells that differ only in their link or size share one."""
    cells = run.results({}, {})
    of_tls = [name for name in labels.conditions if name.startswith(_HANDSHAKE_KEYS)]
    names = [*labels.identity, *splitting(cells, of_tls, labels.identity)]
    negotiated = run.samples.dropna(subset="negotiated_group").groupby("cell").first()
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


_HANDSHAKE_KEYS = (
    *("config", "group", "chain", "client_chain", "resumption", "first_share"),
    *("cipher", "record_size", "stack", "providers", "server"),
)


def _median(cells: Sequence[Result], column: str) -> float:
    """Of the connections that completed their handshake."""
    values: Values = np.concatenate(
        [cell.measured(column)[~np.isnan(cell.measured("handshake_ms"))] for cell in cells]
    )
    values = values[~np.isnan(values)]
    return float(np.median(values)) if len(values) else math.nan


def failures(run: Run, labels: Labels) -> Table:
    failed = run.samples[run.samples["status"] != "ok"]
    causes = dict(iter(failed.groupby("cell")["status"]))
    rows: dict[Result, Sequence[Entry]] = {
        cell: [
            count_entry(len(cell.measured("sample"))),
            count_entry(len(statuses)),
            count_entry(cell.counts("handshake").failed),
            Entry(", ".join(f"{n:,} {cause}" for cause, n in statuses.value_counts().items() if n)),
        ]
        for cell in run.cells
        if (statuses := causes.get(cell.columns["cell"])) is not None
    }
    return per_result(labels, ["Connections", "Failed", "In the handshake", "Causes"], rows)
