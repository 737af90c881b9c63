"""What a run found, in sentences that are computed from its results."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from lastbyte.analysis.findings import round_trips
from lastbyte.analysis.findings.claims import Judgement
from lastbyte.analysis.results import Result, grouped
from lastbyte.analysis.run import Run
from lastbyte.analysis.statistics import percentiles
from lastbyte.analysis.statistics.estimates import Estimate
from lastbyte.analysis.text import wording
from lastbyte.analysis.text.labels import SIZE, Labels
from lastbyte.analysis.text.wording import counted, listed

SMALL_COST_PCT = 5
_MOST_POINTS = 10


class Finding(NamedTuple):
    heading: str
    lead: str
    points: list[tuple[str, str]]
    """Each is a subject, which may be blank, and what is said of it."""


def _finding(heading: str, lead: str, said: Iterable[tuple[str, str]]) -> Finding:
    points = list(said)
    if rest := len(points[_MOST_POINTS:]):
        points[_MOST_POINTS:] = [("", f"{rest:,} more are left out here.")]
    return Finding(heading, lead, points)


def find(run: Run, labels: Labels, judgements: Sequence[Judgement]) -> list[Finding]:
    cells = run.results({}, {})
    compared = [cell for cell in cells if cell.compared and _increase(cell).known]
    contenders = sorted(
        grouped(compared, labels.contender).items(),
        key=lambda contender: max(_cost(cell, 50) for cell in contender[1]),
        reverse=True,
    )
    findings = [
        *pooled(run, labels),
        _finding("Against the published values", "", _published(judgements)),
        _finding(
            "The worst case",
            "The largest significant increase in time to last byte, or else the largest change.",
            ((name, _worst(labels, own)) for name, own in contenders),
        ),
        _finding(
            f"Where the cost is under {SMALL_COST_PCT}%",
            "For the median time to last byte, with the whole of its interval.",
            ((name, _cheap(labels, own)) for name, own in contenders),
        ),
        _finding(
            "Whole round trips",
            "Counted from the medians, in the cells without loss or jitter.",
            ((name, said) for name, own in contenders for said in _round_trips(labels, own)),
        ),
        _finding(
            "Two modes",
            "Without loss or jitter, some connections still take a round trip more than others."
            " That is typical where a transfer ends near the edge of a TCP window, and a percentile"
            " near the split can move by a round trip from run to run.",
            _two_modes(labels, cells),
        ),
        _finding("Time to last byte", "", _extremes(labels, [] if compared else cells)),
        _finding("Failures", "", _failures(labels, cells)),
        _finding("What the samples cannot settle", "", _unsettled(cells, compared)),
    ]
    return [finding for finding in findings if finding.points]


def pooled(run: Run, labels: Labels) -> Iterator[Finding]:
    """For the scenario's mix and for each figure's."""
    whole = {"where": {}, "mix": run.view["mix"], "metric": "ttlb"}
    said: list[tuple[str, list[Result]]] = []
    for part in [whole, *run.view["figures"].values()]:
        metric = part["metric"]
        pools = run.results(part["where"], part["mix"]) if part["mix"] else []
        pools = [pool for pool in pools if pool.compared] or pools
        if pools and (metric, pools) not in said:
            said.append((metric, pools))
            shared = labels.shared(pools)
            yield _finding(
                f"Pooled {'change in ' * pools[0].compared}{wording.METRIC_NAMES[metric]}",
                f"Over {labels.mix(part['mix'])}.{f' Throughout: {shared}.' if shared else ''}",
                (
                    (name, _pools(labels, own, metric))
                    for name, own in grouped(pools, labels.contender).items()
                ),
            )


def _pools(labels: Labels, pools: Sequence[Result], metric: str) -> str:
    if len(pools) == 1:
        median, tail = (_change(pools[0], metric, percentile) for percentile in (50, 90))
        return f"{median} at the median, and {tail} at p90."
    names = labels.varying(pools)
    changes = [f"{_change(pool, metric, 50)} for {labels.describe(pool, names)}" for pool in pools]
    return f"at the median, {listed(changes, 5, '; ')}."


def _increase(result: Result, percentile: float = 50) -> Estimate:
    return result.estimate("ttlb", percentile, "increase_pct")


def _cost(result: Result, percentile: float) -> tuple[bool, float]:
    """A large increase that may be noise does not outrank a smaller one that is certain."""
    increase = _increase(result, percentile)
    return increase.low > 0, increase.value if increase.known else -math.inf


def _time(result: Result, metric: str, percentile: float) -> str:
    return wording.with_interval(result.estimate(metric, percentile), wording.milliseconds)


def _change(result: Result, metric: str, percentile: float) -> str:
    """Such as "+135.4 ms or +12.4% (+12.3% to +12.5%)". Without a baseline, the time itself."""
    percent = result.estimate(metric, percentile, "increase_pct")
    if not result.compared or math.isinf(percent.value):
        return _time(result, metric, percentile)
    if not percent.known:
        return f"unknown (the baseline is {wording.TIMED_OUT}, or has no samples)"
    milliseconds = result.estimate(metric, percentile, "increase_ms").value
    doubt = "not significant" * (percent.supported and not percent.significant)
    share = wording.with_interval(percent, wording.signed_percent, doubt)
    return f"{wording.signed_milliseconds(milliseconds)} or {share}"


def _published(judgements: Sequence[Judgement]) -> Iterator[tuple[str, str]]:
    if not judgements:
        return
    others = [judgement for judgement in judgements if judgement.verdict != "agrees"]
    figures = listed(list(grouped(others, lambda judgement: judgement.figure)))
    said = (
        f"This run agrees with {len(judgements) - len(others)} of the"
        f" {counted(len(judgements), 'published claim')} whose conditions it has."
    )
    yield "", said + f" It differs, wholly or in part, on the rest, in {figures}." * bool(others)


def _worst(labels: Labels, cells: Sequence[Result]) -> str:
    clauses = defaultdict(list)
    doubtful = []
    for percentile, name in ((50, "the median"), (90, "p90")):
        costs = {cell: _cost(cell, percentile) for cell in cells}
        worst = max(cells, key=costs.__getitem__)
        clauses[labels.setting(worst)].append(f"{_change(worst, 'ttlb', percentile)} at {name}")
        largest, _ = max(costs.items(), key=lambda item: item[1][1])
        if costs[largest][1] > costs[worst][1]:
            percent = wording.shown(costs[largest][1], wording.signed_percent)
            doubtful.append(f"{percent} at {name} for {labels.setting(largest)}")
    said = "; ".join(f"{' and '.join(own)}, for {setting}" for setting, own in clauses.items())
    return f"{said}." + f" Larger but uncertain: {listed(doubtful, 2, '; ')}." * bool(doubtful)


def _cheap(labels: Labels, cells: Sequence[Result]) -> str:
    cheap = [cell for cell in cells if _increase(cell).high < SMALL_COST_PCT]
    return f"{_where(labels, cheap, cells)}."


def _round_trips(labels: Labels, cells: Sequence[Result]) -> Iterator[str]:
    steady = [cell for cell in cells if round_trips.is_steady(cell)]
    found = [(step, cell) for cell in steady for step in round_trips.steps(cell)]
    for step, pairs in grouped(found, lambda pair: pair[0]).items():
        trips = "a round trip" if abs(step.trips) == 1 else f"{abs(step.trips)} round trips"
        cause = step.cause or "the samples do not show why; lastbyte trace shows the packets"
        yield (
            f"{'loses' if step.trips > 0 else 'saves'} {trips} {step.phase}"
            f" {_where(labels, [cell for _, cell in pairs], steady)}."
            f" {wording.sentence_case(cause)}."
        )


def _two_modes(labels: Labels, cells: Sequence[Result]) -> Iterator[tuple[str, str]]:
    shares = {cell: share for cell in cells if (share := round_trips.slower_share(cell))}
    for name, own in grouped(shares, labels.contender).items():
        clauses = [f"{shares[cell]:.0%} are slower for {labels.setting(cell)}" for cell in own]
        yield name, f"{listed(clauses, 4, '; ')}."


def _where(labels: Labels, chosen: Sequence[Result], among: Sequence[Result]) -> str:
    """Such as "in 3 of 8 cells: 1 Mbit from 50 KiB up; 1 Gbit at every size"."""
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
    own, sizes = (sorted(cell.columns[SIZE] for cell in cells) for cells in (chosen, among))
    if len(own) > 1 and own == sizes[-len(own) :]:
        return "at every size" if own == sizes else f"from {wording.byte_size(own[0])} up"
    return f"at {listed([wording.byte_size(size) for size in own])}"


def _extremes(labels: Labels, cells: Sequence[Result]) -> Iterator[tuple[str, str]]:
    ordered = sorted(cells, key=lambda cell: cell.estimate("ttlb", 50).value)
    openings = ["the fastest cell, ", "the slowest cell, "] if len(ordered) > 1 else [""]
    for opening, cell in zip(openings, ordered[:1] + ordered[-1:], strict=False):
        times = f"{_time(cell, 'ttlb', 50)} at the median, and {_time(cell, 'ttlb', 90)} at p90"
        yield labels.contender(cell), f"{opening}{labels.setting(cell)}: {times}."


def _failures(labels: Labels, cells: Sequence[Result]) -> Iterator[tuple[str, str]]:
    failed = Counter({cell: cell.counts().failed for cell in cells})
    if not failed.total():
        return
    sizes = {cell: cell.counts().samples for cell in cells}
    worst = max(cells, key=lambda cell: failed[cell] / sizes[cell])
    said = (
        f"{failed.total():,} of {counted(sum(sizes.values()), 'connection')} failed, in"
        f" {counted(len(+failed), 'cell')}. The largest share, {failed[worst]:,} of"
        f" {sizes[worst]:,}, is that of {labels.contender(worst)} for {labels.setting(worst)}."
    )
    yield "", said


def _unsettled(cells: Sequence[Result], compared: Sequence[Result]) -> Iterator[tuple[str, str]]:
    for percentile in (50, 90):
        name = wording.percentile_name(percentile)
        if few := sum(not cell.estimate("ttlb", percentile).supported for cell in cells):
            lacking = f"{few:,} of {counted(len(cells), 'cell')}"
            needed = percentiles.samples_to_support(percentile)
            yield name, f"too few samples for an interval in {lacking}. It takes {needed}."
        changes = {cell: _increase(cell, percentile) for cell in compared}
        needs = sorted(
            min(math.inf, cell.samples_needed("ttlb", percentile))
            for cell, change in changes.items()
            if change.supported and not change.significant
        )
        if needs:
            share = f"{len(needs):,} of {counted(len(compared), 'cell')}"
            yield name, f"the change is not significant in {share}. {_remedy(needs)}"


def _remedy(needs: Sequence[float]) -> str:
    middle = needs[(len(needs) - 1) // 2]
    if middle > wording.MOST_SAMPLES:
        return (
            f"No practical number of samples would settle {'most of them' if needs[1:] else 'it'}."
        )
    return f"About {middle:,.0f} samples a cell would settle {'half' if needs[1:] else 'it'}."
