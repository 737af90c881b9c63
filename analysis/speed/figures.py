"""The figures of a speed run."""

from collections.abc import Sequence
from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import StrMethodFormatter

from lastbyte.analysis.figures import style
from lastbyte.analysis.speed.rates import (
    ARTICLE,
    BEFORES,
    ENDS,
    PATHS,
    PUBLISHED_GAINS_PCT,
    Primitive,
    Rates,
)
from lastbyte.analysis.statistics.estimates import Estimate
from lastbyte.analysis.text import wording
from lastbyte.analysis.text.labels import STAND_IN
from lastbyte.analysis.text.page import Picture

_COLOURS = dict(
    zip(PATHS, (style.BASELINE_COLOUR, style.COLOURS[1], style.COLOURS[0]), strict=True)
)
_MARKERS = dict(zip(PATHS, "s^o", strict=True))
_WHISKERS = {"ecolor": style.INK, "elinewidth": 1, "capsize": 2}
_INTERVALS = "Whiskers are 95% intervals."
_WHOLE = "{x:,.0f}"
_MOST_HANDSHAKES = 40


def draw(rates: Rates, folder: Path) -> dict[str, Picture]:
    charts = {"25519": _before_and_after, "primitives": _primitives}
    if rates.handshakes:
        charts["capacity"] = _capacity
    pictures = {}
    with style.styled():
        for name, chart in charts.items():
            figure = chart(rates)
            title = figure.texts[0].get_text()
            pictures[name] = Picture(name, title, style.save(figure, folder, name))
    return pictures


def _arms(estimates: Sequence[Estimate]) -> list[list[float]]:
    return [[e.value - e.low for e in estimates], [e.high - e.value for e in estimates]]


def _before_and_after(rates: Rates) -> Figure:
    frame = style.Frame(len(PUBLISHED_GAINS_PCT), panel_height=2.9)
    for axes, (name, gain) in zip(frame.panels, PUBLISHED_GAINS_PCT.items(), strict=True):
        _path_bars(axes, rates.primitives[name], gain)
    frame.label_axes("", "Operations a second")
    notes = [rates.path_notes()[0], f"Published gains are from {ARTICLE}.", BEFORES, _INTERVALS]
    return frame.finish("What AWS-LC's 25519 assembly buys", rates.setting, notes=notes)


def _path_bars(axes: Axes, primitive: Primitive, published_pct: float) -> None:
    paths = list(primitive.batches)
    rates = [primitive.rate(path) for path in paths]
    heights, colours = [rate.value for rate in rates], [_COLOURS[path] for path in paths]
    bars = axes.bar(paths, heights, 0.62, color=colours, yerr=_arms(rates), error_kw=_WHISKERS)
    gains = [primitive.gain_pct(path) for path in paths]
    labels = [
        f"{height:,.0f}" + (f"\n{wording.signed_percent(gain.value)}" if gain.known else "")
        for height, gain in zip(heights, gains, strict=True)
    ]
    axes.bar_label(bars, labels, padding=2, size=8)
    ours = wording.shown(gains[-1].value, wording.signed_percent)
    axes.set_title(f"{primitive.name}\n{ours} here, +{published_pct}% published")
    axes.margins(y=0.2)
    axes.yaxis.set_major_formatter(StrMethodFormatter(_WHOLE))
    axes.grid(axis="y")


def _primitives(rates: Rates) -> Figure:
    primitives = list(rates.primitives.values())
    frame = style.Frame(1, panel_height=0.6 + 0.17 * len(primitives))
    (axes,) = frame.panels
    legend = []
    for path in PATHS:
        rows = {row: each.rate(path) for row, each in enumerate(primitives) if path in each.batches}
        if rows:
            values, arms = [rate.value for rate in rows.values()], _arms(list(rows.values()))
            dots = axes.errorbar(
                values, list(rows), xerr=arms, fmt=_MARKERS[path], color=_COLOURS[path], ms=4.5
            )
            legend.append((dots.lines[0], path))
    _name_rows(axes, [primitive.name for primitive in primitives])
    axes.set_xscale("log")
    axes.xaxis.set_major_formatter(StrMethodFormatter(_WHOLE))
    axes.grid()
    frame.label_axes("Operations a second (logarithmic)", "")
    return frame.finish("Each primitive on each path", rates.setting, legend, rates.path_notes())


def _name_rows(axes: Axes, names: Sequence[str]) -> None:
    axes.set_yticks(range(len(names)), names)
    axes.set_ylim(len(names) - 0.4, -0.6)


def _capacity(rates: Rates) -> Figure:
    handshakes = rates.handshakes[:_MOST_HANDSHAKES]
    frame = style.Frame(1, panel_height=0.7 + 0.45 * len(handshakes))
    (axes,) = frame.panels
    colours = dict(zip(ENDS, style.OTHER_COLOURS, strict=False))
    for end, offset in zip(ENDS, (-0.19, 0.19), strict=True):
        estimates = [handshake.rate(end) for handshake in handshakes]
        rows, widths = (
            [row + offset for row in range(len(handshakes))],
            [e.value for e in estimates],
        )
        bars = axes.barh(
            rows, widths, 0.36, color=colours[end], xerr=_arms(estimates), error_kw=_WHISKERS
        )
        axes.bar_label(bars, fmt="{:,.0f}", padding=3, size=8)
    _name_rows(axes, [style.wrapped(handshake.name, 2.4) for handshake in handshakes])
    axes.margins(x=0.12)
    axes.xaxis.set_major_formatter(StrMethodFormatter(_WHOLE))
    axes.grid(axis="x")
    frame.label_axes("Handshakes a second on one core", "")
    notes = ["Over memory, so without the kernel's TCP.", _INTERVALS]
    if any(handshake.measured["stand_in"] for handshake in handshakes):
        notes.append(STAND_IN)
    if left_out := len(rates.handshakes) - len(handshakes):
        notes.append(f"{left_out:,} more are in the table.")
    legend = [(Patch(color=colour), end) for end, colour in colours.items()]
    return frame.finish("Handshake capacity", rates.handshake_setting, legend, notes)
