"""The table and the figure that rank the configs."""

import math
from collections.abc import Iterator, Sequence

from lastbyte.analysis.figures import charts, style, verdict
from lastbyte.analysis.findings import ranking
from lastbyte.analysis.findings.ranking import Standing
from lastbyte.analysis.report import provenance, reasons
from lastbyte.analysis.report.reading import Reading
from lastbyte.analysis.results import Result
from lastbyte.analysis.text import wording
from lastbyte.analysis.text.labels import STAND_IN
from lastbyte.analysis.text.page import Entry, Table

_HEADINGS = ("First byte", "Last byte", "Round trip lost", "Handshake bytes", "Server CPU")
_MOST_BARS = 16
FASTER = "faster: "


def table(reading: Reading) -> Table:
    failed = any(result.counts().failed for result in reading.results)
    rows = [
        [*_row(reading, standing), *([_failed(standing)] if failed else [])]
        for standing in reading.ranking.standings
    ]
    return Table(["Config", *_HEADINGS, *["Failed"] * failed], rows)


def _row(reading: Reading, standing: Standing) -> list[Entry]:
    results, configs = standing.results, reading.configs
    return [
        Entry(configs.name(results[0]), configs.full_meaning(standing), tone="name"),
        *(_time(reading, standing, metric) for metric in ("ttfb", "ttlb")),
        _lost(reading, standing),
        _span([float(f"{reasons.handshake_bytes(r):.3g}") for r in results], "{:,.0f}".format),
        _span([result.mean("server_cpu_ms") for result in results], wording.number, " ms"),
    ]


def _span(values: Sequence[float], form: wording.Format, unit: str = "") -> Entry:
    """Shows the range of the values, or one value if both ends read the same."""
    known = [value for value in values if not math.isnan(value)]
    if not known:
        return Entry("–", order=math.nan, tone="faint")
    ends = dict.fromkeys(wording.shown(end, form) for end in (min(known), max(known)))
    return Entry(" to ".join(ends) + unit * math.isfinite(max(known)), order=max(known))


def _time(reading: Reading, standing: Standing, metric: str) -> Entry:
    if not standing.compared:
        return _own_time(standing.results, metric)
    if len(standing.compared) == 1:
        return added(reading, standing.compared[0], metric)
    conclusive = standing.conclusive(metric)
    changes = [result.change(metric) for result in conclusive]
    entry = _span([change.ms.value for change in changes], wording.signed, " ms")
    lines = [_span([c.pct.value for c in changes], wording.signed_percent).text] if changes else []
    lines += [_faster(reading, result, metric) for result in conclusive[:1]]
    if uncertain := len(standing.compared) - len(conclusive):
        lines.append(f"{uncertain:,} uncertain")
    tone = "" if any(change.ms.significant for change in changes) else "faint"
    lines += ["not significant"] * bool(tone and changes)
    return entry._replace(detail="\n".join(filter(None, lines)), tone=tone)


def _own_time(results: Sequence[Result], metric: str) -> Entry:
    if all(result.baseline is result for result in results):
        means = [result.change(metric).baseline_ms for result in results]
        return _span(means, wording.number, " ms")._replace(detail="baseline", order=0)
    medians = [result.estimate(metric, 50).value for result in results]
    return _span(medians, wording.number, " ms")._replace(detail="median")


def added(reading: Reading, result: Result, metric: str) -> Entry:
    """The mean added time of one result. It is faint unless it is significant."""
    change = result.change(metric)
    percent = wording.shown(change.pct.value, wording.signed_percent)
    text = f"{wording.shown(change.ms.value, wording.signed_milliseconds)} · {percent}"
    doubt = "not significant" * (change.ms.supported and not change.ms.significant)
    lines = [
        wording.interval(change.pct, wording.signed_percent),
        doubt,
        _faster(reading, result, metric),
    ]
    tone = "" if change.ms.significant else "faint"
    return Entry(text, "\n".join(filter(None, lines)), change.pct.value, tone)


def _faster(reading: Reading, result: Result, metric: str) -> str:
    why = reading.why_faster(result, result.change(metric).ms, metric)
    return why and f"{FASTER}{why}"


def _lost(reading: Reading, standing: Standing) -> Entry:
    if len(standing.compared) == 1:
        return lost(standing.compared[0], "ttlb")
    if not standing.compared:
        return _span([], str)
    count = len(ranking.losing(standing, reading.explanations))
    return Entry(f"in {count:,} of {len(standing.compared):,}", order=count)


def lost(result: Result, metric: str) -> Entry:
    change = result.change(metric)
    saved = change.saved_round_trip_pct.value
    detail = f"{wording.share(saved)} save one" if saved >= 1 else ""
    share = change.lost_round_trip_pct.value
    return Entry(wording.shown(share, wording.share), detail, share)


def _failed(standing: Standing) -> Entry:
    return _span([result.failed_pct for result in standing.results], wording.share)


def notes(reading: Reading) -> Iterator[str]:
    contenders = reading.ranking.contenders
    if any(len(standing.compared) > 1 for standing in contenders):
        yield (
            "Each range is of the mean added time, from the best conditions to the worst, and the"
            " worst sets the order. It leaves out uncertain results, whose intervals are too wide."
            f" A round trip is lost where most {reading.sample_name}s wait one more by the first"
            " or last byte."
        )
    elif contenders:
        yield (
            f"Times are the mean added time, with its 95% interval. A {reading.sample_name} loses"
            " a round trip if its last byte is later than the baseline's by three quarters of its"
            " RTT or more, whether it waits or has more bytes to send."
        )
    if contenders and provenance.has_unseeded_loss(reading.run):
        yield (
            "netem cannot give two connections the same losses, so on lossy links some lose or"
            " save a round trip by chance."
        )
    if any(result.columns["stand_in"] for result in reading.results):
        yield STAND_IN


def figure(reading: Reading) -> verdict.Chart | None:
    contenders = reading.ranking.contenders
    kept = [contenders[place] for place in charts.spread(len(contenders), _MOST_BARS)]
    is_single = all(len(standing.compared) == 1 for standing in contenders)
    rows = [_bar(reading, standing, is_single) for standing in kept]
    if not any(row.estimates for row in rows):
        return None
    against = {reading.labels.contender(r.baseline) for r in reading.results if r.baseline}
    subtitle = f"Against {wording.listed(sorted(against), 3)}. {reading.scope}."
    said = (
        [] if len(kept) == len(contenders) else [f"{len(kept)} of {len(contenders):,} are drawn."]
    )
    if left_out := sum(
        len(s.compared) - len(row.estimates) for s, row in zip(kept, rows, strict=True)
    ):
        said.append(f"Left out for a wide interval or for failures: {left_out:,}.")
    if any(result.counts().failed for result in reading.results):
        said.append("A failure counts as the timeout.")
    if any(result.columns["stand_in"] for result in reading.results):
        said.append(STAND_IN)
    return verdict.Chart(subtitle, is_single, rows, said)


def _bar(reading: Reading, standing: Standing, is_single: bool) -> verdict.Row:
    first = standing.compared[0]
    colour, _ = charts.colour_of(reading.run, first, reading.labels.identity)
    name, change = reading.configs.name(first), first.change()
    if not is_single:
        return verdict.Row(name, colour, [r.change().pct for r in standing.conclusive()], "")
    if ranking.mostly_fails(change):
        return verdict.Row(name, colour, [], "most connections fail")
    label = added(reading, first, "ttlb").text
    if not ranking.is_conclusive(change):
        label = f"uncertain:\n{wording.interval(change.pct, wording.signed_percent)}"
    elif why := _faster(reading, first, "ttlb"):
        label += f"\n{style.wrapped(why, 2.2, 2)}"
    return verdict.Row(name, colour, [change.ms], label)
