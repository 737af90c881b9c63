"""A panel as a heat map."""

import math

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import Normalize

from lastbyte.analysis.figures import style
from lastbyte.analysis.figures.charts import Chart, Panel
from lastbyte.analysis.figures.marks import estimates_of, finite, label_steps, short


def draw(axes: Axes, chart: Chart, panel: Panel, inches: float) -> None:
    everywhere = finite([estimate.value for estimate in estimates_of(chart)])
    reach = np.nanmax(np.abs(everywhere), initial=1e-9)
    scale = Normalize(-reach if chart.is_increase else 0, reach)
    colours = colormaps["RdBu_r" if chart.is_increase else "Blues"].with_extremes(bad="#dddddd")
    values = np.full((len(chart.looks), len(chart.steps)), math.nan)
    for row, points in panel.points.items():
        values[row, list(points)] = [estimate.value for estimate in points.values()]
    image = axes.imshow(values, colours, scale, aspect="auto", interpolation="none")
    bar = axes.figure.colorbar(image, ax=axes, format=style.PLAIN_NUMBERS, fraction=0.05, pad=0.02)
    bar.ax.set_ylim(min(0, np.nanmin(everywhere, initial=0)), np.nanmax(everywhere, initial=1e-9))
    bar.set_label(style.wrapped(chart.y_label, 1.8), size=8)
    roomy = (inches - 1) / len(chart.steps) > 0.3 and len(chart.looks) <= 24
    for (row, step), value in np.ndenumerate(values):
        if math.isinf(value) or (roomy and math.isfinite(value)):
            ink = "white" if reach * 0.6 < abs(value) < math.inf else style.INK
            text = "▲" if math.isinf(value) else short(value, reach)
            doubt = "" if panel.points[row][step].supported else "?"
            axes.text(step, row, text + doubt, ha="center", va="center", size=7, c=ink)
    stride = math.ceil(len(chart.looks) / 20)
    rows = [style.wrapped(look.label, 1.6, 2) for look in chart.looks]
    axes.set_yticks(range(0, len(rows), stride), rows[::stride])
    label_steps(axes, chart, np.arange(len(chart.steps), dtype=float), inches - 0.8)
