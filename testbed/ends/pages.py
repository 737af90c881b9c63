"""Hands pages to our client, each as a file with a line for each request."""

import tempfile
from functools import cache
from pathlib import Path

from lastbyte.scenario.pages.page import Page
from lastbyte.testbed.host.child import as_lines
from lastbyte.testbed.host.sandbox import SCRATCH, hand_to_programs


@cache
def page_file(page: Page) -> Path:
    """Writes the page's file in the sandbox's scratch folder, so call this inside the sandbox."""
    lines = [
        {
            "origin": request.origin,
            "size": request.size_bytes,
            "after": request.after,
            "pause": round(request.pause_ms * 1e6),
            "document": number == page.document,
        }
        for number, request in enumerate(page.requests)
    ]
    with tempfile.NamedTemporaryFile(prefix="page-", dir=SCRATCH, delete=False) as file:
        file.write(as_lines(lines))
    hand_to_programs(Path(file.name))
    return Path(file.name)
