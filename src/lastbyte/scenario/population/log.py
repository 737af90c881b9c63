"""Reads a log of visits. It keeps only the columns that are keys, so never an IP address."""

import csv
import re
from array import array
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np

from lastbyte.scenario.catalog import Catalog
from lastbyte.scenario.document import Node, ScenarioError
from lastbyte.scenario.population import fields
from lastbyte.scenario.population.fields import Unusable
from lastbyte.scenario.population.header import WEIGHT, Header, LogColumn, find_header
from lastbyte.textfile import read_lines

MOST_ROWS = 5_000_000
MOST_BYTES = 2**30
_LINES_FOR_HEADER = 50
_END = "\N{SYMBOL FOR END OF TEXT}" * 9
_TOTAL = re.compile(r"\s*((grand |sub)?totals?|sum(me)?|gesamt|average|mean)\W*", re.IGNORECASE)


@dataclass
class _Values:
    """One column. Each distinct text is parsed once, and `of_row` has each row's text number."""

    column: LogColumn
    texts: dict[str, int] = field(default_factory=dict)
    of_row: Any = field(default_factory=lambda: array("i"))
    values: list[Any] = field(default_factory=list)


@dataclass(frozen=True)
class Log:
    columns: Sequence[_Values]
    rows: Any
    """The numbers of the usable rows, sorted by their values."""
    weights: Any
    note: str

    def draw(self, uniform: Sequence[float]) -> dict[str, list[Any]]:
        totals = np.cumsum(self.weights)
        rows = self.rows[np.searchsorted(totals[:-1], np.array(uniform) * totals[-1], "right")]
        return {
            each.column.key.name: [each.values[text] for text in each.of_row[rows]]
            for each in self.columns
        }


def read_log(
    path: Path, renamed: Mapping[str, Node], catalog: Catalog, skipped: Collection[str]
) -> Log:
    left_out: Counter[str] = Counter()
    with closing(read_lines(path, MOST_ROWS + _LINES_FOR_HEADER, MOST_BYTES)) as lines:
        top = list(islice(lines, _LINES_FOR_HEADER))
        header = find_header(path, top, renamed)
        wanted = (column for column in header.columns if column.key.name not in skipped)
        columns = [_Values(column) for column in sorted(wanted, key=lambda c: c.key.name)]
        _collect(columns, _rows(path, header, chain(top[header.line_index + 1 :], lines), left_out))
    if all(each.column.key is WEIGHT for each in columns):
        return Log(
            [], np.zeros(1, int), np.ones(1), f"{path.name} gives no key that is still drawn."
        )
    texts = ((each.column, text) for each in columns for text in each.texts)
    mark = fields.decimal_mark(str(path), texts)
    for each in columns:
        each.values = fields.read_fields(each.column, each.texts, mark, catalog)
    rows = _usable_rows(path, columns, left_out)
    note = _note(path, header, columns, len(rows), left_out) + _count_empty_responses(columns, rows)
    return _sorted(columns, rows, note)


def _rows(
    path: Path, header: Header, lines: Iterator[str], left_out: Counter[str]
) -> Iterator[list[str]]:
    """The rows with as many fields as the header. In other rows the columns may have shifted."""
    # An unclosed quote swallows all later lines. This end marker then shows up inside a field.
    lines = chain(lines, [_END])
    reader = csv.reader(lines, delimiter=header.separator, skipinitialspace=True)
    width = max(index for index, title in enumerate(header.titles, 1) if title)
    last_line = 0
    try:
        for row in reader:
            if row == [_END]:
                return
            if row and row[-1].endswith(_END):
                raise csv.Error("it runs to the end of the file")
            spanned, last_line = reader.line_num - last_line, reader.line_num
            if not any(row) or (row[0].startswith("#") and len(row) < width):
                continue
            if len(row) < width or (len(row) > width and any(row[width:])):
                left_out["with the wrong number of fields"] += spanned
            elif _TOTAL.fullmatch(row[0]):
                left_out["with totals"] += 1
            else:
                yield row
    except csv.Error as error:
        place = f"{path}:{header.line_index + last_line + 2}"
        raise ScenarioError(
            place, f"cannot be read as CSV; is a quote left open? ({error})"
        ) from None


def _collect(columns: Sequence[_Values], rows: Iterator[list[str]]) -> None:
    while batch := list(islice(rows, 500)):
        for each in columns:
            texts, index = each.texts, each.column.index
            each.of_row.extend([texts.setdefault(row[index], len(texts)) for row in batch])
    for each in columns:
        each.of_row = np.asarray(each.of_row)


def _usable_rows(path: Path, columns: Sequence[_Values], left_out: Counter[str]) -> Any:
    usable = np.ones(len(columns[0].of_row), bool)
    faults = left_out["with the wrong number of fields"]
    examples: dict[str, str] = {}
    for each in columns:
        counts = np.bincount(each.of_row[usable], minlength=len(each.values))
        for text, value, count in zip(each.texts, each.values, counts.tolist(), strict=True):
            if value is fields.NO_UNIT:
                raise ScenarioError(f"{path}: {each.column.title}", _needs_unit(each.column, text))
            if isinstance(value, Unusable) and count:
                reason = f"with {each.column.title} {value.reason}"
                left_out[reason] += count
                if value not in (fields.BLANK, fields.NO_WEIGHT):
                    faults += count
                    examples.setdefault(reason, f" (such as {text[:40]!r})")
        usable &= np.array([not isinstance(v, Unusable) for v in each.values], bool)[each.of_row]
    if not (usable.any() or left_out.total()):
        raise ScenarioError(str(path), "has no rows below its header")
    if faults > usable.sum() or not usable.any():
        reasons = [f"{n:,} {why}{examples.get(why, '')}" for why, n in left_out.most_common()]
        raise ScenarioError(
            str(path),
            f"too few rows can be used: {usable.sum():,}, against {', '.join(reasons)}. To ignore a"
            " column, give its key as `none` under `columns`",
        )
    return np.flatnonzero(usable)


def _needs_unit(column: LogColumn, text: str) -> str:
    return (
        f"{text.strip()[:40]} needs a unit; put it in the values, or in the column's name:"
        f" `columns: {{{column.key.column}: {column.title}}}`"
    )


def _count_empty_responses(columns: Sequence[_Values], rows: Any) -> str:
    """Turns logged sizes of 0 into 1, since `size: 0` would send no request. Returns a note."""
    for each in columns:
        if each.column.key.name == "size" and each.column.is_renamed and 0 in each.values:
            count = np.array([value == 0 for value in each.values])[each.of_row[rows]].sum()
            each.values = [1 if value == 0 else value for value in each.values]
            return f" Empty responses ({count:,}) are sent as 1 byte." if count else ""
    return ""


def _note(
    path: Path, header: Header, columns: Sequence[_Values], used: int, left_out: Counter[str]
) -> str:
    sources = ", ".join(
        f"{column.key.name} from {column.title}{column.unit and f' ({column.unit})'}"
        for column in (each.column for each in columns)
    )
    indexes = {each.column.index for each in columns}
    others = [title for index, title in enumerate(header.titles) if title and index not in indexes]
    unused = ", ".join(others[:6]) + (f" and {len(others) - 6} more" if others[6:] else "")
    reasons = ", ".join(f"{count:,} {reason}" for reason, count in left_out.most_common() if count)
    note = (
        f"{path.name}: {sources}{unused and f'; not used: {unused}'}. Rows used: {used:,}."
        f" Left out: {left_out.total():,}{reasons and f' ({reasons})'}."
    )
    return "".join(filter(str.isprintable, note))


def _sorted(columns: Sequence[_Values], rows: Any, note: str) -> Log:
    """Sorts the rows, so that their order in the file does not change which visits are drawn."""
    drawn = [each for each in columns if each.column.key is not WEIGHT]
    rows = rows[np.lexsort([_ranks(each.values)[each.of_row[rows]] for each in drawn])]
    weights = np.ones(len(rows))
    for each in columns:
        if each.column.key is WEIGHT:
            weights = _ranks(each.values)[each.of_row[rows]]
    return Log(drawn, rows, weights, note)


def _ranks(values: Sequence[Any]) -> Any:
    """Sort keys: a number is its own, and a name gets its alphabetical rank."""
    plain = [0 if isinstance(v, Unusable) else getattr(v, "name", v) for v in values]
    ranks = np.array(plain)
    return ranks if ranks.dtype.kind in "if" else np.unique(ranks, return_inverse=True)[1]
