"""Cells and settings as `run.json` holds them. What is read back is checked as a scenario is.

A key that the record lacks gets the value that it had before it existed, so older runs open.
"""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import asdict
from functools import lru_cache
from typing import Any

from lastbyte.scenario.cell import REPLACED_BY_PAGE, Cell, Group
from lastbyte.scenario.chains import Chain, chain_from_record
from lastbyte.scenario.document import Node, ScenarioError
from lastbyte.scenario.grid import MAX_CELLS
from lastbyte.scenario.key import CONTROL, Key
from lastbyte.scenario.keys import (
    CHAINS,
    COLUMN_KEYS,
    CONFIG,
    FIELD_KEYS,
    KEY_OF_COLUMN,
    STAND_IN_KEYS,
)
from lastbyte.scenario.pages.page import Page, page_from_record
from lastbyte.scenario.population.visits import DRAWABLE, Population
from lastbyte.scenario.values import Quantity, read_word

_IN_COLUMNS = [
    CONFIG,
    *(key for key in FIELD_KEYS.values() if key.name not in ("group", "page", *CHAINS)),
]


def write_cells(cells: Sequence[Cell], population: Population | None) -> dict[str, Any]:
    chains = _numbered(chain for cell in cells for role in CHAINS if (chain := getattr(cell, role)))
    pages = _numbered(cell.page for cell in cells if cell.page)
    seed_groups = _numbered((cell.seed_inputs, cell.drawn) for cell in cells)
    drawn = {name for cell in cells for name in cell.drawn}
    return {
        "columns": [
            {"name": key.column, "key": key.name, "label": key.label, "unit": key.unit}
            for key in COLUMN_KEYS.values()
        ],
        "population": population and {"name": population.name, "visits": population.visits},
        "drawn": [name for name in KEY_OF_COLUMN if name in drawn],
        "chains": [asdict(chain) for chain in chains],
        "pages": [page.as_record() for page in pages],
        "cells": [
            cell.plain()
            | {role: chains.get(getattr(cell, role)) for role in CHAINS}
            | {"page": pages.get(cell.page), "needs_retry": cell.needs_retry}
            | {"group": dict(vars(cell.group)), "lines": cell.lines}
            | {"random": _uses_seed(cell, population)}
            | {"seed_group": seed_groups[cell.seed_inputs, cell.drawn]}
            for cell in cells
        ],
    }


def _uses_seed(cell: Cell, population: Population | None) -> bool:
    """The seed draws loss and jitter, and varies a page's pauses."""
    return bool(cell.is_random or cell.page or (population and population.makes_random(cell)))


def _numbered(items: Iterable[Any]) -> dict[Any, int]:
    return {item: number for number, item in enumerate(dict.fromkeys(items))}


def read_population(record: Mapping[str, Any], samples: int) -> Population | None:
    if not record.get("population"):
        return None
    visits = record["population"]["visits"]
    for column, values in visits.items():
        key = DRAWABLE[KEY_OF_COLUMN[column].name]
        if not isinstance(values, list) or len(values) < samples:
            raise ScenarioError(f"population: {column}", "needs a value for each sample")
        for value in _enough_to_check(key, set(values) - {None}):
            if (read := _read_value(key, value)) != value or isinstance(value, bool):
                raise ScenarioError(f"population: {column}", f"has {value!r} for {read!r}")
    return Population(one_line(record["population"]["name"], "population"), visits)


def _enough_to_check(key: Key, values: set[Any]) -> Collection[Any]:
    """Reading each of many numbers is slow, and those between two valid ones are valid."""
    types = (int,) if isinstance(key.kind, Quantity) and key.kind.whole else (int, float)
    if values and type(key.kind) is Quantity:
        others = [value for value in values if type(value) not in types or value != value]
        return others or [min(values), max(values)]
    return values


def read_cells(record: Mapping[str, Any], population: Population | None) -> tuple[Cell, ...]:
    if not 0 < len(record["cells"]) <= MAX_CELLS:
        raise ScenarioError("cells", f"expected from 1 to {MAX_CELLS:,} of them")
    chains = dict(enumerate(map(chain_from_record, record["chains"])))
    pages = dict(enumerate(map(page_from_record, record.get("pages", ()))))
    cells = []
    for number, cell in enumerate(record["cells"]):
        try:
            cells.append(_with_visits(_read_cell(number, cell, chains, pages), population))
        except ScenarioError as error:
            raise ScenarioError(f"cell {number}: {error.place}", error.problem) from None
    return tuple(cells)


def _read_cell(
    number: int, record: Mapping[str, Any], chains: Mapping[int, Chain], pages: Mapping[int, Page]
) -> Cell:
    drawn = tuple(
        key.column for key in FIELD_KEYS.values() if key.column in record.get("drawn", ())
    )
    page = None if record.get("page") is None else pages[record["page"]]
    blank = (*drawn, *REPLACED_BY_PAGE) if page else drawn
    values = read_values(record["columns"], (key for key in _IN_COLUMNS if key.column not in blank))
    cell = Cell.of_values(
        number=number,
        group=_read_group(*record["group"].items()),
        chain=chains[record["chain"]],
        client_chain=None if record["client_chain"] is None else chains[record["client_chain"]],
        derived=_read_derived(*record["derived"].items()),
        lines=_read_lines(*record["lines"].items()),
        drawn=drawn,
        page=page,
        **values | dict.fromkeys(drawn),
    )
    columns = cell.columns()
    for name, value in record["columns"].items():
        if name not in columns:
            raise ScenarioError(ascii(name), "is a key that this lastbyte lacks: upgrade lastbyte")
        if value != columns[name] and name != "stand_in":
            raise ScenarioError(name, f"is {value!r}, but the rest of the cell says otherwise")
    return cell


def _with_visits(cell: Cell, population: Population | None) -> Cell:
    for key in (KEY_OF_COLUMN[column] for column in cell.drawn):
        if not population or {key, key.follows}.isdisjoint(population.complete_keys):
            raise ScenarioError(key.name, "is drawn, but the population does not give it")
    return population.with_typical_values(cell) if population else cell


# Thousands of cells share a few of each of these three.


@lru_cache(maxsize=1000)
def _read_lines(*items: tuple[str, Any]) -> Mapping[str, str]:
    lines = dict(items)
    return {key: one_line(lines[key], "lines") for key in [*lines, "grid"]}


@lru_cache(maxsize=1000)
def _read_group(*items: tuple[str, Any]) -> Group:
    record = dict(items)
    values = {name: _read_value(key, record[name]) for name, key in STAND_IN_KEYS.items()}
    group = Group(one_line(record["name"], "group"), **values)
    read_word(Node(group.base, "group"))
    return group


@lru_cache(maxsize=1000)
def _read_derived(*items: tuple[str, str]) -> Mapping[str, str]:
    derived = dict(items)
    for column in derived:
        path = [column]
        while path[-1] in derived and len(path) <= len(derived):
            path.append(derived[path[-1]])
        if path[-1] in derived or {*path} - KEY_OF_COLUMN.keys():
            raise ScenarioError("derived", f"{column!r} must lead to a column that was given")
    return derived


def read_values(record: Mapping[str, Any], keys: Iterable[Key]) -> dict[str, Any]:
    """Each key's value, by its column."""
    values: dict[str, Any] = {}
    for key in keys:
        if key.column in record or key.required:
            values[key.column] = _read_value(key, record[key.column])
        elif key.follows:
            values[key.column] = values[key.follows.column]
        else:
            values[key.column] = key.read(Node(key.before)) if key.before else key.default_value
    return values


def _read_value(key: Key, value: Any) -> Any:
    if type(value) in (dict, list):
        raise ScenarioError(key.name, f"expected {key.kind.accepts}")
    return _read_once(key, value)


@lru_cache(maxsize=1000, typed=True)
def _read_once(key: Key, value: object) -> Any:
    return key.read(Node(key.written(value), key.name))


def one_line(text: object, name: str) -> str:
    if not (isinstance(text, str) and not CONTROL.search(text)):
        raise ScenarioError(name, f"expected one line of text, not {text!r}")
    return text
