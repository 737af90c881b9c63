"""A figure's declaration turned into the numbers and words that are drawn."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from lastbyte.analysis.figures import style
from lastbyte.analysis.findings.claims import Judgement
from lastbyte.analysis.pooling import Bin
from lastbyte.analysis.results import Result, grouped
from lastbyte.analysis.run import Run
from lastbyte.analysis.statistics.estimates import Estimate
from lastbyte.analysis.text import wording
from lastbyte.analysis.text.labels import STAND_IN, Labels, splitting
from lastbyte.paired import Values
from lastbyte.scenario.figures import MEANS, PERCENTILE

MOST_PANELS = 12
_MOST_SERIES = {"lines": 12, "dots": 12, "bars": 12, "cdf": 12, "heatmap": 60}
_MOST_STEPS = {"lines": 500, "dots": 500, "bars": 24, "cdf": 1, "heatmap": 100}
_CURVE_POINTS = 1000


class Look(NamedTuple):
    label: str
    colour: str
    number: int
    """Picks the marker and the dashes, which tell series apart without colour."""


@dataclass
class Panel:
    """One subplot. `points` is keyed by index in `Chart.looks`, then by index in `Chart.steps`."""

    title: str
    points: dict[int, dict[int, Estimate]] = field(default_factory=dict)
    curves: dict[int, tuple[Values, Values]] = field(default_factory=dict)
    published: dict[tuple[float, float], list[int]] = field(default_factory=dict)
    """Maps the (x, y) of each published value to the series that it applies to."""


@dataclass
class Chart:
    kind: str
    title: str
    subtitle: str
    x_label: str
    y_label: str
    series_label: str
    is_increase: bool
    shares_scales: bool
    steps: list[tuple[Any, str]]
    looks: list[Look]
    panels: list[Panel]
    notes: list[str]


class _Point(NamedTuple):
    result: Result
    percentile: float

    def key(self, names: Sequence[str]) -> tuple[Any, ...]:
        return tuple(self.percentile if n == PERCENTILE else self.result.columns[n] for n in names)


def gather(
    run: Run, labels: Labels, figure: Mapping[str, Any], judgements: Sequence[Judgement]
) -> Chart | None:
    """The chart of a figure, or None where the run has nothing for it."""
    builder = _Builder(run, labels, figure, judgements)
    return builder.chart() if builder.points else None


class _Builder:
    def __init__(
        self, run: Run, labels: Labels, figure: Mapping[str, Any], judgements: Sequence[Judgement]
    ) -> None:
        self.run, self.labels, self.figure = run, labels, figure
        self.kind: str = figure["kind"]
        self.is_increase: bool = figure["measure"] != "value_ms"
        self.x = [figure["x"]] if figure["x"] else []
        self.is_mean = figure["measure"] in MEANS
        results = run.results(figure["where"], figure["mix"], [*self.x, *figure["series"]])
        self.results = [result for result in results if self._belongs(result)]
        if self.kind == "cdf" and not set(figure["series"]) & set(run.drawn):
            self.results = run.on_the_same_visits(self.results)
        percentiles = [50] if self.kind == "cdf" or self.is_mean else figure["percentiles"]
        self.points = [_Point(r, percentile) for percentile in percentiles for r in self.results]
        self.published = dict(self._published(judgements))
        self.notes: list[str] = []

    def _belongs(self, result: Result) -> bool:
        """Whether to draw a result. A baseline's zero increase needs its key to be on an axis."""
        axes = self.x + (self.figure["series"] if self.kind == "heatmap" else [])
        on_an_axis = self.kind != "bars" and any(n in self.run.view["baseline"] for n in axes)
        named = {*self.x, *self.figure["series"]} - {PERCENTILE} <= result.columns.keys()
        wanted = not self.is_increase or result.compared or (result.baseline and on_an_axis)
        needed = [result, result.baseline or result] if self.is_increase else [result]
        measured = all(one.counts(self.figure["metric"]).effective for one in needed)
        return bool(named and wanted and measured)

    def _published(self, judgements: Sequence[Judgement]) -> Iterator[tuple[_Point, float]]:
        for judgement in judgements:
            claim = judgement.claim
            alike = all(claim[name] == self.figure[name] for name in ("metric", "measure"))
            if alike and "value" in claim and not ("over" in claim or "minus" in claim):
                for check in judgement.checks:
                    yield _Point(check.result, check.percentile), claim["value"]

    def chart(self) -> Chart:
        figure, labels = self.figure, self.labels
        steps = self._distinct(self.x, _MOST_STEPS[self.kind], "steps")
        series = self._distinct(figure["series"], _MOST_SERIES[self.kind], "series")
        panels = self._panels(list(steps), list(series))
        if self.is_mean and any(result.counts().failed for result in self.run.cells):
            self.notes.append("A failure counts as the timeout.")
        self.notes.append(labels.networks(self.results))
        if any(r.columns["stand_in"] for one in self.results for r in (one, one.baseline or one)):
            self.notes.append(STAND_IN)
        return Chart(
            kind=self.kind,
            title=figure["title"] or self._title(),
            subtitle=self._subtitle(),
            x_label=labels.heading(figure["x"]) if self.x else self._quantity(),
            y_label=self._quantity() if self.x else "Share of connections",
            series_label=", ".join(map(labels.heading, figure["series"])),
            is_increase=self.is_increase,
            shares_scales=figure.get("shares_scales", False),
            steps=[(key[0], self._step(point)) for key, point in steps.items() if key],
            looks=[self._look(point, number) for number, point in enumerate(series.values())],
            panels=panels,
            notes=list(filter(None, self.notes)),
        )

    def _distinct(self, names: Sequence[str], most: int, noun: str) -> dict[Any, _Point]:
        """Returns a point for each distinct value of `names`, sorted if numeric; `most` at most."""
        found = {k: alike[0] for k, alike in grouped(self.points, lambda p: p.key(names)).items()}
        keys = list(found)
        if all(type(value) in (int, float, Bin) for key in keys for value in key):
            keys.sort()
        if len(keys) > most:
            self.notes.append(f"Only {most} of {len(keys):,} {noun} are drawn, spread over them.")
        return {keys[place]: found[keys[place]] for place in spread(len(keys), most)}

    def _panels(self, steps: list[Any], series: list[Any]) -> list[Panel]:
        axes = [*self.x, *self.figure["series"]]
        names = splitting(self.results, self.labels.varying(self.results), axes)
        if PERCENTILE not in axes and len({point.percentile for point in self.points}) > 1:
            names.insert(0, PERCENTILE)
        panels = {
            key: Panel(self._describe(point, names))
            for key, point in self._distinct(names, MOST_PANELS, "panels").items()
        }
        for point in self.points:
            panel = panels.get(point.key(names))
            step, row = point.key(self.x), point.key(self.figure["series"])
            if panel and step in steps and row in series:
                self._add(panel, point, series.index(row), steps.index(step))
        return list(panels.values())

    def _add(self, panel: Panel, point: _Point, series: int, step: int) -> None:
        result, metric = point.result, self.figure["metric"]
        if self.kind == "cdf":
            times, shares = result.curve(metric)
            kept = spread(len(times), _CURVE_POINTS)
            panel.curves[series] = times[kept], shares[kept]
            for at, value in self.published.items():
                if at.result is result:
                    panel.published.setdefault((value, at.percentile / 100), []).append(series)
            return
        estimate = result.estimate(metric, point.percentile, self.figure["measure"])
        panel.points.setdefault(series, {})[step] = estimate
        if point in self.published:
            panel.published.setdefault((step, self.published[point]), []).append(series)

    def _describe(self, point: _Point, names: Sequence[str]) -> str:
        percentile = wording.percentile_name(point.percentile) if PERCENTILE in names else ""
        return ": ".join(filter(None, [percentile, self.labels.describe(point.result, names)]))

    def _step(self, point: _Point) -> str:
        (value,) = point.key(self.x)
        mark = self.labels.stand_in_mark(point.result, self.x) if isinstance(value, str) else ""
        return self.labels.value(self.x[0], value) + mark

    def _look(self, point: _Point, number: int) -> Look:
        names = self.figure["series"]
        label = self._describe(point, names)
        if self.kind == "heatmap" and len(names) == 1:
            value = point.key(names)[0]
            label = label if isinstance(value, str) else self.labels.value(names[0], value)
        contenders = self.labels.contenders
        who = names or ([] if set(self.x) & set(contenders) else contenders)
        if who and set(who) <= {"config", *contenders}:
            return Look(label, *colour_of(self.run, point.result, who))
        return Look(label, style.OTHER_COLOURS[number % len(style.OTHER_COLOURS)], number + 1)

    def _quantity(self) -> str:
        metric = wording.METRIC_NAMES[self.figure["metric"]]
        unit = "%" if self.figure["measure"].endswith("_pct") else "ms"
        words = (
            "mean added " + metric if self.is_mean else "increase in " * self.is_increase + metric
        )
        return f"{wording.sentence_case(words)} ({unit})"

    def _title(self) -> str:
        quantity = self._quantity().rpartition(" (")[0]
        if self.kind == "cdf":
            return f"Distribution of the {quantity[0].lower()}{quantity[1:]}"
        axes = [*self.x, *(self.figure["series"] if self.kind == "heatmap" else [])]
        return f"{quantity} by {wording.listed([self.labels.noun(name) for name in axes])}"

    def _subtitle(self) -> str:
        labels, percentiles = self.labels, {point.percentile for point in self.points}
        who = list(grouped(self.results, labels.contender))
        against = {labels.contender(r.baseline) for r in self.results if r.baseline}
        subject = who if len(who) == 1 else []
        if self.is_increase:
            subject = [*subject, f"against {wording.listed(sorted(against), 3)}"]
        parts = [
            " ".join(subject) if subject[:1] == who else wording.sentence_case(" ".join(subject)),
            labels.shared(self.results, {*labels.conditions, *self.figure["where"]} - {"config"}),
            labels.population().removeprefix("the ") if self.run.drawn else "",
            f"pooled over {labels.mix(self.figure['mix'])}" if self.figure["mix"] else "",
            wording.percentile_name(*percentiles)
            if self.x and len(percentiles) == 1 and not self.is_mean
            else "",
        ]
        return "; ".join(filter(None, parts))


def spread(count: int, most: int) -> list[int]:
    """Returns at most `most` indices, evenly spaced from 0 to `count - 1`."""
    return [round(place) for place in np.linspace(0, count - 1, min(count, most))]


def colour_of(run: Run, result: Result, names: Sequence[str]) -> tuple[str, int]:
    """Returns a config's colour and marker number, which are the same in every figure of a run."""
    contenders = grouped(run.cells, lambda cell: cell.values_of(names))
    others = [key for key, cells in contenders.items() if any(c.baseline is not c for c in cells)]
    if result.values_of(names) not in others:
        return style.BASELINE_COLOUR, 0
    number = others.index(result.values_of(names))
    return style.COLOURS[number % len(style.COLOURS)], number + 1
