"""Finds fonts for the characters that matplotlib's own font lacks, such as Japanese ones."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cache

from matplotlib import font_manager
from matplotlib.figure import Figure
from matplotlib.ft2font import FT2Font
from matplotlib.text import Text

_DEFAULT = "DejaVu Sans"
MISSING = (
    "A font is missing, so some characters show as boxes: install one that has them, such as"
    " fonts-noto-cjk for Japanese, and run lastbyte report again."
)


def choose(figure: Figure, more_text: Iterable[str]) -> tuple[list[str], list[str]]:
    """Returns the extra font families that the figure needs, and a note if a glyph is missing."""
    text = "".join([*more_text, *(one.get_text() for one in figure.findobj(Text))])
    wanted = {ord(character) for character in text if not character.isspace()}
    wanted -= _characters(font_manager.findfont(_DEFAULT))
    families = []
    for file in _installed() if wanted else []:
        # A file may be damaged, or hold only bitmaps.
        with suppress(OSError, RuntimeError):
            if wanted and wanted & _characters(file):
                font_manager.fontManager.addfont(file)
                families.append(FT2Font(file).family_name)
                wanted -= _characters(file)
    return families, [MISSING] if wanted else []


def apply(figure: Figure, families: Sequence[str]) -> None:
    for text in figure.findobj(Text) if families else []:
        text.set_fontfamily([_DEFAULT, *families])


def _installed() -> list[str]:
    """Lists font files, sans-serif first. Matplotlib's cache would miss newly installed fonts."""
    files = font_manager.findSystemFonts()
    return sorted(files, key=lambda file: ("Sans" not in file, "Regular" not in file, file))


@cache
def _characters(file: str) -> frozenset[int]:
    font = FT2Font(file)
    return frozenset(font.get_charmap() if font.scalable else ())
