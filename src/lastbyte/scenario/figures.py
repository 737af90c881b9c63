"""Reads a scenario's figures and published claims into the plain data that analysis takes."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

from lastbyte.scenario.document import Node
from lastbyte.scenario.keys import RUN_KEYS
from lastbyte.scenario.selectors import Selectors, read_key, read_number, without_percent
from lastbyte.scenario.values import Choice

MOST_FIGURES = 40
MOST_PERCENTILES = 10
LONGEST_TEXT = 200
PERCENTILE = "percentile"
KINDS = Choice(("bars", "lines", "cdf", "heatmap"))
METRICS = ("handshake", "ttfb", "ttlb", "client_cpu", "server_cpu")
MEASURES = {"": "value_ms", "_increase": "increase_pct", "_increase_ms": "increase_ms"}
MEASURES |= {"_added": "added_pct", "_added_ms": "added_ms"}
MEANS = ("added_pct", "added_ms")
"""The measures that are a mean of the pairs, and so have no percentiles."""
YS = {
    metric + suffix: {"metric": metric, "measure": measure}
    for metric in METRICS
    for suffix, measure in MEASURES.items()
}
_RULES = ("within", "between", "below", "above", "overlaps")


def read_figures(node: Node, selectors: Selectors) -> dict[str, Any]:
    figures = node.mapping("a mapping of names to figures")
    if len(figures) > MOST_FIGURES:
        node.fail(f"has more than {MOST_FIGURES} figures")
    return {
        _text(replace(item, value=name)): _figure(item, selectors) for name, item in figures.items()
    }


def _fields(node: Node, required: str, **readers: Callable[[Node], Any]) -> dict[str, Any]:
    fields = node.mapping("a mapping of keys", readers)
    if required and required not in fields:
        node.fail(f"needs {required}")
    return {name: readers[name](item) for name, item in fields.items()}


def _figure(node: Node, selectors: Selectors) -> dict[str, Any]:
    figure: dict[str, Any] = {"title": None, "x": None, "series": [], "where": {}, "mix": {}}
    figure |= {"percentiles": [50, 90], "y": YS["ttlb"], "published": []}
    figure |= _fields(
        node,
        required="kind",
        kind=KINDS.read,
        title=_text,
        where=selectors.selector,
        x=_axis,
        y=_y,
        series=lambda series: [_axis(item) for item in _members(series)],
        percentiles=_percentiles,
        mix=selectors.mix,
        published=_members,
    )
    figure["published"] = [_claim(item, figure, selectors) for item in figure["published"]]
    figure |= figure.pop("y")
    _check_axes(node, figure)
    return figure


def _check_axes(node: Node, figure: Mapping[str, Any]) -> None:
    kind, x = figure["kind"], figure["x"]
    axes = [*filter(None, [x]), *figure["series"], *figure["mix"]]
    if kind == "cdf" and (x or PERCENTILE in axes or figure["measure"] != "value_ms"):
        node.fail("a cdf shows every percentile of a plain metric: give y and series")
    if kind != "cdf" and not x:
        node.fail(f"a figure of kind {kind} needs x")
    if kind == "heatmap" and not figure["series"]:
        node.fail("a heatmap needs series, the key of its rows")
    if figure["measure"] in MEANS and (
        PERCENTILE in axes or figure["published"] or "percentiles" in node.mapping("a figure")
    ):
        node.fail("`_added` is a mean, with no percentiles or published values; use `_increase`")
    if len(set(axes)) < len(axes):
        node.fail("a key can be only one of x, series and mix")


def _claim(node: Node, figure: Mapping[str, Any], selectors: Selectors) -> dict[str, Any]:
    """A published statement, the quantity that it is about, and the rule that judges it."""

    def second_quantity(item: Node) -> dict[str, Any]:
        return {"where": {}} | _fields(item, "", where=selectors.selector, percentile=_percentile)

    claim = _fields(
        node,
        required="says",
        says=_text,
        where=selectors.selector,
        y=_y,
        percentile=_percentiles,
        within=_share,
        **dict.fromkeys(["over", "minus"], second_quantity),
        **dict.fromkeys(["value", "below", "above"], read_number),
        **dict.fromkeys(["between", "overlaps"], _limits),
    )
    _check_rule(node, claim)
    if claim.get("y", {}).get("measure") in MEANS:
        node.fail("a published value is a percentile; use `_increase` in place of `_added`")
    claim |= claim.pop("y", figure["y"])
    claim["percentiles"] = claim.pop("percentile", figure["percentiles"])
    return claim | {"where": figure["where"] | claim.get("where", {}), "mix": figure["mix"]}


def _check_rule(node: Node, claim: Mapping[str, Any]) -> None:
    if len(claim.keys() & _RULES) != 1:
        node.fail(f"give exactly one of {', '.join(_RULES)}")
    if "within" in claim and "value" not in claim:
        node.fail("within needs the published value")
    if "over" in claim and "minus" in claim:
        node.fail("give over or minus, not both")


def _members(node: Node) -> list[Node]:
    return node.items() if node.value else []


def _text(node: Node) -> str:
    text = str(RUN_KEYS["title"].read(node) or node.value).strip()
    return text if len(text) <= LONGEST_TEXT else node.fail(f"is over {LONGEST_TEXT} characters")


def _axis(node: Node) -> str:
    return PERCENTILE if node.value == PERCENTILE else read_key(node).column


def _y(node: Node) -> dict[str, str]:
    return YS.get(node.text("a metric").lower()) or node.fail(
        f"{node.value!r} is not a metric: use {', '.join(METRICS)},"
        " alone or followed by _increase or _added (in percent), or by _increase_ms or _added_ms"
    )


def _percentile(node: Node) -> float:
    return read_number(node, above=0, below=100)


def _percentiles(node: Node) -> list[float]:
    if len(node.items()) > MOST_PERCENTILES:
        node.fail(f"has more than {MOST_PERCENTILES} percentiles")
    return [_percentile(item) for item in node.items()]


def _share(node: Node) -> float:
    if not node.text("a share").endswith("%") or (share := read_number(without_percent(node))) < 0:
        node.fail("write a share of the published value, such as 5%")
    return share


def _limits(node: Node) -> list[float]:
    limits = [read_number(item) for item in node.items()]
    if len(limits) != 2 or limits[0] > limits[1]:
        node.fail("give two numbers, the lower limit first")
    return limits
