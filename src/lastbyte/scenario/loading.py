"""From a file or a bundled name to a checked scenario."""

import stat
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from lastbyte.errors import UsageError
from lastbyte.scenario import keys
from lastbyte.scenario.assembly import assemble
from lastbyte.scenario.catalog import BUNDLED, Catalog
from lastbyte.scenario.cell import Cell
from lastbyte.scenario.document import Node, parse, read_text, suggest
from lastbyte.scenario.grid import combinations
from lastbyte.scenario.model import LagBudget, Scenario, check_size
from lastbyte.scenario.overrides import read_overrides, replaced_keys, set_cell_keys, set_top_keys
from lastbyte.scenario.population.reading import read_population
from lastbyte.scenario.record import one_line
from lastbyte.scenario.view import VIEW_KEYS, cells_of_figure, read_view
from lastbyte.selection import PlainCell

TOP_KEYS = (*keys.RUN_KEYS, "lag_budget", "population", "catalog", "configs", "grid", *VIEW_KEYS)


def bundled() -> dict[str, Path]:
    return {path.stem: path for path in sorted(BUNDLED.glob("*.yaml"))}


def find(name_or_path: str) -> Path:
    path = Path(name_or_path)
    try:
        if not stat.S_ISDIR(path.stat().st_mode):
            return path
    except FileNotFoundError:
        pass
    except OSError:
        return path  # reading the file will report the error
    if name_or_path in bundled():
        return bundled()[name_or_path]
    raise UsageError(
        f"{name_or_path} is neither a file nor a bundled scenario" + suggest(path.stem, bundled())
    )


def load(
    name_or_path: str,
    *,
    overrides: Sequence[str] = (),
    samples: int | None = None,
    precision: str | None = None,
    only: str | None = None,
) -> Scenario:
    changes = read_overrides(overrides, TOP_KEYS)
    for key, value in {"samples": samples, "precision": precision}.items():
        if value is not None:
            changes[key] = Node(str(value), f"--{key}")
    scenario, top = _read(find(name_or_path), changes)
    scenario.check_rules()
    if only is not None:
        scenario = _narrowed(scenario, only)
    if scenario.precision_pct and len(scenario.comparison_groups()) == len(scenario.cells):
        if "precision" in changes or not (overrides or only):
            top["precision"].fail("no cell has a baseline; add a second config, or a `baseline`")
        return replace(scenario, precision_pct=None)  # --set or --only left nothing to compare.
    return scenario


def _read(path: Path, changes: dict[str, Node]) -> tuple[Scenario, dict[str, Node]]:
    one_line(str(path.absolute()), "the scenario's path")
    source = read_text(path)
    root = set_top_keys(_parse(source, path), changes)
    top, catalog = _top(root), _catalog(root, path)
    settings, replaced = _settings(top), replaced_keys(changes, catalog)
    population = read_population(top.get("population", Node("none")), catalog, settings, replaced)
    if population and "population" in changes:
        replaced |= {key.name for key in population.complete_keys}
    top = _top(set_cell_keys(root, changes, replaced))
    cells = assemble(combinations(top.get("configs"), top["grid"], catalog), population)
    check_size(cells, settings["samples"], top.get("samples", top["grid"]))
    view = read_view(root, [cell.plain() for cell in cells], catalog, replaced)
    if "configs" in top and not view["baseline"]:
        view["baseline"] = {"config": _first_config(top["configs"], cells)}
    scenario = Scenario(
        name=path.stem,
        cells=tuple(cells),
        population=population,
        view=view,
        source=source,
        directory=str(path.parent.absolute()),
        **settings,
    )
    return scenario, top


def load_view(name_or_path: str, cells: Sequence[PlainCell]) -> dict[str, Any]:
    """The baseline, mix or figures that a file gives, read for the cells of an earlier run."""
    path = find(name_or_path)
    root = _parse(read_text(path), path)
    stated = _top(root).keys() & VIEW_KEYS
    if not stated:
        root.fail(f"states none of {', '.join(VIEW_KEYS)}")
    resolved = read_view(root, cells, _catalog(root, path))
    return {key: value for key, value in resolved.items() if key in stated}


def _parse(source: str, path: Path) -> Node:
    root = parse(source, path.name if path.parent == BUNDLED else str(path))
    for key, node in root.mapping("a mapping with configs and a grid").items():
        if key in keys.COLUMN_KEYS:
            node.fail("belongs under `grid`, or in one of the `configs`")
    return root


def _top(root: Node) -> dict[str, Node]:
    """A key that begins with `x-` only holds YAML anchors, and is ignored."""
    fields = root.mapping("a mapping")
    meant = {key: node for key, node in fields.items() if not key.startswith("x-")}
    return replace(root, value=meant).mapping("a mapping", TOP_KEYS)


def _catalog(root: Node, path: Path) -> Catalog:
    catalog = Catalog(path.parent)
    if own := _top(root).get("catalog"):
        catalog.extend(own)
    return catalog


def _settings(top: dict[str, Node]) -> dict[str, Any]:
    def by_column(node: Node, table: dict[str, keys.Key]) -> dict[str, Any]:
        values = keys.with_defaults(node, table, f"a mapping of {' and '.join(table)}")
        return {table[name].column: value for name, value in values.items()}

    run = Node({key: node for key, node in top.items() if key in keys.RUN_KEYS})
    budget = by_column(top.get("lag_budget", Node({})), keys.LAG_BUDGET_KEYS)
    return by_column(run, keys.RUN_KEYS) | {"lag_budget": LagBudget(**budget)}


def _first_config(configs: Node, cells: Sequence[Cell]) -> str:
    used = {cell.config for cell in cells}
    return next(name for name in configs.mapping("configs") if name in used)


def _narrowed(scenario: Scenario, figure: str) -> Scenario:
    needed = cells_of_figure(scenario.view, figure, [cell.plain() for cell in scenario.cells])
    kept = (cell for cell in scenario.cells if cell.number in needed)
    return replace(
        scenario,
        cells=tuple(replace(cell, number=number) for number, cell in enumerate(kept)),
        view=scenario.view | {"mix": {}, "figures": {figure: scenario.view["figures"][figure]}},
    )
