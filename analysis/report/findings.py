"""The findings that follow the verdict, in words."""

import math
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from lastbyte.analysis.findings import details, limits
from lastbyte.analysis.findings.claims import Judgement
from lastbyte.analysis.findings.ranking import SMALL_COST_PCT
from lastbyte.analysis.report import reasons
from lastbyte.analysis.report.reading import Reading
from lastbyte.analysis.results import Result, grouped
from lastbyte.analysis.statistics import percentiles
from lastbyte.analysis.statistics.estimates import Estimate
from lastbyte.analysis.text import wording
from lastbyte.analysis.text.labels import SIZE, Labels
from lastbyte.analysis.text.wording import counted, listed

_MOST_POINTS = 12
Point = tuple[str, str]
"""One bullet of a finding: its subject (such as a config's name, or blank) and its text."""


class Finding(NamedTuple):
    heading: str
    lead: str
    points: list[Point]


def _finding(heading: str, lead: str, said: Iterable[Point]) -> list[Finding]:
    """Returns a list of one finding, or an empty list if it has no points."""
    points = list(said)
    if rest := len(points[_MOST_POINTS:]):
        points[_MOST_POINTS:] = [("", f"{rest:,} more are left out here.")]
    return [Finding(heading, lead, points)] if points else []


def find(reading: Reading) -> list[Finding]:
    labels, cells = reading.labels, reading.cells
    compared = [cell for cell in cells if cell.compared and cell.change().pairs]
    order = [labels.contender(one.results[0]) for one in reversed(reading.ranking.standings)]
    by_name = grouped(compared, labels.contender)
    contenders = {name: by_name[name] for name in [*order, *by_name] if name in by_name}
    return [
        *limited(reading),
        *_finding(
            "Round trips",
            "Time spent waiting: the difference from the baseline, minus the extra bytes' time on"
            " the link and the extra CPU time.",
            ((n, said) for n, own in contenders.items() for said in _round_trips(reading, own)),
        ),
        *pooled(reading),
        *_finding("Against the published values", "", _published(reading.judgements)),
        *_finding(
            "The worst case",
            "The largest certain increase in time to last byte, at the median and at p90.",
            ((name, said) for name, own in contenders.items() if (said := _worst(labels, own))),
        ),
        *_finding(
            f"Where the cost is under {SMALL_COST_PCT}%",
            "For the mean time to last byte, with the whole of its interval.",
            (
                (name, f"{_where(labels, details.cheap(own), own)}.")
                for name, own in contenders.items()
                if len(own) > 1
            ),
        ),
        *_finding(
            "Two modes",
            "Even without loss or jitter, these times form a faster and a slower group. How"
            " quickly the testbed starts connections can change the size of each group, so a"
            " percentile that could fall in either gets an interval that covers both.",
            _two_modes(labels, cells),
        ),
        *_finding("Where there are too few samples", "", _uncertain(cells)),
    ]


def limited(reading: Reading) -> list[Finding]:
    labels = reading.labels
    points = [
        (name, f"{reasons.LIMITS[limit]} {_where(labels, own, all_cells)}.")
        for limit, cells in limits.find(reading.run).items()
        for name, own in grouped(cells, labels.contender).items()
        if (all_cells := [cell for cell in reading.cells if labels.contender(cell) == name])
    ]
    return _finding("What else limits these times", "", points)


def pooled(reading: Reading) -> Iterator[Finding]:
    labels = reading.labels
    for mix, metric, pools in details.pooled(reading.run):
        shared = labels.shared(pools)
        yield from _finding(
            f"Mean change in {wording.METRIC_NAMES[metric]}",
            f"Over {labels.mix(mix)}.{f' Throughout: {shared}.' if shared else ''}",
            (
                (name, _pools(labels, own, metric))
                for name, own in grouped(pools, labels.contender).items()
            ),
        )


def _pools(labels: Labels, pools: Sequence[Result], metric: str) -> str:
    names = labels.varying(pools)
    changes = [
        " for ".join(filter(None, [_change(change.ms, change.pct), labels.describe(pool, names)]))
        for pool in pools
        if (change := pool.change(metric)).pairs
    ]
    return f"{listed(changes, 5, '; ')}."


def _change(ms: Estimate, pct: Estimate) -> str:
    """Such as "+135.4 ms or +12.4% (+12.3% to +12.5%)"."""
    if math.isinf(ms.value):
        return wording.TIMED_OUT
    doubt = "not significant" * (pct.supported and not pct.significant)
    share = wording.with_interval(pct, wording.signed_percent, doubt)
    return f"{wording.signed_milliseconds(ms.value)} or {share}"


def _published(judgements: Sequence[Judgement]) -> Iterator[Point]:
    if not judgements:
        return
    others = [judgement for judgement in judgements if judgement.verdict != "agrees"]
    figures = listed(list(grouped(others, lambda judgement: judgement.figure)))
    said = (
        f"This run agrees with {len(judgements) - len(others)} of the"
        f" {counted(len(judgements), 'published claim')} that it tested."
    )
    yield "", said + f" It differs, wholly or in part, on the rest, in {figures}." * bool(others)


def _worst(labels: Labels, cells: Sequence[Result]) -> str:
    clauses: dict[str, list[str]] = {}
    for percentile, name in ((50, "the median"), (90, "p90")):
        if worst := details.worst(cells, percentile):
            ms, pct = (worst.estimate("ttlb", percentile, f"increase_{u}") for u in ("ms", "pct"))
            clauses.setdefault(labels.setting(worst), []).append(f"{_change(ms, pct)} at {name}")
    said = "; ".join(f"{' and '.join(own)}, for {setting}" for setting, own in clauses.items())
    return said and f"{said}."


def _round_trips(reading: Reading, cells: Sequence[Result]) -> Iterator[str]:
    drawn = bool(reading.run.drawn)
    for step, found in details.steps(cells, reading.explanations, drawn).items():
        cell, wait = found[0]
        trips = {
            0: "up to a round trip" if drawn else "part of a round trip",
            1: "a round trip",
        }.get(step.trips)
        where = _where(reading.labels, [cell for cell, _ in found], cells)
        if drawn and len(cells) == 1:
            where = f"in {wait.share:.0%} of the visits"
        why = reasons.sentence(cell, wait)
        why += "; lastbyte trace shows the packets" * (why == reasons.UNKNOWN)
        yield (
            f"{'loses' if step.is_loss else 'saves'} {trips or f'{step.trips} round trips'}"
            f" {'in' if step.in_handshake else 'after'} the handshake {where}."
            f" {wording.sentence_case(why)}."
        )


def _two_modes(labels: Labels, cells: Sequence[Result]) -> Iterator[Point]:
    splits = {cell: split for cell in cells if (split := limits.slower_mode(cell))}
    for name, own in grouped(splits, labels.contender).items():
        clauses = [
            f"{splits[cell][0]:.0%} of connections took {wording.milliseconds(splits[cell][1])}"
            f" more than the rest, for {labels.setting(cell)}"
            for cell in own
        ]
        yield name, f"{listed(clauses, 4, '; ')}."


def _where(labels: Labels, chosen: Sequence[Result], among: Sequence[Result]) -> str:
    """Such as "in 3 of 8 cells: 1 Mbit from 50 KiB up; 1 Gbit at every size"."""
    if len(among) == 1 and chosen:
        return f"for {labels.setting(chosen[0])}"
    count = f"in {len(chosen):,} of {counted(len(among), 'cell')}"
    if len(chosen) in (0, len(among)):
        return count
    names = [name for name in labels.conditions if name != SIZE]
    links = grouped(among, lambda cell: labels.describe(cell, names))
    clauses = [
        f"{link} {_sizes(own, links[link]) if SIZE in labels.conditions else ''}".strip()
        for link, own in grouped(chosen, lambda cell: labels.describe(cell, names)).items()
    ]
    return f"{count}: {listed(clauses, 5, '; ')}"


def _sizes(chosen: Sequence[Result], among: Sequence[Result]) -> str:
    own, sizes = (sorted(cell.columns[SIZE] or 0 for cell in cells) for cells in (chosen, among))
    if len(own) > 1 and own == sizes[-len(own) :]:
        return "at every size" if own == sizes else f"from {wording.byte_size(own[0])} up"
    return f"at {listed([wording.byte_size(size) for size in own])}"


def _uncertain(cells: Sequence[Result]) -> Iterator[Point]:
    for percentile in (50, 90):
        name = wording.percentile_name(percentile)
        too_few, needs = details.uncertain(cells, percentile)
        if too_few:
            lacking = f"{too_few:,} of {counted(len(cells), 'cell')}"
            needed = percentiles.samples_to_support(percentile)
            yield name, f"too few samples for an interval in {lacking}. It takes {needed}."
        if needs:
            share = f"{len(needs):,} of {counted(sum(cell.compared for cell in cells), 'cell')}"
            yield name, f"the change is not significant in {share}. {_remedy(needs)}"


def _remedy(needs: Sequence[float]) -> str:
    middle = needs[(len(needs) - 1) // 2]
    if middle > wording.MOST_SAMPLES:
        return f"More samples would not change {'most of them' if needs[1:] else 'that'}."
    which = "half" if needs[1:] else "it"
    return f"About {middle:,.0f} samples a cell would make {which} significant."
