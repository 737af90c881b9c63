"""Self-contained pages. A template extends `page.html`, and may use the macros of `parts.html`."""

import base64
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import jinja2

from lastbyte import runfolder

_PNG_WIDTH = slice(16, 20)


class Entry(NamedTuple):
    """One table entry. `detail` is in small type under `text`, and `order` is the sort key."""

    text: str
    detail: str = ""
    order: float | None = None
    tone: str = ""
    """The entry's style: `good`, `bad`, `faint`, `name`, `prose` (which may wrap) or none."""


class Table(NamedTuple):
    headings: Sequence[str]
    rows: Sequence[Sequence[Entry]]
    left_out: int = 0
    """The number of rows that were cut to keep the table short."""


class Picture(NamedTuple):
    name: str
    description: str
    png: bytes

    @property
    def width(self) -> int:
        """The width in CSS pixels. The PNG is 1.7 times as wide, for high-density screens."""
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
