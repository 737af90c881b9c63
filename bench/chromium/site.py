"""Turns a catalog page into files that a browser loads in the same shape."""

import json
from pathlib import Path

from lastbyte.scenario.pages.page import Page
from lastbyte.testbed.certificates import HOST_NAME

FIRST_PORT = 5001
"""Each origin has a port of its own, since the certificate has one name."""
_GIF = b"GIF89a\1\0\1\0\0\0\0,\0\0\0\0\1\0\1\0\0\2\2D\1\0;"


def url(page: Page, number: int) -> str:
    return f"https://{HOST_NAME}:{FIRST_PORT + page.requests[number].origin}/{_path(page, number)}"


def write(page: Page, folder: Path) -> None:
    """A request that leads to others is a script, and any other is an image."""
    (folder / page.name).mkdir(exist_ok=True)
    for number, request in enumerate(page.requests):
        make = _document if number == 0 else _script if _followers(page, number) else None
        content = make(page, number).encode() if make else _GIF
        (folder / _path(page, number)).write_bytes(content.ljust(request.size_bytes))


def _followers(page: Page, number: int) -> list[int]:
    return [each for each, request in enumerate(page.requests) if request.after == number]


def _path(page: Page, number: int) -> str:
    kind = "html" if number == 0 else "js" if _followers(page, number) else "gif"
    return f"{page.name}/{number}.{kind}"


def _document(page: Page, number: int) -> str:
    tags = [
        f'<script async src="{url(page, each)}"></script>'
        if _followers(page, each)
        else f'<img src="{url(page, each)}">'
        for each in _followers(page, number)
    ]
    return "".join(['<!doctype html><link rel="icon" href="data:,">', *tags])


def _script(page: Page, number: int) -> str:
    followers = [
        (
            "script" if _followers(page, each) else "img",
            url(page, each),
            page.requests[each].pause_ms,
        )
        for each in _followers(page, number)
    ]
    return (
        f"for (const [tag, src, pause] of {json.dumps(followers)}) setTimeout(() =>"
        " document.documentElement.append(Object.assign(document.createElement(tag), {src})),"
        " pause)"
    )
