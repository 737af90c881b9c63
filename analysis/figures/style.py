"""What every figure of lastbyte shares: colours, type, the frame of panels, and the files."""

import io
import re
import textwrap
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter
from PIL import Image
from rich.cells import cell_len

from lastbyte import runfolder
from lastbyte.analysis.figures import fonts

INK, FAINT_INK, BASELINE_COLOUR = "#1b1f24", "#57606a", "#555555"
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")
"""Okabe and Ito's palette for colour-blind readers. It is used only for configs."""
OTHER_COLOURS = ("#332288", "#44aa99", "#aa4499", "#999933", "#88ccee", "#882255", "#117733")
"""From Paul Tol's muted palette, for series that are not configs."""
MARKERS = "os^vPX<>ph*"
DASHES = ("-", "--", "-.", ":")
DOTS_PER_INCH = 170
PLAIN_NUMBERS = FuncFormatter(lambda value, _: f"{value:z,.8g}".replace("-", "−"))

_SETTINGS: dict[Any, Any] = {
    "text.parse_math": False,  # Dollar signs in a name do not start a formula.
    "font.size": 9,
    "axes.titlesize": 9,
    "xtick.labelsize": 8,
    "ytick.labelsize": 8,
    "text.color": INK,
    "axes.edgecolor": FAINT_INK,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
    "grid.color": "#e3e6ea",
    "legend.frameon": False,
    "lines.linewidth": 1.5,
    "pdf.fonttype": 42,  # Publishers refuse Type 3 fonts.
}
_CHARACTERS_PER_INCH = 14
_LINE_INCHES = 0.17


@contextmanager
def styled() -> Iterator[None]:
    """Make, draw and save a figure inside this."""
    with matplotlib.rc_context(_SETTINGS), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        yield


def wrapped(text: str, inches: float, most_lines: int = 3) -> str:
    # A Japanese character is as wide as two Latin ones.
    width = int(inches * _CHARACTERS_PER_INCH * (len(text) + 1) / (cell_len(text) + 1))
    unbroken = re.sub(r"(?<=\d) (?=(ms|[KM]i?B|[kMG]bit)\b)", "\N{NO-BREAK SPACE}", text)
    return textwrap.fill(
        unbroken, width, max_lines=most_lines, placeholder="…", break_on_hyphens=False
    )


class Frame:
    """Panels under a title and a subtitle, with a legend and notes beneath, never overlapping."""

    def __init__(self, panels: int, panel_height: float = 0, width: float = 0) -> None:
        self.columns = 1 if panels == 1 else 2 if panels in (2, 4) else 3
        rows = -(-panels // self.columns)
        self.width = width or {1: 6.4, 2: 8.0, 3: 10.0}[self.columns]
        self.panel_width = self.width / self.columns - 0.6
        self._body = rows * (panel_height or {1: 3.3, 2: 2.9, 3: 2.5}[self.columns])
        self.figure = Figure((self.width, self._body), DOTS_PER_INCH)
        FigureCanvasAgg(self.figure)
        grid = self.figure.add_gridspec(rows, self.columns)
        self.panels: list[Axes] = [self.figure.add_subplot(grid[place]) for place in range(panels)]

    def label_axes(self, x: str, y: str) -> None:
        for axes in self.panels[-self.columns :]:
            axes.set_xlabel(wrapped(x, self.panel_width, 2))
        for axes in self.panels[:: self.columns]:
            axes.set_ylabel(wrapped(y, 2.6 if self.columns < 3 else 1.8))

    def finish(
        self,
        title: str,
        subtitle: str = "",
        legend: Sequence[tuple[Artist, str]] = (),
        notes: Iterable[str] = (),
    ) -> Figure:
        """Add the text around the panels, growing the figure by the room that it takes."""
        title, subtitle = wrapped(title, self.width * 0.72, 2), wrapped(subtitle, self.width * 0.95)
        names = [wrapped(name, self.width * 0.8, 1) for _, name in legend]
        notes = list(notes)
        families, missing = fonts.choose(self.figure, [title, subtitle, *names, *notes])
        note = wrapped(" ".join([*missing, *notes]), self.width * 1.12, 7)
        entry_inches = max(map(cell_len, names), default=0) / _CHARACTERS_PER_INCH + 0.65
        legend_columns = max(1, int(self.width / entry_inches))
        title_room, note_room = 0.14 + 1.25 * _inches(title), 0.06 + 0.85 * _inches(note)
        top = title_room + _inches(subtitle)
        bottom = note_room + 0.2 * -(-len(names) // legend_columns) + 0.1 * bool(names)
        height = top + self._body + bottom

        figure = self.figure
        figure.set_size_inches(self.width, height)
        inches = figure.dpi_scale_trans
        figure.text(0.12, height - 0.1, title, va="top", size=11, weight="bold", transform=inches)
        figure.text(0.12, height - title_room, subtitle, va="top", c=FAINT_INK, transform=inches)
        figure.text(0.12, 0.06, note, va="bottom", size=7.5, c=FAINT_INK, transform=inches)
        if legend:
            place: dict[str, Any] = {
                "loc": "lower center",
                "bbox_to_anchor": (0.5, note_room / height),
            }
            handles = [handle for handle, _ in legend]
            figure.legend(handles, names, ncols=legend_columns, borderaxespad=0, **place)
        fonts.apply(figure, families)
        figure.tight_layout(pad=0.9, rect=(0, bottom / height, 1, 1 - top / height))
        figure.set_layout_engine(None)
        return figure


def _inches(text: str) -> float:
    return len(text.splitlines()) * _LINE_INCHES


def file_stems(names: Iterable[str]) -> list[str]:
    """A safe and distinct file name for each name."""
    stems: list[str] = []
    for name in names:
        stem = re.sub(r"[^A-Za-z0-9_]+", "-", name)[:80].strip("-") or "figure"
        while stem.lower() in map(str.lower, stems):
            stem += f"-{len(stems) + 1}"
        stems.append(stem)
    return stems


def save(figure: Figure, folder: Path, stem: str) -> bytes:
    """Write the figure as PDF and as PNG, and give the PNG for the page."""
    runfolder.refuse_link(folder)
    with runfolder.writing(folder):
        folder.mkdir(exist_ok=True)
    pdf, png = io.BytesIO(), io.BytesIO()
    # Without a date, redrawing a published run changes no file.
    figure.savefig(pdf, format="pdf", metadata={"CreationDate": None})
    _raster(figure).save(png, "png", dpi=(figure.dpi, figure.dpi))
    for extension, content in (("pdf", pdf), ("png", png)):
        runfolder.replace(folder / f"{stem}.{extension}", [content.getvalue()])
    return png.getvalue()


def _raster(figure: Figure) -> Image.Image:
    """Renders the figure with 256 colours, which looks the same and takes a third of the bytes."""
    pixels = io.BytesIO()
    figure.savefig(pixels, format="tiff")
    image = Image.open(pixels).convert("RGB")
    return image.quantize(method=Image.Quantize.MAXCOVERAGE, dither=Image.Dither.NONE)
