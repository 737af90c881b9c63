"""Draws a chart: its panels of lines, dots, bars or CDFs, and its legend and notes."""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import LogLocator, MaxNLocator, NullFormatter

from lastbyte.analysis.figures import heatmap, style
from lastbyte.analysis.figures.charts import Chart, Look, Panel
from lastbyte.analysis.figures.marks import estimates_of, finite, label_steps, places_of, short
from lastbyte.analysis.statistics.estimates import Estimate
from lastbyte.analysis.text import wording
from lastbyte.paired import Values

_PUBLISHED: dict[str, Any] = {"marker": "D", "mfc": "none", "ls": "", "zorder": 5}


def render(chart: Chart, folder: Path, stem: str) -> bytes:
    with style.styled():
        return style.save(draw(chart), folder, stem)


def draw(chart: Chart) -> Figure:
    is_map = chart.kind == "heatmap"
    frame = style.Frame(len(chart.panels), min(5, 1.7 + 0.22 * len(chart.looks)) if is_map else 0)
    for axes, panel in zip(frame.panels, chart.panels, strict=True):
        axes.set_title(style.wrapped(panel.title, frame.panel_width * 0.95), loc="left")
        _KINDS[chart.kind](axes, chart, panel, frame.panel_width)
    if chart.shares_scales and not is_map:
        _share_scale(frame, chart)
    frame.label_axes(chart.x_label, chart.series_label if is_map else chart.y_label)
    legend = [] if is_map else list(_legend(chart))
    return frame.finish(chart.title, chart.subtitle, legend, [*_notes(chart), *chart.notes])


def _share_scale(frame: style.Frame, chart: Chart) -> None:
    if chart.kind == "cdf":
        return  # Each panel already spans the times of all.
    ends = [end for axes in frame.panels for end in axes.get_ylim()]
    for axes in frame.panels:
        axes.set_ylim(min(ends), max(ends))


def _lines(axes: Axes, chart: Chart, panel: Panel, inches: float) -> None:
    places = places_of(chart)
    nearest = np.diff(places).min(initial=np.ptp(places) or 1)
    spread = 0.6 * nearest / len(chart.looks)
    if chart.kind == "lines":
        spread = min(np.ptp(places) * 0.012, nearest / len(chart.looks))
    for series, points in panel.points.items():
        look, steps = chart.looks[series], sorted(points)
        # Side by side, so that intervals at one step do not hide each other.
        x = places[steps] + spread * (series - (len(chart.looks) - 1) / 2)
        estimates = [points[step] for step in steps]
        if chart.kind == "lines":
            axes.plot(x, finite([e.value for e in estimates]), c=look.colour, ls=_dashes(look))
        for supported, face in ((True, look.colour), (False, "white")):
            y = finite([e.value if e.supported == supported else math.nan for e in estimates])
            size = 4.5 if len(places) < 20 else 2.5
            axes.plot(x, y, ls="", marker=_marker(look), ms=size, c=look.colour, mfc=face)
        _intervals(axes, x, estimates, look.colour)
    _finish_steps(axes, chart, panel, places, inches)


def _bars(axes: Axes, chart: Chart, panel: Panel, inches: float) -> None:
    places = np.arange(len(chart.steps), dtype=float)
    width = 0.8 / len(chart.looks)
    shown = [estimate for points in panel.points.values() for estimate in points.values()]
    tallest = np.nanmax(np.abs(finite(np.array(shown, dtype=float))), initial=0)
    for series, points in panel.points.items():
        x = places[list(points)] + width * (series - (len(chart.looks) - 1) / 2)
        estimates, colour = list(points.values()), chart.looks[series].colour
        faces = [colour if estimate.supported else "white" for estimate in estimates]
        edges = ["white" if estimate.supported else colour for estimate in estimates]
        heights = np.nan_to_num(finite([estimate.value for estimate in estimates]))
        axes.bar(
            x,
            heights,
            width * 0.97,
            color=faces,
            ec=edges,
            lw=0.8,
            hatch=_hatch(chart.looks[series]),
        )
        _intervals(axes, x, estimates, style.INK)
        if width / len(places) * inches > 0.36:
            for place, estimate in zip(x, estimates, strict=True):
                _label_bar(axes, place, estimate, tallest)
    axes.use_sticky_edges = not chart.is_increase or axes.dataLim.y0 >= 0
    axes.margins(y=0.12)
    _finish_steps(axes, chart, panel, places, inches)


def _label_bar(axes: Axes, x: float, estimate: Estimate, tallest: float) -> None:
    """Writes the bar's value past the end of a short interval, or else at the end of the bar."""
    value = estimate.value
    if math.isfinite(value):
        end = estimate.high if value >= 0 else estimate.low
        place = (x, end if abs(end - value) < tallest * 0.12 else value)
        offset: dict[str, Any] = {"xytext": (0, 3 if value >= 0 else -10), "ha": "center"}
        box = {"fc": "white", "ec": "none", "pad": 0.6}
        text = short(value, abs(value))
        axes.annotate(text, place, textcoords="offset points", size=8, bbox=box, **offset)


def _intervals(axes: Axes, x: Values, estimates: list[Estimate], colour: str) -> None:
    """Draws the intervals. One that reaches the timeout ends at its value, and gets an arrow."""
    value, low, high = (np.array(part, dtype=float) for part in zip(*estimates, strict=True))
    axes.vlines(x, finite(low), finite(np.where(np.isinf(high), value, high)), colour, lw=1.1)
    for among_failures, face in ((np.isinf(high), "white"), (np.isinf(value), colour)):
        if among_failures.any():
            arrows: dict[str, Any] = {
                "marker": "^",
                "ls": "",
                "c": colour,
                "mfc": face,
                "clip_on": False,
            }
            top = np.ones(among_failures.sum())
            axes.plot(x[among_failures], top, transform=axes.get_xaxis_transform(), **arrows)


def _finish_steps(axes: Axes, chart: Chart, panel: Panel, places: Values, inches: float) -> None:
    for (step, value), (owner, *others) in panel.published.items():
        colour = style.INK if others or chart.kind == "bars" else chart.looks[owner].colour
        axes.plot(places[int(step)], value, mec=colour, ms=7, **_PUBLISHED)
    axes.axhline(0, color=style.FAINT_INK, lw=0.8, zorder=1)
    axes.grid(axis="y")
    axes.yaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
    axes.yaxis.set_major_formatter(style.PLAIN_NUMBERS)
    margin = np.ptp(places) * 0.07 or 0.5
    if chart.kind != "lines" and len(places) > 1:
        margin = np.diff(places).min() / 2
    axes.set_xlim(places[0] - margin, places[-1] + margin)
    label_steps(axes, chart, places, inches)


def _cdf(axes: Axes, chart: Chart, panel: Panel, inches: float) -> None:
    for series, (times, shares) in panel.curves.items():
        look = chart.looks[series]
        x, y = np.append(times[:1], times), np.append(shares[:1] * 0, shares)
        axes.plot(x, y, drawstyle="steps-post", c=look.colour, ls=_dashes(look))
    for (time, share), owners in panel.published.items():
        for ring, series in enumerate(owners):
            colour = chart.looks[series].colour
            axes.plot(time, share, mec=colour, mew=1.5, ms=7 + 5 * ring, **_PUBLISHED)
    axes.set_ylim(-0.02, 1.02)
    axes.grid()
    for other in chart.panels if chart.shares_scales else []:
        ends = [
            (time, 0) for times, _ in other.curves.values() for time in [*times[:1], *times[-1:]]
        ]
        axes.update_datalim(ends)
    shortest, longest = axes.dataLim.intervalx
    if 0 < shortest * 8 < longest:
        axes.set_xscale("log")
        few = math.log10(longest / shortest) < inches * 0.55
        axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if few else (1,)))
        axes.xaxis.set_minor_formatter(NullFormatter())
    else:
        axes.xaxis.set_major_locator(MaxNLocator(int(inches * 1.7), steps=[1, 2, 5, 10]))
    axes.xaxis.set_major_formatter(style.PLAIN_NUMBERS)


_KINDS = {"lines": _lines, "dots": _lines, "bars": _bars, "cdf": _cdf, "heatmap": heatmap.draw}


def _legend(chart: Chart) -> Iterator[tuple[Artist, str]]:
    for look in chart.looks:
        marker = "" if chart.kind == "cdf" else _marker(look)
        dashes = "" if chart.kind == "dots" else _dashes(look)
        line = Line2D([], [], c=look.colour, ls=dashes, marker=marker, ms=4.5)
        bar = Patch(fc=look.colour, ec="white", hatch=_hatch(look))
        if look.label:
            yield bar if chart.kind == "bars" else line, look.label
    if any(panel.published for panel in chart.panels):
        yield Line2D([], [], mec=style.INK, ms=7, **_PUBLISHED), "published"


def _notes(chart: Chart) -> Iterator[str]:
    estimates = [estimate for estimate in estimates_of(chart) if estimate.known]
    is_map = chart.kind == "heatmap"
    if not is_map and any(estimate.supported for estimate in estimates):
        yield "Vertical lines are 95% intervals."
    if not all(estimate.supported for estimate in estimates):
        yield f"{'?' if is_map else 'Hollow'}: too few samples for an interval."
    if not all(estimate.known for estimate in estimates_of(chart)):
        yield f"No increase is drawn where the baseline is {wording.TIMED_OUT}."
    if any(math.isinf(estimate.value) for estimate in estimates):
        yield f"▲ {wording.TIMED_OUT}."
    if not is_map and any(math.isfinite(e.value) and math.isinf(e.high) for e in estimates):
        yield "△ at the top: the interval reaches over the timeout."
    curves = [shares for panel in chart.panels for _, shares in panel.curves.values()]
    if any(shares.max(initial=0) < 1 - 1e-9 for shares in curves):
        yield "A curve stops short of 1 by the share of connections that failed."


def _marker(look: Look) -> str:
    return style.MARKERS[look.number % len(style.MARKERS)]


def _dashes(look: Look) -> str:
    return style.DASHES[max(0, look.number - 1) % len(style.DASHES)]


def _hatch(look: Look) -> str:
    """Colours repeat after the palette's last, so later series are hatched."""
    return "///" * (look.number > len(style.COLOURS))
