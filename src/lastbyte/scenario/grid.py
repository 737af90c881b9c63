"""Crosses a scenario's configs with its grid."""

import itertools
import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

from lastbyte.scenario.catalog import Catalog
from lastbyte.scenario.document import Node, suggest
from lastbyte.scenario.keys import CELL_KEYS, COLUMN_KEYS, Key
from lastbyte.scenario.values import SIZE, Quantity, read_name

MAX_CELLS = 20_000
DEFAULT_CONFIG = "default"
_RANGE_KEYS = ("from", "to", "step")


@dataclass(frozen=True)
class Setting:
    value: Any
    line: str
    in_config: bool = False


@dataclass(frozen=True)
class Combination:
    """The keys that were given for one cell."""

    config: str
    settings: Mapping[str, Setting]
    line: str


Configs = dict[str, dict[str, Setting]]


def combinations(configs: Node | None, grid: Node, catalog: Catalog) -> Iterator[Combination]:
    bundles = _read_configs(configs, catalog) if configs else {DEFAULT_CONFIG: {}}
    blocks, total = [], 0
    for node in grid.items():
        blocks.append(block := _Block.read(node, bundles, catalog))
        total += len(block)
        if total > MAX_CELLS:
            node.fail(f"the grid has more than {MAX_CELLS:,} cells; split it into several runs")
    return itertools.chain.from_iterable(blocks)


def _read_configs(node: Node, catalog: Catalog) -> Configs:
    configs = {}
    for name, config in node.mapping("a mapping of names to keys").items():
        fields = config.mapping("keys, such as {group: x25519, chain: rsa2048}", CELL_KEYS)
        configs[read_name(replace(config, value=name))] = {
            key: _config_setting(CELL_KEYS[key], item, catalog) for key, item in fields.items()
        }
    return configs or node.fail("is empty; name a config, or leave `configs` out")


def _config_setting(key: Key, node: Node, catalog: Catalog) -> Setting:
    if isinstance(node.value, list) and key.name not in ("server", "client", "providers"):
        node.fail("a config has one value for each key; a list belongs in the grid")
    return Setting(catalog.read(key, node), node.line, in_config=True)


@dataclass(frozen=True)
class _Block:
    """One mapping of the grid."""

    axes: dict[str, list[Setting]]
    configs: Configs
    line: str

    @classmethod
    def read(cls, node: Node, configs: Configs, catalog: Catalog) -> "_Block":
        fields = dict(node.mapping("a mapping of keys to values, or a list of them", COLUMN_KEYS))
        if "config" in fields:
            names = [_config_name(item, configs) for item in fields.pop("config").items()]
            configs = {name: configs[name] for name in names}
        for name, config in configs.items():
            for key in config.keys() & fields.keys():
                fields[key].fail(
                    f"is also in config {name} ({config[key].line}); keep it in one place"
                )
        axes = {key: _axis(CELL_KEYS[key], item, catalog) for key, item in fields.items()}
        return cls(axes, configs, node.line)

    def __len__(self) -> int:
        return min(math.prod(map(len, self.axes.values())) * len(self.configs), MAX_CELLS + 1)

    def __iter__(self) -> Iterator[Combination]:
        for point in itertools.product(*self.axes.values()):
            settings = dict(zip(self.axes, point, strict=True))
            for name, config in self.configs.items():
                yield Combination(name, config | settings, self.line)


def _config_name(node: Node, configs: Configs) -> str:
    name = read_name(node)
    return name if name in configs else node.fail(f"no config {name}{suggest(name, configs)}")


def _axis(key: Key, node: Node, catalog: Catalog) -> list[Setting]:
    axis: list[Setting] = []
    for item in node.items():
        _refuse_decimal_comma(key, item)
        if isinstance(item.value, dict) and isinstance(key.kind, Quantity):
            axis += [Setting(value, item.line) for value in _range(key.kind, item)]
        else:
            axis.append(Setting(catalog.read(key, item), item.line))
        if len(axis) > MAX_CELLS:
            node.fail(f"has more than {MAX_CELLS:,} values")
    return axis


def _refuse_decimal_comma(key: Key, node: Node) -> None:
    """Refuses an ambiguous comma: `[0,5%]` may mean 0.5%. Counts, and `[0,50KiB]`, are clear."""
    text = node.decimal_comma
    if not text or not isinstance(key.kind, Quantity) or not key.unit:
        return
    if not (key.unit == SIZE.unit and text.startswith("0,")):
        node.fail(
            f"{text} could be one number or two; write one with a decimal point and no thousands"
            f" separator, or two as {text.replace(',', ', ')}"
        )


def _range(kind: Quantity, node: Node) -> list[int | float]:
    fields = node.mapping("a range", _RANGE_KEYS)
    if len(fields) < len(_RANGE_KEYS):
        node.fail("a range needs all of from, to and step")
    first, last, step = (kind.amount(fields[name]) for name in _RANGE_KEYS)
    kind.read(fields["from"])
    kind.read(fields["to"])
    if step <= 0 or last < first:
        node.fail("a range runs upwards, by a step above 0")
    if kind.whole and step != int(step):
        fields["step"].fail("is not a whole number")
    count = int((last - first) / step) + 1
    if count > MAX_CELLS:
        node.fail(f"the range has {count:,} values; the limit is {MAX_CELLS:,} cells")
    return [kind.plain(first + index * step) for index in range(count)]
