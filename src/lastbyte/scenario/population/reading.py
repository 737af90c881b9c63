"""Reads the `population` key, and draws a visit for each sample number."""

import re
from bisect import bisect
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from functools import cache
from itertools import accumulate, pairwise
from pathlib import Path
from random import Random
from typing import Any

from lastbyte.scenario.catalog import BUNDLED, Catalog
from lastbyte.scenario.document import Node, parse, read_text, suggest
from lastbyte.scenario.keys import COLUMN_KEYS, LINK_KEYS, Key
from lastbyte.scenario.population.visits import DRAWABLE, MOST_VISITS, Population
from lastbyte.scenario.record import one_line
from lastbyte.scenario.selectors import read_weights
from lastbyte.scenario.values import Quantity, fold, is_none

_PERCENTILE = re.compile(r"p(\d+(?:\.\d+)?)")
_NAMED_PERCENTILES = {"min": "p0", "median": "p50", "max": "p100"}
Distribution = Callable[[float], Any]
"""Turns a uniform draw between 0 and 1 into a value."""


@cache
def bundled_populations() -> dict[str, Node]:
    path = BUNDLED / "catalog" / "populations.yaml"
    return parse(read_text(path), path.name).mapping("populations")


def spelled_out(node: Node) -> Node:
    """Expands a catalog name or a file name into the full `population` mapping."""
    if isinstance(node.value, dict) or is_none(node):
        return node
    text = node.text("a log's path, a name from the catalog, or a mapping")
    return bundled_populations().get(fold(text)) or replace(node, value={"file": node})


def read_population(
    node: Node, catalog: Catalog, settings: Mapping[str, Any], fixed: Collection[str]
) -> Population | None:
    """`fixed` are the keys that --set has given a value, and so are no longer drawn."""
    if is_none(node):
        return None
    if settings["samples"] > MOST_VISITS:
        node.fail(f"a population is drawn for at most {MOST_VISITS:,} samples; lower `samples`")

    def uniform(stream: str) -> list[float]:
        """One random stream per key, so a visit depends only on the seed and sample number."""
        random = Random(f"{settings['seed']} {stream}")
        return [random.random() for _ in range(settings["samples"])]

    fields = _fields(spelled_out(node))
    stated = {name: item for name, item in fields.items() if name in DRAWABLE.keys() - {*fixed}}
    drawn = {
        name: list(map(_distribution(DRAWABLE[name], item, catalog), uniform(name)))
        for name, item in stated.items()
    }
    name, note = fold(node.value) if isinstance(node.value, str) else "given in the scenario", ""
    if file := fields.get("file"):
        from lastbyte.scenario.population.log import read_log  # It needs NumPy, which loads slowly.

        path = _log_path(file, catalog)
        log = read_log(path, _columns(fields), catalog, skipped=fixed)
        logged = log.draw(uniform("file"))
        for key in logged.keys() & stated.keys():
            stated[key].fail(f"is also a column of {path.name}; add `columns: {{{key}: none}}`")
        drawn |= logged
        name, note = one_line(path.name, file.place), log.note
    lines = {key: stated.get(key, node).line for key in drawn}
    return Population(name, _by_column(drawn), lines, note) if drawn else None


def _fields(node: Node) -> dict[str, Node]:
    for name, item in node.mapping("a mapping").items():
        if name in COLUMN_KEYS.keys() - DRAWABLE.keys():
            item.fail("cannot be drawn: a population draws size, network and the keys of the link")
    fields = node.mapping("a mapping", ["file", "columns", "about", *DRAWABLE])
    if "columns" in fields and "file" not in fields:
        fields["columns"].fail("names the columns of a log, so it needs `file`")
    if not fields.keys() - {"about"}:
        node.fail("draws nothing; give a `file`, or keys with their weights or percentiles")
    return fields


def _columns(fields: Mapping[str, Node]) -> dict[str, Node]:
    return fields.get("columns", Node({})).mapping("a mapping such as {rtt_us: tcpinfo_rtt}")


def _log_path(node: Node, catalog: Catalog) -> Path:
    text = node.text("a log's path")
    path = catalog.path(node, text)
    try:
        path.stat()
    except OSError as error:
        names = "" if {".", "/"} & {*text} else suggest(text, bundled_populations())
        node.fail(f"cannot read {path}: {error.strerror}{names}")
    return path


def _by_column(drawn: Mapping[str, Sequence[Any]]) -> dict[str, Sequence[Any]]:
    """A drawn network gives its link keys too, unless they are drawn themselves."""
    visits = dict(drawn)
    if networks := drawn.get("network"):
        presets = [dict(network.values) for network in networks]
        given = {name for preset in presets for name in preset}
        visits = {name: [each.get(name) for each in presets] for name in LINK_KEYS if name in given}
        visits |= {**drawn, "network": [network.name for network in networks]}
    return {key.column: visits[name] for name, key in DRAWABLE.items() if name in visits}


def _distribution(key: Key, node: Node, catalog: Catalog) -> Distribution:
    if isinstance(node.value, str):
        node = replace(node, value=[node])
    if type(key.kind) is Quantity and isinstance(node.value, dict):
        names = (_NAMED_PERCENTILES.get(name.lower(), name.lower()) for name in node.value)
        matches = list(map(_PERCENTILE.fullmatch, names))
        if any(matches):
            return _by_percentiles(key.kind, node, [match and match[1] for match in matches])
    pairs = [(catalog.read(key, item), weight) for item, weight in read_weights(node)]
    if None in dict(pairs) or len(dict(pairs)) < len(pairs):
        node.fail("give each value once, and do not give `none`")
    totals = list(accumulate(weight for _, weight in pairs))
    return lambda draw: pairs[bisect(totals, draw * totals[-1], hi=len(pairs) - 1)][0]


def _by_percentiles(kind: Quantity, node: Node, ranks: Sequence[str | None]) -> Distribution:
    points = []
    for rank, item in zip(ranks, node.mapping("percentiles").values(), strict=True):
        if rank is None or float(rank) > 100:
            item.fail("is not a percentile; write from p0 to p100, as in p50 or p99.9")
        points.append((float(rank) / 100, kind.read(item)))
    points.sort()
    if any(a[0] == b[0] or a[1] > b[1] for a, b in pairwise(points)):
        node.fail("give each percentile once, with a value no less than that of the one before")
    return lambda draw: round(_interpolated(points, draw), None if kind.whole else 4)


def _interpolated(points: Sequence[tuple[float, float]], rank: float) -> float:
    """Interpolates on a log scale, since sizes and delays span orders of magnitude."""
    index = bisect(points, rank, key=lambda point: point[0])
    if index in (0, len(points)):
        return points[max(index - 1, 0)][1]
    (low_rank, low), (high_rank, high) = points[index - 1 : index + 1]
    share = (rank - low_rank) / (high_rank - low_rank)
    return float(low * (high / low) ** share) if low else high * share
