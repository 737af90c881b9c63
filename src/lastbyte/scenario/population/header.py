"""Finds a log's header, and in it the column of each key."""

import csv
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from lastbyte.scenario.document import Node, ScenarioError, suggest
from lastbyte.scenario.keys import Key
from lastbyte.scenario.population.visits import DRAWABLE
from lastbyte.scenario.values import Quantity, is_none

WEIGHT = Key(
    "weight",
    "Weight",
    Quantity("a weight", "", {"": "1", "%": "1"}).between("0", "1" + "0" * 15),
    "",
)
SEPARATORS = ",;\t|"
_KEYS = DRAWABLE | {WEIGHT.name: WEIGHT}
_UNIT_WORDS = {"pct": "%", "percent": "%", "usec": "us", "micros": "us", "millis": "ms"}
_UNIT_WORDS |= {"kbps": "kbit", "mbps": "mbit", "gbps": "gbit"}


@dataclass(frozen=True)
class LogColumn:
    key: Key
    unit: str
    """The unit of values that are written without one. May be empty."""
    title: str
    index: int = -1
    is_renamed: bool = False


@dataclass(frozen=True)
class Header:
    line_index: int
    separator: str
    titles: Sequence[str]
    columns: Sequence[LogColumn]


def find_header(path: Path, lines: Sequence[str], renamed: Mapping[str, Node]) -> Header:
    """The header is the line that names the most keys. Titles and notes may come before it."""
    mapped = _read_renamed(renamed)
    candidates = (
        Header(index, separator, titles, list(_columns(titles, mapped)))
        for index, separator, titles in _splits(lines)
    )
    header = max(candidates, key=lambda each: (len(each.columns), len(each.titles)), default=None)
    if not header or "\0" in lines[0]:
        raise ScenarioError(str(path), "is empty, or is not UTF-8 text; save it as CSV in UTF-8")
    _check(f"{path}:{header.line_index + 1}", header, renamed)
    return header


def _splits(lines: Sequence[str]) -> Iterator[tuple[int, str, list[str]]]:
    for index, line in enumerate(lines):
        for separator in SEPARATORS if line.strip() else "":
            with suppress(csv.Error):
                titles = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
                yield index, separator, [title.strip() for title in titles]


def _read_renamed(renamed: Mapping[str, Node]) -> dict[str, LogColumn | None]:
    """The `columns` setting, by key. None for a key that must not be taken from the log."""
    mapped: dict[str, LogColumn | None] = {}
    for name, node in renamed.items():
        column = _column_called(name) or node.fail(
            f"is not a key with a unit{suggest(name, (key.column for key in _KEYS.values()))}"
        )
        if column.key.name in mapped:
            node.fail(f"{column.key.name} is given twice")
        title = node.text("a column's name")
        mapped[column.key.name] = (
            None if is_none(node) else replace(column, title=title, is_renamed=True)
        )
    return mapped


def _columns(titles: Sequence[str], mapped: Mapping[str, LogColumn | None]) -> Iterator[LogColumn]:
    for index, title in enumerate(titles):
        found = [each for each in mapped.values() if each and _words(each.title) == _words(title)]
        # In a log, a column called ip holds addresses and not the IP version.
        if not found and (own := _column_called(title)) and own.key.name not in (*mapped, "ip"):
            found = [own]
        yield from (replace(column, title=title, index=index) for column in found)


def _words(title: str) -> str:
    """`RTT (ms)`, `rtt-ms` and `rttMs` are all `rtt_ms`."""
    title = re.sub(r"^(rtt|size|loss|jitter|bandwidth|uplink)(?=[A-Z])", r"\1_", title)
    return "_".join(re.findall(r"[\w/]+|%", title.lower().replace("_", " ")))


def _column_called(title: str) -> LogColumn | None:
    words = _words(title)
    if words in _KEYS:
        return LogColumn(_KEYS[words], "", title)
    name, _, unit = words.rpartition("_")
    key, unit = _KEYS.get(name.removesuffix("_in")), _UNIT_WORDS.get(unit, unit)
    # rtt_min is a minimum, not minutes, and MBps are bytes.
    if key and isinstance(key.kind, Quantity) and unit != "min" and "Bps" not in title:
        return LogColumn(key, unit, title) if unit in key.kind.scales else None
    return None


def _check(place: str, header: Header, renamed: Mapping[str, Node]) -> None:
    titles = [title[:40] for title in header.titles[:40] if title.isprintable()]
    found = {_words(column.title) for column in header.columns}
    for node in renamed.values():
        if not is_none(node) and _words(title := node.text("a name")) not in found:
            node.fail(f"{place} has no column {title}{suggest(title, titles)}")
    if all(column.key is WEIGHT for column in header.columns):
        raise ScenarioError(
            place,
            "no column is a key with its unit, such as rtt_ms or size_bytes. Say which is which,"
            " as in `population: {file: FILE, columns: {rtt_us: tcpinfo_rtt}}`."
            f" The columns: {', '.join(titles)}",
        )
    names = [column.key.name for column in header.columns]
    for name in names:
        if names.count(name) > 1:
            raise ScenarioError(place, f"two columns give {name}; choose one under `columns`")
