"""Choosing cells by their columns: selectors, and the baseline of each cell.

This works on the plain data of `run.json`, so that planning a run and analysing it agree.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from functools import cache, lru_cache
from operator import itemgetter
from typing import Any

Columns = Mapping[str, Any]
Selector = Mapping[str, Any]
"""For each column, the value that it must have, or a list of the values that it may have."""
PlainCell = Mapping[str, Any]
"""What `Cell.plain()` gives: `columns`, `derived` and `drawn`."""

LABELS = frozenset({"cell", "stand_in"})
"""Columns that are not keys, and so are ignored when cells are matched."""


def matches(columns: Columns, selector: Selector) -> bool:
    return all(
        columns.get(name) in (wanted if isinstance(wanted, list) else [wanted])
        for name, wanted in selector.items()
    )


def sources(derived: Mapping[str, str], column: str) -> list[str]:
    """The columns that `column` follows from, nearest first: a network, then its config."""
    source = derived.get(column)
    return [source, *sources(derived, source)] if source else []


def followers(derived: Mapping[str, str], names: Collection[str]) -> list[str]:
    return [column for column in derived if any(s in names for s in sources(derived, column))]


def tied_to(cell: PlainCell, names: Collection[str]) -> frozenset[str]:
    """The named columns, and those that change with them, such as the other keys of a config."""
    return _tied_to(tuple(cell["derived"].items()), tuple(names))


@lru_cache(maxsize=1000)
def _tied_to(pairs: tuple[tuple[str, str], ...], names: tuple[str, ...]) -> frozenset[str]:
    derived = dict(pairs)
    bundles = [source for name in names for source in sources(derived, name)]
    return LABELS.union(names, followers(derived, names), bundles)


def conditions(columns: Columns, aside: Collection[str]) -> frozenset[tuple[str, Any]]:
    return frozenset(item for item in columns.items() if item[0] not in aside)


def baselines(cells: Sequence[PlainCell], selector: Selector) -> dict[int, int]:
    """The number of each cell's baseline. A baseline is its own; a cell without one is absent."""
    candidates = defaultdict(list)
    for cell in cells:
        if selector and matches(cell["columns"], selector):
            candidates[tied_to(cell, selector)].append(cell)

    @cache
    def values_but(aside: frozenset[str]) -> Callable[[Columns], object]:
        names = [name for name in cells[0]["columns"] if name not in aside]
        return itemgetter(*names) if names else len

    @cache
    def index(tied: frozenset[str], aside: frozenset[str]) -> Mapping[object, list[PlainCell]]:
        by_conditions: dict[object, list[PlainCell]] = defaultdict(list)
        for candidate in candidates[tied]:
            by_conditions[values_but(aside)(candidate["columns"])].append(candidate)
        return by_conditions

    def alike(cell: PlainCell) -> Iterable[PlainCell]:
        own = tied_to(cell, selector)
        for tied in candidates:
            aside = own if own is tied else own | tied
            yield from index(tied, aside).get(values_but(aside)(cell["columns"]), [])

    nearest = {cell["columns"]["cell"]: _nearest(cell, [*alike(cell)]) for cell in cells}
    return {number: baseline for number, baseline in nearest.items() if baseline is not None}


def _nearest(cell: PlainCell, others: Sequence[PlainCell]) -> int | None:
    """The cell that differs in the fewest columns, or None if several do equally."""
    if len(others) == 1:
        return int(others[0]["columns"]["cell"])
    by_distance = defaultdict(list)
    for other in others:
        distance = len(cell["columns"].items() - other["columns"].items())
        by_distance[distance].append(other["columns"]["cell"])
    nearest = by_distance[min(by_distance, default=0)]
    return int(nearest[0]) if len(nearest) == 1 else None
