"""Places, tick labels and numbers that several kinds of figure need."""

import math
import re
from collections.abc import Iterator

import numpy as np
from matplotlib.axes import Axes
from rich.cells import cell_len

from lastbyte.analysis.figures import style
from lastbyte.analysis.figures.charts import Chart
from lastbyte.analysis.pooling import Bin
from lastbyte.analysis.statistics.estimates import Estimate
from lastbyte.paired import Values

_DIGITS_PER_INCH = 14


def places_of(chart: Chart) -> Values:
    """Returns the x positions: to scale, or evenly spaced if values are names or too close."""
    values = [value for value, _ in chart.steps]
    if len(values) > 1 and all(type(value) in (int, float) for value in values):
        places = np.array(values, dtype=float)
        if np.diff(places).min() >= np.ptp(places) / (len(places) + 1):
            return places
    return np.arange(len(values), dtype=float)


def label_steps(axes: Axes, chart: Chart, places: Values, inches: float) -> None:
    """Labels the x axis. If labels do not fit, names are slanted and some numbers are skipped."""
    names = [style.wrapped(name, 2.4, 1) for _, name in chart.steps]
    if isinstance(chart.steps[0][0], Bin):
        names = [re.sub("(?<=to) |(?<=under) | (?=or more)", "\n", name) for name in names]
    room = inches * _DIGITS_PER_INCH / len(names)
    stride = math.ceil((max(map(cell_len, "\n".join(names).splitlines())) + 1) / room)
    if stride > 1 and (len(names) <= 6 or any(isinstance(v, str) for v, _ in chart.steps)):
        axes.set_xticks(places, names, rotation=40, ha="right", rotation_mode="anchor")
    else:
        axes.set_xticks(places[::stride], names[::stride])


def estimates_of(chart: Chart) -> Iterator[Estimate]:
    return (e for panel in chart.panels for row in panel.points.values() for e in row.values())


def finite(values: Values | list[float]) -> Values:
    return np.where(np.isfinite(values), values, math.nan)


def short(value: float, largest: float) -> str:
    """Formats a value with the number of decimals that gives `largest` about three digits."""
    return f"{value:z,.{2 if largest < 3 else 1 if largest < 100 else 0}f}".replace("-", "−")
