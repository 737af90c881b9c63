"""The folder that a trace is written to."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from lastbyte import runfolder
from lastbyte.analysis.text import page
from lastbyte.analysis.trace import pcapng, story, waterfall
from lastbyte.analysis.trace.page_load import PageLoad
from lastbyte.analysis.trace.story import Traced
from lastbyte.errors import UsageError
from lastbyte.textfile import read_file

PAGE = "trace.html"
CAPTURES = ("trace.pcapng", "baseline.pcapng")
SIGNATURE = "<!-- lastbyte trace -->"


def check(folder: Path) -> None:
    """Raises UsageError unless the folder is new, empty, or holds only an earlier trace."""
    with runfolder.inspecting(folder):
        names = {path.name for path in folder.iterdir()} if folder.exists() else set()
        is_trace = PAGE in names and SIGNATURE.encode() in read_file(folder / PAGE)
    if names and not (is_trace and names <= {PAGE, *CAPTURES}):
        raise UsageError(f"{folder} already holds something else: name a new or empty folder")


def write(folder: Path, traces: Sequence[Traced[Any]], scenario: Mapping[str, Any]) -> list[str]:
    """Returns the summary of each trace."""
    check(folder)
    with runfolder.writing(folder):
        folder.mkdir(parents=True, exist_ok=True)
        for name in CAPTURES:
            (folder / name).unlink(missing_ok=True)
    is_page = isinstance(traces[0].connection, PageLoad)
    content = (waterfall.content if is_page else story.content)(traces, scenario)
    template = "waterfall.html" if is_page else "trace.html"
    blocks = pcapng.page_blocks if is_page else pcapng.blocks
    page.write(folder / PAGE, template, captures=CAPTURES[: len(traces)], **content)
    for name, traced in zip(CAPTURES, traces, strict=False):
        runfolder.replace(folder / name, blocks(traced.connection))
    return list(content["summaries"])
