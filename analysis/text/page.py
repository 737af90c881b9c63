"""Self-contained pages. A template extends `page.html`, and may use the macros of `parts.html`."""

import base64
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import jinja2

from lastbyte import runfolder

_PNG_WIDTH = slice(16, 20)


class Entry(NamedTuple):
    """One entry of a table: `detail` stands small beneath the text, and `order` sorts it."""

    text: str
    detail: str = ""
    order: float | None = None
    tone: str = ""
    """`good`, `bad`, `faint`, `prose` (which may wrap) or none."""


class Table(NamedTuple):
    headings: Sequence[str]
    rows: Sequence[Sequence[Entry]]
    left_out: int = 0
    """How many more rows there would be."""


class Picture(NamedTuple):
    name: str
    description: str
    png: bytes

    @property
    def width(self) -> int:
        """In the page's pixels: a PNG has 1.7 for each, to stay sharp on a dense screen."""
        return round(int.from_bytes(self.png[_PNG_WIDTH]) / 1.7)

    @property
    def address(self) -> str:
        return f"data:image/png;base64,{base64.b64encode(self.png).decode()}"


def write(file: Path, template: str, **content: object) -> None:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    runfolder.replace(file, map(str.encode, environment.get_template(template).generate(content)))
