"""Results made from cells: the pools of a `mix`, and the bins of a key that a population draws."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from lastbyte import selection
from lastbyte.analysis.results import Result, grouped

Mix = Mapping[str, Sequence[Sequence[Any]]]
"""For each pooled column, its values, each with a weight."""

_BINS = 6
_MOST_UNBINNED_VALUES = 9


class Bin(NamedTuple):
    """From `low` to under `high`. An open end is infinite."""

    low: float
    high: float


def pools(cells: Sequence[Result], mix: Mix) -> list[Result]:
    """A pool for each set of other conditions under which every value of the mix was run."""
    weights = {name: dict(map(tuple, pairs)) for name, pairs in mix.items()}
    cells = [cell for cell in cells if all(cell.columns.get(name) in weights[name] for name in mix)]
    aside = {name for cell in cells for name in selection.followers(cell.derived, mix)}
    aside |= selection.LABELS | mix.keys()
    found = {}
    for members in grouped(cells, lambda cell: selection.conditions(cell.columns, aside)).values():
        combinations = [member.values_of(mix) for member in members]
        if len(combinations) == len({*combinations}) == math.prod(map(len, weights.values())):
            shares = [math.prod(weights[name][m.columns[name]] for name in mix) for m in members]
            found[tuple(members)] = _pool(members, shares, aside)
    for own, pool in found.items():
        baselines = tuple(member.baseline for member in own if member.baseline)
        if len(baselines) == len(own):
            shares = [part.weight for part in pool.parts]
            pool.baseline = found.get(baselines) or _pool(baselines, shares, aside)
    return list(found.values())


def _pool(cells: Sequence[Result], weights: Sequence[float], aside: set[str]) -> Result:
    columns = {name: value for name, value in cells[0].columns.items() if name not in aside}
    columns["stand_in"] = any(cell.columns["stand_in"] for cell in cells)
    parts = [c.parts[0]._replace(weight=w) for c, w in zip(cells, weights, strict=True)]
    return Result(columns, cells[0].derived, parts)


def bins(results: Sequence[Result], name: str, samples: pd.DataFrame) -> list[Result]:
    """Split each result by the value that its samples drew, in the order of the values or RTTs."""
    codes, values = _binned(samples[name])
    order = list(range(len(values)))
    if name == "network":
        order = samples["rtt_ms"].groupby(codes).median().sort_values().index.tolist()
    found = []
    for code, value in ((code, values[code]) for code in order):
        split = {}
        for whole in {*results, *(result.baseline or result for result in results)}:
            parts = [
                part._replace(rows=part.rows[codes[part.rows] == code]) for part in whole.parts
            ]
            derived = {column: of for column, of in whole.derived.items() if column != name}
            split[whole] = Result({**whole.columns, name: value}, derived, parts)
        for whole in results:
            split[whole].baseline = whole.baseline and split[whole.baseline]
        found += [split[whole] for whole in results]
    return found


def on_the_same_visits(results: Sequence[Result], count: int) -> list[Result]:
    return [
        Result(one.columns, one.derived, [p._replace(rows=p.rows[:count]) for p in one.parts])
        for one in results
    ]


def _binned(drawn: "pd.Series[Any]") -> tuple[Any, list[Any]]:
    """Many numbers go into bins with about equal counts and round edges."""
    if not pd.api.types.is_numeric_dtype(drawn) or drawn.nunique() <= _MOST_UNBINNED_VALUES:
        codes, values = pd.factorize(drawn, sort=True)
        return codes, values.tolist()
    quantiles = np.quantile(drawn, np.arange(1, _BINS) / _BINS)
    for digits in (1, 2, 3):
        edges = sorted({float(f"{edge:.{digits}g}") for edge in quantiles})
        edges = [edge for edge in edges if drawn.min() < edge <= drawn.max()]
        if len(edges) >= _BINS - 2:
            break
    ends = zip([-math.inf, *edges], [*edges, math.inf], strict=True)
    return np.searchsorted(edges, drawn, side="right"), [Bin(*pair) for pair in ends]
