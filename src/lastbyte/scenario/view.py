"""The view: the part of a scenario that only analysis reads (baseline, mix and figures)."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from lastbyte.errors import UsageError
from lastbyte.scenario.catalog import Catalog
from lastbyte.scenario.document import Node, suggest
from lastbyte.scenario.figures import read_figures
from lastbyte.scenario.keys import COLUMN_KEYS
from lastbyte.scenario.selectors import Selectors
from lastbyte.selection import PlainCell, baselines, matches

VIEW_KEYS = ("baseline", "mix", "figures")
View = dict[str, Any]


def parse_view(root: Node, selectors: Selectors) -> View:
    fields = dict.fromkeys(VIEW_KEYS, Node({})) | root.mapping("a mapping")
    baseline = fields["baseline"]
    if not isinstance(baseline.value, dict):
        baseline = replace(baseline, value={"config": baseline})
    return {
        "baseline": selectors.selector(baseline),
        "mix": selectors.mix(fields["mix"]),
        "figures": read_figures(fields["figures"], selectors),
    }


def read_view(
    root: Node, cells: Sequence[PlainCell], catalog: Catalog, replaced: Collection[str] = ()
) -> View:
    """Reads the view, and checks that its cells exist. `replaced` are keys that --set changed."""
    view = parse_view(root, Selectors(cells, catalog))
    if replaced:
        view = _after_set(view, cells, replaced)
    fields = root.mapping("a mapping")
    if problem := _drawn_key(view["baseline"], cells):
        fields["baseline"].fail(problem)
    if not _selected(cells, view["baseline"]):
        hint = _config_hint(view["baseline"].get("config"), cells)
        fields["baseline"].fail(f"no cell has these values{hint}")
    for _, problem in _missing_cells(view, cells):
        fields["mix"].fail(problem)
    for name, item in fields.get("figures", Node({})).mapping("figures").items():
        figure = view["figures"].get(name)
        for key, problem in _missing_cells(figure, cells) if figure else ():
            item.mapping("a figure")[key].fail(problem)
    return view


def _drawn_key(columns: Collection[str], cells: Sequence[PlainCell]) -> str:
    for column in columns:
        if all(column in cell["drawn"] for cell in cells):
            return f"{column} is drawn, so no cell has one value of it; use it as x or series"
    return ""


def _config_hint(wanted: object, cells: Sequence[PlainCell]) -> str:
    configs = dict.fromkeys(cell["columns"]["config"] for cell in cells)
    return suggest(wanted, configs) if isinstance(wanted, str) and wanted not in configs else ""


def _missing_cells(
    part: Mapping[str, Any], cells: Sequence[PlainCell]
) -> Iterator[tuple[str, str]]:
    """Each key of a view or a figure that names no cell, with a message."""
    where = part.get("where", {})
    for key in ("where", "mix"):
        if problem := _drawn_key(part.get(key, {}), cells):
            yield key, problem
    if not _selected(cells, where):
        yield "where", "no cell has these values"
    for column, weights in part["mix"].items():
        for value, _ in weights:
            if not _selected(cells, where | {column: value}):
                yield "mix", f"no cell to pool has {column} = {value}"


def _after_set(view: View, cells: Sequence[PlainCell], keys: Collection[str]) -> View:
    """The view for the new values. A figure that is left without cells is dropped."""
    replaced = {
        key.column for name, key in COLUMN_KEYS.items() if {name, name.split(".")[0]} & {*keys}
    }
    figures = {name: _figure_after(each, cells, replaced) for name, each in view["figures"].items()}
    return {
        "baseline": {
            column: wanted
            for column, wanted in view["baseline"].items()
            if column not in replaced or _selected(cells, {column: wanted})
        },
        "mix": _mix_after(view["mix"], cells, replaced),
        "figures": {
            name: each for name, each in figures.items() if not any(_missing_cells(each, cells))
        },
    }


def _figure_after(
    figure: dict[str, Any], cells: Sequence[PlainCell], replaced: set[str]
) -> dict[str, Any]:
    return figure | {
        "title": None,  # The title may state the values that --set replaced.
        "where": {name: value for name, value in figure["where"].items() if name not in replaced},
        "mix": _mix_after(figure["mix"], cells, replaced),
        # Drop a claim that does not name every replaced key: it held for the old value only.
        "published": [c for c in figure["published"] if replaced <= {*c["where"], *c["mix"]}],
    }


def _mix_after(
    mix: dict[str, Any], cells: Sequence[PlainCell], replaced: Collection[str]
) -> dict[str, Any]:
    """The mix after --set. If a key now has other values than the mix lists, they weigh equally."""
    after = dict(mix)
    for name in mix.keys() & replaced:
        values = dict.fromkeys(cell["columns"][name] for cell in cells)
        if _drawn_key([name], cells):
            del after[name]
        elif values.keys() != {value for value, _ in mix[name]}:
            after[name] = [[value, 1] for value in values]
    return after


def _selected(cells: Sequence[PlainCell], selector: dict[str, Any]) -> set[int]:
    return {cell["columns"]["cell"] for cell in cells if matches(cell["columns"], selector)}


def cells_of_figure(view: dict[str, Any], name: str, cells: Sequence[PlainCell]) -> set[int]:
    """The numbers of the cells that one figure of a resolved view needs, baselines included."""
    if name not in view["figures"]:
        choices = ", ".join(view["figures"]) or "none"
        raise UsageError(f"the scenario has no figure {name!r}; its figures: {choices}")
    figure = view["figures"][name]
    baseline_of = baselines(cells, view["baseline"])
    needed: set[int] = set()
    for part in [figure, *figure["published"]]:
        pooled = {column: [value for value, _ in mix] for column, mix in part["mix"].items()}
        reference = part.get("over") or part.get("minus") or {"where": {}}
        for where in (part["where"], part["where"] | reference["where"]):
            shown = _selected(cells, pooled | where)
            needed |= shown
            if part["measure"] != "value_ms":
                needed |= {baseline_of[number] for number in shown & baseline_of.keys()}
    return needed
