"""Validates the view in `run.json` by turning it back into scenario syntax and parsing that."""

from collections.abc import Mapping, Sequence
from typing import Any

from lastbyte.scenario.catalog import Catalog
from lastbyte.scenario.cell import Cell
from lastbyte.scenario.document import Node
from lastbyte.scenario.figures import MEANS, MEASURES, PERCENTILE
from lastbyte.scenario.keys import KEY_OF_COLUMN
from lastbyte.scenario.selectors import Selectors
from lastbyte.scenario.view import View, parse_view

_Y_ENDINGS = {measure: ending for ending, measure in MEASURES.items()}
_AXES = {PERCENTILE: PERCENTILE} | {column: key.name for column, key in KEY_OF_COLUMN.items()}


def read_recorded_view(view: Mapping[str, Any], cells: Sequence[Cell]) -> View:
    figures = {name: _written_figure(figure) for name, figure in view["figures"].items()}
    written = {"baseline": _written_selector(view["baseline"]), "mix": _written_mix(view["mix"])}
    root = _node(written | {"figures": figures}, "view")
    selectors = Selectors([cell.plain() for cell in cells], Catalog())
    checked = parse_view(root, selectors)
    for name, figure in zip(figures, checked["figures"].values(), strict=True):
        # After --set a claim keeps the mix that it was made for, which its figure no longer has.
        for claim, stored in zip(
            figure["published"], view["figures"][name]["published"], strict=True
        ):
            claim["mix"] = selectors.mix(_node(_written_mix(stored["mix"]), "mix"))
    return checked


def _written_figure(part: Mapping[str, Any]) -> dict[str, Any]:
    """A figure, a claim, or a claim's `over` or `minus`, in scenario syntax."""
    written = {name: value for name, value in part.items() if value is not None}
    written["where"] = _written_selector(part["where"])
    for name in written.keys() & {"over", "minus"}:
        written[name] = _written_figure(part[name])
    if "metric" in part:
        written["y"] = written.pop("metric") + _Y_ENDINGS[written.pop("measure")]
    if "says" in part:
        del written["mix"]
        written["percentile"] = written.pop("percentiles")
        return written | ({"within": f"{part['within']}%"} if "within" in written else {})
    if "kind" in part:
        written |= {"x": _AXES[part["x"]]} if part["x"] else {}
        written["series"] = [_AXES[column] for column in part["series"]]
        written["mix"] = _written_mix(part["mix"])
        written["published"] = [_written_figure(claim) for claim in part["published"]]
        if part["measure"] in MEANS:
            del written["percentiles"]
    return written


def _written_selector(selector: Mapping[str, Any]) -> dict[str, Any]:
    return {
        key.name: [key.written(value) for value in wanted]
        if isinstance(wanted, list)
        else key.written(wanted)
        for column, wanted in selector.items()
        for key in [KEY_OF_COLUMN[column]]
    }


def _written_mix(mix: Mapping[str, Any]) -> dict[str, Any]:
    return {
        key.name: {key.written(value): weight for value, weight in pairs}
        for column, pairs in mix.items()
        for key in [KEY_OF_COLUMN[column]]
    }


def _node(value: object, key: str) -> Node:
    if isinstance(value, dict):
        return Node({name: _node(item, name) for name, item in value.items()}, "view", key)
    if isinstance(value, list):
        return Node([_node(item, key) for item in value], "view", key)
    return Node(str(value), "view", key)
