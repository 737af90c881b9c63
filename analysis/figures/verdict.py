"""The figure of the verdict: a row for each config, with the time that it adds."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from lastbyte.analysis.figures import style
from lastbyte.analysis.statistics.estimates import Estimate

_ROW_INCHES = 0.42
_BLANK = {"fc": "white", "ec": "none", "pad": 0.6}


class Row(NamedTuple):
    name: str
    colour: str
    estimates: list[Estimate]
    label: str


class Chart(NamedTuple):
    subtitle: str
    is_single: bool
    """Whether each row is one bar in milliseconds, or else has a dot in percent for each result."""
    rows: list[Row]
    notes: list[str]
    title: str = "Mean time added to the last byte"


def render(chart: Chart, folder: Path, stem: str) -> bytes:
    with style.styled():
        return style.save(draw(chart), folder, stem)


def draw(chart: Chart) -> Figure:
    lines = max(row.label.count("\n") + 1 for row in chart.rows)
    frame = style.Frame(1, 0.8 + max(_ROW_INCHES, 0.18 * lines) * len(chart.rows), width=5.6)
    (axes,) = frame.panels
    for place, row in enumerate(chart.rows):
        (_bar if chart.is_single else _dots)(axes, place, row)
    names = [style.wrapped(row.name, 1.7, 2) for row in chart.rows]
    axes.set_yticks(range(len(names)), names, size=9)
    axes.set_ylim(len(names) - 0.5, -0.5)
    axes.tick_params(axis="y", length=0)
    axes.spines["left"].set_visible(False)
    axes.axvline(0, color=style.FAINT_INK, lw=0.8)
    axes.grid(axis="x")
    axes.xaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
    axes.xaxis.set_major_formatter(style.PLAIN_NUMBERS)
    axes.set_xlabel("Milliseconds" if chart.is_single else "Percent of the baseline's time")
    if chart.is_single:
        low, high = axes.get_xlim()
        axes.set_xlim(low, high + 0.6 * (high - low))  # Room for the labels.
    key = "Lines are 95% intervals."
    if not chart.is_single:
        key = f"Each dot is one set of conditions. {key}"
    elif not all(one.significant for row in chart.rows for one in row.estimates):
        key += " Hollow: not significant."
    return frame.finish(chart.title, chart.subtitle, notes=[key, *chart.notes])


def _bar(axes: Axes, place: int, row: Row) -> None:
    end = 0.0
    for estimate in row.estimates:
        face = row.colour if estimate.significant else "white"
        axes.barh(place, estimate.value, 0.6, fc=face, ec=row.colour, lw=0.8)
        axes.hlines(place, estimate.low, estimate.high, style.INK, lw=1.1)
        end = np.nanmax([0, *estimate])
    axes.annotate(
        row.label,
        (end, place),
        (5, 0),
        textcoords="offset points",
        va="center",
        size=8,
        bbox=_BLANK,
    )


def _dots(axes: Axes, place: int, row: Row) -> None:
    """The dots are spread over the row's height, so that equal ones do not hide each other."""
    if row.estimates:
        value, low, high = np.transpose(row.estimates)
        reach = min(0.3, 0.04 * (len(value) - 1))
        heights = place + np.linspace(-reach, reach, len(value))
        axes.hlines(heights, low, high, row.colour, lw=0.8, alpha=0.6)
        axes.plot(value, heights, "o", c=row.colour, ms=4.5 if len(value) < 30 else 2, mew=0)
