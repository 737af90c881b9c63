"""Figures for a scenario that declares none, chosen by the keys that it varies."""

from typing import Any

from lastbyte.analysis.figures.charts import MOST_PANELS
from lastbyte.analysis.run import Run
from lastbyte.analysis.text.labels import SIZE, Labels
from lastbyte.scenario.figures import PERCENTILE

_STEPS_OF_A_HEAT_MAP = 6
_DRAWN_AXES = ("network", "rtt_ms", SIZE)

Figure = dict[str, Any]


def choose(run: Run, labels: Labels) -> dict[str, Figure]:
    cells = run.results({}, {})
    if not cells:
        return {}
    common: Figure = {"title": None, "where": {}, "mix": {}, "published": [], "x": None}
    common |= {"metric": "ttlb", "measure": "value_ms", "percentiles": [50, 90]}
    common |= {"series": labels.contenders, "shares_scales": True}
    figures = _by_drawn_keys(run, labels) if run.drawn else _by_varied_keys(run, labels)
    sizes = {cell.columns[SIZE] for cell in cells} - {None}
    cdf = {"kind": "cdf", "where": {SIZE: max(sizes)} if sizes else {}}
    figures |= {f"{metric}-cdf": cdf | {"metric": metric} for metric in ("ttfb", "ttlb")}
    return {name: common | figure for name, figure in figures.items()}


def _by_drawn_keys(run: Run, labels: Labels) -> dict[str, Figure]:
    compared = any(cell.compared for cell in run.cells)
    word, measure = ("added", "added_ms") if compared else ("ttlb", "value_ms")
    varied = [name for name in run.drawn if run.samples[name].nunique() > 1]
    axes = [name for name in _DRAWN_AXES if name in varied] or varied[:1]
    axes = [name for name in axes if name != "rtt_ms" or "network" not in axes]
    return {
        f"{word}-by-{labels.key(x)}": {"kind": "bars", "x": x, "measure": measure} for x in axes
    }


def _by_varied_keys(run: Run, labels: Labels) -> dict[str, Figure]:
    cells = run.results({}, {})
    values = {name: {cell.columns[name] for cell in cells} for name in labels.varying(cells)}
    numeric = [n for n in values if all(type(value) in (int, float) for value in values[n])]
    numeric.sort(key=lambda name: (len(values[name]), name == SIZE), reverse=True)
    compared = any(cell.compared for cell in cells)
    word = "increase" if compared else "ttlb"
    measure: Figure = {"measure": "increase_pct" if compared else "value_ms"}
    if len(numeric) > 1 and len(values[numeric[1]]) >= _STEPS_OF_A_HEAT_MAP:
        axes = {"x": numeric[0], "series": [numeric[1]], "percentiles": [50]}
        return {f"{word}-map": measure | axes | {"kind": "heatmap"}}
    if not numeric:
        bars = {"kind": "bars", "x": PERCENTILE, "percentiles": [50, 75, 90]}
        return {word: measure | bars} if len(cells) > 1 else {}
    x = SIZE if SIZE in numeric and len(values[SIZE]) > 2 else numeric[0]
    # Times move in steps of a round trip, so a line between two points would show times that
    # were never measured.
    dots = measure | {"kind": "dots", "x": x, "series": [n for n in labels.contenders if n != x]}
    name = f"{word}-by-{labels.key(x)}"
    figures = {f"added-by-{labels.key(x)}": dots | {"measure": "added_pct"}} if compared else {}
    links = {cell.values_of(n for n in labels.conditions if n != x) for cell in cells}
    if len(links) <= MOST_PANELS // 2:
        return figures | {name: dots}
    return figures | {f"{name}-p{p}": dots | {"percentiles": [p]} for p in (50, 90)}
