"""Reads the fields of a log, whose numbers may have any decimal mark or thousands separator."""

import re
from collections import Counter
from collections.abc import Iterable
from typing import Any, NamedTuple
from unicodedata import normalize

from lastbyte.scenario.catalog import Catalog
from lastbyte.scenario.document import Node, ScenarioError
from lastbyte.scenario.population.header import WEIGHT, LogColumn
from lastbyte.scenario.values import Quantity

_BLANKS = {"", "-", "--", "\N{EN DASH}", "\N{EM DASH}", "?", "\\n"}
_BLANKS |= {"na", "n/a", "#n/a", "nan", "nil", "none", "null"}
_QUANTITY = re.compile(r"([-+]?[\d.,][\d.,\s'’]*(?:[eE][-+]?\d+)?)\s*(\D*)", re.ASCII)
_NUMBER = {
    mark: re.compile(
        rf"[-+]?(\d*|[1-9]\d{{0,2}}(?:[{other} '’]\d{{3}})+|[1-9]\d?(?:,\d\d)+,\d{{3}})"
        rf"([{mark}]\d*)?([eE][-+]?\d+)?"
    )
    for mark, other in (".,", ",.")
}


class Unusable(NamedTuple):
    """Why a field cannot be used."""

    reason: str


BLANK = Unusable("blank")
NO_UNIT = Unusable("without a unit")
NO_WEIGHT = Unusable("0")


def decimal_mark(place: str, texts: Iterable[tuple[LogColumn, str]]) -> str:
    """Infers the log's decimal mark from its numbers. `1,234` alone is ambiguous."""
    votes: Counter[str] = Counter()
    doubtful = None
    for column, text in texts:
        if ("," in text or "." in text) and (match := _split(text)):
            marks = [mark for mark in ".," if _NUMBER[mark].fullmatch(match[1].strip())]
            if len(marks) == 2 and _counts_whole_units(column, match[2]):
                marks = [mark for mark in marks if mark not in text]
            if len(marks) == 1:
                votes[marks[0]] += 1
            elif marks and "," in text:
                doubtful = f"{column.title} {text.strip()}"
    if doubtful and not votes:
        raise ScenarioError(
            place,
            f"the comma in {doubtful} could mark decimals or thousands; save the log with decimal"
            " points and no thousands separators",
        )
    return "," if votes[","] > votes["."] else "."


def _counts_whole_units(column: LogColumn, unit: str) -> bool:
    kind = column.key.kind
    return isinstance(kind, Quantity) and kind.whole and _scale(kind, unit or column.unit) == 1


def _split(text: str) -> re.Match[str] | None:
    return _QUANTITY.fullmatch(_tidy(text))


def _tidy(text: str) -> str:
    return " ".join(normalize("NFKC", text).split()).removesuffix(".")


def _scale(kind: Quantity, unit: str) -> float | None:
    if kind.whole and not unit:
        return 1
    scale = kind.scales.get(unit) or kind.scales.get(unit.lower())
    return float(scale) if scale else None


def read_fields(column: LogColumn, texts: Iterable[str], mark: str, catalog: Catalog) -> list[Any]:
    """A value or an `Unusable` for each text."""
    kind = column.key.kind
    if type(kind) is not Quantity:  # An IP version is a number, but is chosen like a name.
        return [_name(column, text, catalog) for text in texts]
    reader = _Numbers(column, kind, mark)
    return list(map(reader.read, texts))


def _name(column: LogColumn, text: str, catalog: Catalog) -> Any:
    if text.strip().lower() in _BLANKS:
        return BLANK
    try:
        return catalog.read(column.key, Node(_tidy(text)))
    except ScenarioError:
        return Unusable("unknown")


class _Numbers:
    def __init__(self, column: LogColumn, kind: Quantity, mark: str) -> None:
        self._column, self._kind, self._mark = column, kind, mark
        self._low, self._high = map(float, kind.limits)
        self._scale = _scale(kind, column.unit)

    def read(self, text: str) -> float | Unusable:
        if text.isascii() and text.replace(self._mark, "", 1).isdigit():
            return self._checked(float(text.replace(",", ".")), self._scale)  # The usual case.
        if text.strip().lower() in _BLANKS:
            return BLANK
        match = _split(text)
        if not (match and _NUMBER[self._mark].fullmatch(digits := match[1].strip())):
            return Unusable("not a number")
        try:
            number = float(re.sub(rf"[^-+\deE{self._mark}]", "", digits).replace(",", "."))
        except ValueError:
            return Unusable("not a number")
        scale = _scale(self._kind, match[2]) if match[2] else self._scale
        return (
            Unusable("in an unknown unit")
            if match[2] and not scale
            else self._checked(number, scale)
        )

    def _checked(self, number: float, scale: float | None) -> float | Unusable:
        if number and scale is None:
            return NO_UNIT
        number *= scale or 0
        if not self._low <= number <= self._high:
            return Unusable(f"outside {self._kind.low} to {self._kind.high}")
        if self._column.key is WEIGHT:
            return number or NO_WEIGHT
        number = round(number, 0 if self._kind.whole else 6)
        return int(number) if number.is_integer() else number
