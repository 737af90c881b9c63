"""Removes the figures of an earlier report that the new one does not draw."""

import base64
import html
import re
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from lastbyte import runfolder
from lastbyte.analysis.figures import style
from lastbyte.errors import UsageError
from lastbyte.textfile import read_file

_FIGURE = re.compile(r'(?s)"data:image/png;base64,([^"]*)".*?<figcaption>(.*?)</figcaption>')


def remove(page: Path, folder: Path, kept: Collection[str]) -> None:
    """Only figures that the earlier page embeds are removed, so the user's files are kept."""
    runfolder.refuse_link(folder)
    figures = _FIGURE.findall(_content(page).decode(errors="replace"))
    stems = style.file_stems(html.unescape(name) for _, name in figures)
    for stem, (image, _) in zip(stems, figures, strict=True):
        png, pdf = folder / f"{stem}.png", folder / f"{stem}.pdf"
        if stem not in kept:
            with runfolder.writing(folder):
                if base64.b64encode(_content(png)).decode() == image:
                    png.unlink(missing_ok=True)
                if b"/Producer (Matplotlib" in _content(pdf):
                    pdf.unlink()


def _content(file: Path) -> bytes:
    with suppress(UsageError):
        if not file.is_symlink():
            return read_file(file)
    return b""
