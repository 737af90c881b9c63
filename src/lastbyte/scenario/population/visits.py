"""The visits that were drawn for a run, and how each fills in a cell's drawn keys."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from statistics import median_low
from typing import Any

from lastbyte.scenario.cell import Cell
from lastbyte.scenario.keys import CELL_KEYS, KEY_OF_COLUMN, LINK_KEYS, Key

DRAWABLE = LINK_KEYS | {name: CELL_KEYS[name] for name in ("network", "size")}
MOST_VISITS = 100_000
_VISITS_FOR_TYPICAL = 101


@dataclass(frozen=True)
class Population:
    name: str
    visits: Mapping[str, Sequence[Any]] = field(repr=False)
    """Each column's values by sample number. None where the drawn network does not set the key."""
    keys: Mapping[str, str] = field(default_factory=dict, compare=False)
    """The file and line of each key that is drawn itself, and not through a network."""
    note: str = field(default="", compare=False)
    """How a log was read. It is printed, and never recorded."""

    def __len__(self) -> int:
        return len(next(iter(self.visits.values())))

    @cached_property
    def complete_keys(self) -> list[Key]:
        """The keys that have a value in every visit, or a default to fall back on."""
        keys = (KEY_OF_COLUMN[column] for column in self.visits)
        return [key for key in keys if not (key.required and None in self.visits[key.column])]

    def value(self, cell: Cell, column: str, sample: int) -> Any:
        if column not in cell.drawn:
            return getattr(cell, column)
        if column in self.visits and (drawn := self.visits[column][sample]) is not None:
            return drawn
        key = KEY_OF_COLUMN[column]
        return self.value(cell, key.follows.column, sample) if key.follows else key.default_value

    def visit(self, cell: Cell, sample: int) -> Cell:
        values = {column: self.value(cell, column, sample) for column in cell.drawn}
        return replace(cell, drawn=(), **values)

    def with_typical_values(self, cell: Cell) -> Cell:
        samples = range(min(len(self), _VISITS_FOR_TYPICAL))
        values = {
            column: _median([self.value(cell, column, sample) for sample in samples])
            for column in cell.drawn
        }
        return replace(cell, **values)

    def makes_random(self, cell: Cell) -> bool:
        columns = (column for column in cell.drawn if KEY_OF_COLUMN[column].makes_random)
        return any(any(self.visits.get(column, ())) for column in columns)

    @cached_property
    def extremes(self) -> list[int]:
        """Sample numbers that cover each key's minimum and maximum, and each name drawn."""
        return sorted({n for values in self.visits.values() for n in _extremes(values)})


def _median(values: Sequence[Any]) -> Any:
    """A key such as loss_burst may have no value in some visits."""
    return median_low([value for value in values if value is not None] or [None])


def _extremes(values: Sequence[Any]) -> Iterator[int]:
    distinct = set(values) - {None}
    if distinct and not isinstance(min(distinct), str):
        distinct = {min(distinct), max(distinct)}
    return map(values.index, distinct)
