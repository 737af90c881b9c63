"""Reads one page of a HAR file, and says what was read."""

import json
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from lastbyte.errors import UsageError
from lastbyte.scenario.document import Node
from lastbyte.scenario.pages.entries import Entry, Omission, read_entry, started_ms
from lastbyte.scenario.pages.graph import Graph
from lastbyte.scenario.pages.page import Page, check_count
from lastbyte.textfile import read_file

MOST_FILE_BYTES = 128 * 2**20
MOST_ENTRIES = 20_000
_NOTABLE_PAUSE_MS = 2000
_NUMBERED = re.compile(r"(.+)#([0-9]{1,6})")


def split_page_number(text: str) -> tuple[str, int]:
    """`visit.har#2` is the second page of that file."""
    match = _NUMBERED.fullmatch(text)
    return (match[1], int(match[2])) if match else (text, 1)


def read_har(file: Path, number: int, name: str, node: Node) -> Page:
    log = _log(file, node)
    pages = _by_page(log["entries"], node)
    if not 1 <= number <= len(pages):
        node.fail(f"{file.name} has {_counted(len(pages), 'page')}, and no page {number}")
    entries = _entries(log, pages[number - 1], node)
    graph = Graph(entries)
    page = Page(name, graph.requests(), graph.document).checked(node)
    which = f" (page {number} of {len(pages)}; end the name with #N for another)"
    said = "; ".join(_facts(page, graph, entries))
    return replace(page, reading=f"Read {name}{which if pages[1:] else ''}: {said}.")


def _log(file: Path, node: Node) -> Any:
    try:
        content = json.loads(read_file(file, MOST_FILE_BYTES))
    except UsageError as error:
        node.fail(str(error))
    except (ValueError, RecursionError) as error:
        node.fail(f"{file.name} is not a HAR file: it is not valid JSON ({error})")
    log = content.get("log") if isinstance(content, dict) else None
    if not isinstance(log, dict) or not isinstance(log.get("entries"), list):
        node.fail(f"{file.name} is not a HAR file: it has no list at log.entries")
    if not 0 < len(log["entries"]) <= MOST_ENTRIES:
        node.fail(
            f"{file.name} has {len(log['entries']):,} entries; it may have 1 to {MOST_ENTRIES:,}"
        )
    return log


@contextmanager
def _reading(index: int, node: Node) -> Iterator[None]:
    try:
        yield
    except KeyError as error:
        node.fail(f"entry {index + 1} of the file has no {error}")
    except (TypeError, ValueError, AttributeError, OverflowError, RecursionError) as error:
        node.fail(f"entry {index + 1} of the file is malformed: {error}")


def _by_page(entries: Sequence[Any], node: Node) -> list[list[int]]:
    """Each page's entry indices, by start time. An entry with no `pageref` joins the page that was
    loading at the time."""
    starts, names = [], []
    for index, entry in enumerate(entries):
        with _reading(index, node):
            starts.append(started_ms(entry))
            names.append(str(entry.get("pageref") or ""))
    pages: dict[str, list[int]] = {name: [] for name in names if name} or {"": []}
    current = next(iter(pages))
    for index in sorted(range(len(entries)), key=starts.__getitem__):
        current = names[index] or current
        pages[current].append(index)
    return list(pages.values())


def _entries(log: Any, indices: Sequence[int], node: Node) -> list[Entry]:
    # Playwright adds the handshake to an entry's time twice: in `connect`, and as `ssl`.
    repeats_tls_time = "playwright" in str(log.get("creator")).lower()
    entries = []
    for index in indices:
        with _reading(index, node):
            entries.append(read_entry(log["entries"][index], repeats_tls_time))
    _omit_plain_http(entries)
    kept = sum(not entry.omission for entry in entries)
    if not kept:
        node.fail(
            f"no request of the page crossed the network ({_omitted(entries)});"
            " record it again with the cache disabled"
        )
    check_count(kept, node)
    return entries


def _omit_plain_http(entries: Sequence[Entry]) -> None:
    """Omits http:// requests (no TLS handshake), unless all are: those are replayed over TLS."""
    kept = [entry for entry in entries if not entry.omission]
    plain = [entry for entry in kept if entry.origin[0] == "http"]
    for entry in plain if len(plain) < len(kept) else ():
        entry.omission = Omission.PLAIN


def _facts(page: Page, graph: Graph, entries: Sequence[Entry]) -> Iterator[str]:
    kept = [entry for entry in entries if not entry.omission]
    yield (
        f"{_counted(len(kept), 'request')} to {_counted(page.origins, 'origin')},"
        f" {page.size_bytes:,} bytes"
    )
    if followers := len(kept) - 1:
        known = graph.with_known_cause
        yield f"{known} follow an initiator or a redirect, {followers - known} the recorded order"
    if omitted := _omitted(entries):
        yield f"left out: {omitted}"
    if guessed := sum(entry.size_is_guessed for entry in kept):
        yield f"{guessed} without a size on the wire, taken at the content's size"
    if kept[0].origin[0] == "http":
        yield "recorded without TLS, and replayed with it"
    if (longest := max(request.pause_ms for request in page.requests)) > _NOTABLE_PAUSE_MS:
        yield f"the longest pause, which counts in the page's time, is {longest / 1000:,.1f} s"


def _omitted(entries: Sequence[Entry]) -> str:
    counts = Counter(entry.omission for entry in entries if entry.omission)
    return ", ".join(f"{count} {omission}" for omission, count in counts.items())


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"
