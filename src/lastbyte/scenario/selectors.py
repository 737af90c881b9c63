"""Reads the selectors and mixes of a view, with each value as the cells' columns spell it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from lastbyte.scenario.catalog import Catalog
from lastbyte.scenario.document import Node, suggest
from lastbyte.scenario.keys import CHAINS, COLUMN_KEYS, Key, as_column
from lastbyte.scenario.names import synonyms
from lastbyte.scenario.values import STAND_IN_MARK, fold
from lastbyte.selection import PlainCell

_NAMED = ("group", "first_share", "network", *CHAINS)


def read_number(node: Node, above: float = -math.inf, below: float = math.inf) -> float:
    text = node.text("a number")
    try:
        number = float(text)
    except ValueError:
        node.fail(f"{text} is not a plain number")
    if not above < number < below:
        node.fail(f"{text} is out of range; expected a number between {above:g} and {below:g}")
    return number


def read_weights(node: Node) -> list[tuple[Node, float]]:
    """Each value with its weight. A plain list weighs its values equally."""
    if isinstance(node.value, list):
        return [(item, 1) for item in node.items()]
    return [
        (
            replace(node, value=value, line=weight.line),
            read_number(without_percent(weight), 0, 1e18),
        )
        for value, weight in node.mapping("values with their weights, or a list").items()
    ] or node.fail("is empty; give values with their weights, or a list")


def without_percent(node: Node) -> Node:
    return replace(node, value=node.text("a number").removesuffix("%"))


def read_key(node: Node) -> Key:
    name = node.text("a key")
    return COLUMN_KEYS.get(name) or node.fail(f"{name} is not a key{suggest(name, COLUMN_KEYS)}")


@dataclass(frozen=True)
class Selectors:
    cells: Sequence[PlainCell]
    catalog: Catalog

    def selector(self, node: Node) -> dict[str, Any]:
        return {
            key.column: (
                [self._value(key, item) for item in wanted.items()]
                if isinstance(wanted.value, list)
                else self._value(key, wanted)
            )
            for key, wanted in self._by_key(node)
        }

    def mix(self, node: Node) -> dict[str, Any]:
        """Values and weights as pairs, since JSON's keys can only be text."""
        return {key.column: self._weighted(key, weights) for key, weights in self._by_key(node)}

    def _by_key(self, node: Node) -> list[tuple[Key, Node]]:
        fields = node.mapping("a mapping of keys to values")
        return [(read_key(replace(item, value=name)), item) for name, item in fields.items()]

    def _weighted(self, key: Key, node: Node) -> list[list[Any]]:
        pairs = [[self._value(key, item), weight] for item, weight in read_weights(node)]
        if len({value for value, _ in pairs}) < len(pairs):
            node.fail("names one value twice")
        return pairs

    def _value(self, key: Key, node: Node) -> Any:
        if key.name in _NAMED and isinstance(node.value, dict):
            found = self.catalog.read(key, node)
            return found.name({}) if key.name in CHAINS else as_column(key.name, found)
        if key.name in _NAMED:
            node = replace(node, value=self._spelled(key.name, node.text("a name")))
        return as_column(key.name, key.read(node))

    def _spelled(self, column: str, name: str) -> str:
        names = {cell["columns"].get(column) for cell in self.cells} - {None}
        if name in names:
            return name
        if group := column in ("group", "first_share") and self.catalog.groups.find(name):
            name = group.base if column == "first_share" else group.name
        spellings = {fold(each.removesuffix(STAND_IN_MARK)): each for each in sorted(names)}
        known = (spellings.get(fold(each)) for each in (name, *synonyms(name)))
        return str(next(filter(None, known), name))
