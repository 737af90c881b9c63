"""Applies `--set KEY=VALUE` to a scenario's document, before anything is read from it."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from lastbyte.scenario.catalog import Catalog
from lastbyte.scenario.document import Node, ScenarioError, parse, suggest
from lastbyte.scenario.keys import CELL_KEYS, COLUMN_KEYS
from lastbyte.scenario.population.reading import spelled_out

_LITERAL = ("server", "client", "title", "description", "file")
"""Free text, in which YAML's punctuation means nothing."""


def read_overrides(texts: Sequence[str], top_keys: Collection[str]) -> dict[str, Node]:
    overrides = {}
    for text in texts:
        key, equals, value = (part.strip() for part in text.partition("="))
        if not (key and equals and value):
            raise ScenarioError(f"--set {text}", "expected KEY=VALUE, such as rtt=35ms")
        key = key.removeprefix("grid.")
        if key not in COLUMN_KEYS and key.partition(".")[0] not in top_keys:
            choices = [*top_keys, *COLUMN_KEYS]
            raise ScenarioError(f"--set: {key}", f"unknown key{suggest(key, choices)}")
        if key in overrides:
            raise ScenarioError(f"--set: {key}", f"is set twice; give a list: {key}=[a, b]")
        overrides[key] = _read_value(key, value)
    return overrides


def _read_value(key: str, text: str) -> Node:
    if key.rpartition(".")[2] in _LITERAL:
        return Node(text, "--set", key)
    if key in COLUMN_KEYS and not text.startswith("["):
        text = f"[{text}]"
    return parse(text, "--set", key=key, numbered=False)


def set_top_keys(root: Node, overrides: dict[str, Node]) -> Node:
    for key, value in overrides.items():
        if key not in COLUMN_KEYS:
            # A config's own keys may hold a dot: configs.pq.chain.size
            path = key.split(".", 2 if key.startswith("configs.") else -1)
            if path[1:] and path[0] == "population" and (old := root.mapping("keys").get(path[0])):
                root = _with_value(root, path[:1], spelled_out(old), may_create=True)
            root = _with_value(root, path, value, may_create=path[0] != "configs")
    return root


def _with_value(node: Node, path: list[str], value: Node, *, may_create: bool) -> Node:
    if not path:
        return value
    fields = node.mapping("a mapping, for --set to reach into")
    if path[1:] and path[0] not in fields and not may_create:
        value.fail(f"there is no {path[0]}{suggest(path[0], fields)}")
    inner = fields.get(path[0], Node({}, value.line, path[0]))
    return replace(
        node, value=fields | {path[0]: _with_value(inner, path[1:], value, may_create=may_create)}
    )


def replaced_keys(overrides: dict[str, Node], catalog: Catalog) -> set[str]:
    """The cell keys that --set replaces.

    `network` replaces the keys that it gives, and `page`
    and `size` replace each other."""
    replaced = overrides.keys() & COLUMN_KEYS.keys()
    if "page" in replaced or "size" in replaced:
        replaced |= {"page", "size", *(["requests"] if "page" in replaced else [])}
    for item in overrides["network"].items() if "network" in overrides else []:
        if network := catalog.read(CELL_KEYS["network"], item):
            replaced |= {key for key, _ in network.values}
    return replaced


def set_cell_keys(root: Node, overrides: dict[str, Node], replaced: set[str]) -> Node:
    """Removes the replaced keys from configs and grid, and puts the new values in the grid."""
    added = {key: value for key, value in overrides.items() if key in COLUMN_KEYS}

    def edited(node: Node, extra: dict[str, Node]) -> Node:
        if not isinstance(node.value, dict):
            return node
        kept = {key: item for key, item in node.value.items() if key not in replaced}
        return replace(node, value=kept | extra)

    fields = dict(root.mapping("a mapping"))
    grid = fields.get("grid", Node({}, root.line, "grid"))
    fields["grid"] = replace(grid, value=[edited(block, added) for block in grid.items()])
    if (configs := fields.get("configs")) and isinstance(configs.value, dict):
        bundles = {name: edited(config, {}) for name, config in configs.value.items()}
        fields["configs"] = replace(configs, value=bundles)
    return replace(root, value=fields)
