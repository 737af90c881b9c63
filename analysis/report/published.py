"""Published claims and this run's values, in words."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from lastbyte.analysis.findings.claims import Judgement
from lastbyte.analysis.text import wording
from lastbyte.analysis.text.labels import Labels
from lastbyte.analysis.text.page import Entry, Table

_RULES = {
    "between": "between {:,g} and {:,g}",
    "overlaps": "the interval overlaps {:,g} to {:,g}",
    "below": "under {:,g}",
    "above": "over {:,g}",
}


def form(claim: Mapping[str, Any]) -> wording.Format:
    if "over" in claim:
        return lambda ratio: f"{ratio:.3f}×"
    if "minus" not in claim:
        return wording.FORMATS[claim["measure"]]
    if claim["measure"] == "increase_pct":
        return lambda points: f"{wording.number(points, '+')} points"
    return wording.signed_milliseconds


def _rule(claim: Mapping[str, Any]) -> str:
    unit = "×" if "over" in claim else "%" if claim["measure"] == "increase_pct" else " ms"
    unit = " points" if "minus" in claim and unit == "%" else unit
    if "within" in claim:
        return f"within {claim['within']:g}% of {claim['value']:,g}{unit}"
    name = next(name for name in _RULES if name in claim)
    limits = claim[name] if isinstance(claim[name], list) else [claim[name]]
    return (_RULES[name].format(*limits) + unit).replace("-", "−")


def table(labels: Labels, judgements: Sequence[Judgement]) -> Table:
    headings = ["Figure", "Published", "Agrees if", "At", "This run", "Verdict"]
    return Table(headings, [row for one in judgements for row in _rows(labels, one)])


def _rows(labels: Labels, judgement: Judgement) -> Iterator[list[Entry]]:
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
            Entry(_rule(judgement.claim)),
            Entry(at, labels.describe(check.result, names)),
            Entry(
                wording.shown(ours.value, form(judgement.claim)),
                wording.interval(ours, form(judgement.claim)),
                ours.value,
            ),
            Entry("agrees", tone="good") if check.agrees else Entry("differs", tone="bad"),
        ]
