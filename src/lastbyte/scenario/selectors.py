"""Reads baseline, mix and figures against the cells that they choose from."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import Any

from pydantic import ValidationError

from lastbyte.scenario import view
from lastbyte.scenario.catalog import Catalog
from lastbyte.scenario.document import Node, suggest
from lastbyte.scenario.keys import CELL_KEYS, CHAINS, COLUMN_KEYS
from lastbyte.scenario.values import STAND_IN_MARK, fold
from lastbyte.selection import PlainCell

VIEW_KEYS = tuple(view.View.model_fields)
_NAMED = ("group", "first_share", "network", *CHAINS)
_FIELDS = {
    name for model in (view.Figure, view.Claim, view.Reference) for name in model.model_fields
}


def read_view(
    root: Node, cells: Sequence[PlainCell], catalog: Catalog, replaced: Collection[str] = ()
) -> dict[str, Any]:
    """The resolved view. `replaced` are the keys to which --set gave new values."""
    fields = {key: node for key, node in root.mapping("a mapping").items() if key in VIEW_KEYS}
    document = _Speller(cells, catalog).walk(replace(root, value=fields))
    columns = {
        key.column
        for key in COLUMN_KEYS.values()
        if {key.name, key.name.split(".")[0]} & {*replaced}
    }
    resolved = _validate(document).resolved(cells, columns)
    for path, message in view.mistakes(resolved, cells):
        if replaced and path[0] == "figures":
            resolved["figures"].pop(path[1], None)  # --set has taken its cells away
        else:
            _node_at(document, path).fail(message + _config_hint(path, resolved, cells))
    return resolved


def _validate(document: Node) -> view.View:
    try:
        return view.View.model_validate(document.plain())
    except ValidationError as error:
        # A misspelled key also leaves the right one missing, which says less.
        first = min(error.errors(), key=lambda each: each["type"] != "extra_forbidden")
    node, last = _node_at(document, first["loc"]), str(first["loc"][-1])
    if first["type"] == "extra_forbidden":
        node.fail(f"unknown key{suggest(last, sorted(_FIELDS - {last}))}")
    node.fail(
        f"needs {last}"
        if first["type"] == "missing"
        else first["msg"].removeprefix("Value error, ")
    )


def _config_hint(path: Sequence[str], resolved: dict[str, Any], cells: Sequence[PlainCell]) -> str:
    configs = dict.fromkeys(cell["columns"]["config"] for cell in cells)
    wanted = resolved["baseline"].get("config") if path == ("baseline",) else None
    return suggest(wanted, configs) if isinstance(wanted, str) and wanted not in configs else ""


def _node_at(node: Node, path: Sequence[str | int]) -> Node:
    """The node at the end of the path, or as far along it as the document goes."""
    for step in path:
        if isinstance(node.value, dict) and step in node.value:
            node = node.value[str(step)]
        elif isinstance(node.value, list) and isinstance(step, int) and step < len(node.value):
            node = node.value[step]
    return node


@dataclass
class _Speller:
    """Rewrites each group, chain and network in a selector as the cells' columns spell it."""

    cells: Sequence[PlainCell]
    catalog: Catalog

    def walk(self, node: Node) -> Node:
        if isinstance(node.value, list):
            return replace(node, value=[self.walk(item) for item in node.value])
        if isinstance(node.value, dict):
            fields = {key: self.field(node.key, item) for key, item in node.value.items()}
            return replace(node, value=fields)
        return node

    def field(self, parent: str, node: Node) -> Node:
        if node.key not in _NAMED or parent == "figures":
            return self.walk(node)
        if isinstance(node.value, list):
            return replace(node, value=[self.value(item) for item in node.value])
        if isinstance(node.value, dict) and parent == "mix":
            weights = {self.spell(node.key, name): item for name, item in node.value.items()}
            if len(weights) < len(node.value):
                node.fail("names one value twice")
            return replace(node, value=weights)
        return self.value(node)

    def value(self, node: Node) -> Node:
        if isinstance(node.value, dict):
            found = self.catalog.read(CELL_KEYS[node.key], node)
            return replace(node, value=found.name({}) if node.key in CHAINS else found.name)
        return replace(node, value=self.spell(node.key, node.text("a name")))

    def spell(self, column: str, name: str) -> str:
        if column == "first_share" and (group := self.catalog.groups.find(name)):
            name = group.base
        names = {cell["columns"].get(column) for cell in self.cells} - {None}
        spellings = {fold(each.removesuffix(STAND_IN_MARK)): each for each in sorted(names)}
        return name if name in names else spellings.get(fold(name), name)
