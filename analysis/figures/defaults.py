"""Figures for a scenario that declares none, chosen by the keys that it varies."""

from typing import Any

from lastbyte.analysis.figures.charts import MOST_PANELS
from lastbyte.analysis.run import Run
from lastbyte.analysis.text.labels import PERCENTILE, SIZE, Labels

_STEPS_OF_A_HEAT_MAP = 6


def choose(run: Run, labels: Labels) -> dict[str, dict[str, Any]]:
    cells = run.results({}, {})
    if not cells:
        return {}
    varying = labels.varying(cells)
    values = {name: {cell.columns[name] for cell in cells} for name in varying}
    numeric = [n for n in varying if all(type(value) in (int, float) for value in values[n])]
    numeric.sort(key=lambda name: (len(values[name]), name == SIZE), reverse=True)
    compared = any(cell.compared for cell in cells)
    word = "increase" if compared else "ttlb"
    common: dict[str, Any] = {
        **{"title": None, "where": {}, "mix": {}, "published": [], "x": None},
        **{"metric": "ttlb", "measure": "increase_pct" if compared else "value_ms"},
        **{"series": labels.contenders, "percentiles": [50, 90]},
    }

    figures = {}
    bars = common | {"kind": "bars", "x": PERCENTILE, "percentiles": [50, 75, 90]}
    if run.view["mix"]:
        figures[f"pooled-{word}"] = bars | {"mix": run.view["mix"]}
    if len(numeric) > 1 and len(values[numeric[1]]) >= _STEPS_OF_A_HEAT_MAP:
        axes = {"x": numeric[0], "series": [numeric[1]], "percentiles": [50]}
        figures[f"{word}-map"] = common | axes | {"kind": "heatmap"}
    elif numeric:
        x = SIZE if SIZE in numeric and len(values[SIZE]) > 2 else numeric[0]
        series = [name for name in labels.contenders if name != x]
        links = {cell.values_of(n for n in labels.conditions if n != x) for cell in cells}
        lines = common | {"kind": "lines", "x": x, "series": series}
        name = f"{word}-by-{labels.key(x)}"
        if len(links) <= MOST_PANELS // 2:
            figures[name] = lines
        else:
            figures |= {f"{name}-p{p}": lines | {"percentiles": [p]} for p in (50, 90)}
    elif len(cells) > 1:
        figures[word] = bars

    largest = max(cell.columns[SIZE] for cell in cells)
    cdf = common | {"kind": "cdf", "measure": "value_ms", "where": {SIZE: largest}}
    return figures | {f"{metric}-cdf": cdf | {"metric": metric} for metric in ("ttfb", "ttlb")}
