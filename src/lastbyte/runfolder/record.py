"""Reads `run.json`, checks it, and brings that of an older run up to date."""

import json
import re
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

from lastbyte.errors import UsageError
from lastbyte.scenario import Scenario, ScenarioError
from lastbyte.scenario.key import CONTROL
from lastbyte.textfile import read_file

FORMAT = 2
RECORD = "run.json"
JOURNAL = ".run.journal"
"""The counts that changed since the record was saved, so that a kill does not lose them."""

_NOT_TEXT = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f\ud800-\udfff]")
_OPTIONAL = ("hosts", "measured")
Record = dict[str, Any]


def read_record(path: Path) -> Record:
    """The record as this version would have written it."""
    file = path / RECORD
    try:
        file.stat()
    except OSError as error:
        raise UsageError(f"{path} is not a run folder: {RECORD}: {error.strerror}") from None
    try:
        return _checked(json.loads(read_file(file), parse_float=_number), path)
    except ScenarioError as error:
        problem = CONTROL.sub(lambda found: repr(found[0])[1:-1], str(error))
        problem = problem.removeprefix(f"{RECORD}: ")
        raise UsageError(f"{file}: {problem}") from None
    except json.JSONDecodeError as error:
        raise UsageError(f"{file}:{error.lineno}: is damaged: {error.msg}") from None
    except KeyError as error:
        raise UsageError(f"{file} is damaged: {error} is missing or unknown") from None
    except (ValueError, LookupError, TypeError, AttributeError, ArithmeticError, RecursionError):
        raise UsageError(f"{file} is damaged, or is not lastbyte's") from None


def planned_samples(record: Mapping[str, Any]) -> list[int]:
    """How many samples each cell has when the run is finished."""
    scenario = record["scenario"]
    numbers = map(str, range(len(scenario["cells"])))
    return [record["settled"].get(number, scenario["samples"]) for number in numbers]


def _number(text: str) -> float:
    """Some tools save 48 as 48.0."""
    return int(number) if (number := float(text)).is_integer() else number


def _checked(stored: Record, path: Path) -> Record:
    if stored["format"] > FORMAT:
        raise UsageError(
            f"{path} has format {stored['format']}, and this lastbyte reads up to format {FORMAT}:"
            " upgrade lastbyte"
        )
    record: Record = {"remeasured": {}, "settled": {}, "redone_cells": []} | stored
    scenario = Scenario.from_resolved(record.pop("scenario"))
    for name, cell, count in _journal(path / JOURNAL):
        record[name][cell] = count
    for name, is_valid in _checks(scenario).items():
        if (name in record or name not in _OPTIONAL) and not is_valid(record.get(name)):
            raise ScenarioError(name, f"is damaged: it cannot be {record.get(name)!r:.80}")
    resolved = scenario.resolved()
    _refuse_control_characters([record, resolved["source"]])
    return record | {"scenario": resolved}


def _journal(file: Path) -> Iterator[list[Any]]:
    if file.exists():
        # What follows the last newline was torn by a kill.
        yield from map(json.loads, read_file(file).split(b"\n")[:-1])


def _checks(scenario: Scenario) -> dict[str, Callable[[Any], object]]:
    cells = set(map(str, range(len(scenario.cells))))

    def counts(value: Any, least: int, most: float) -> bool:
        return value.keys() <= cells and all(_is_count(n, least, most) for n in value.values())

    return {
        "finished": lambda value: isinstance(value, bool),
        "started": lambda value: isinstance(value, str),
        "link": lambda value: isinstance(value, str) and value.isalnum(),
        "wall_s": lambda value: isinstance(value, int | float) and 0 <= value < 1e9,
        "lanes": lambda value: value is None or _is_count(value, 1),
        "peak_lanes": _is_count,
        "real_time": lambda value: isinstance(value, bool),
        **dict.fromkeys(["versions", "machine", "tcp"], lambda value: isinstance(value, dict)),
        "hosts": lambda value: all(isinstance(each, dict) for each in value.values()),
        "remeasured": lambda value: counts(value, 0, 1e18),
        "settled": lambda value: counts(value, 1, scenario.samples),
        "redone_cells": lambda value: all(_is_count(n, 0, len(cells) - 1) for n in value),
        "measured": lambda value: all(isinstance(name, str) for name in value),
    }


def _is_count(value: object, least: int = 0, most: float = 1e18) -> bool:
    return type(value) is int and least <= value <= most


def _refuse_control_characters(value: object) -> None:
    """Parts of the record are printed, and a terminal would obey an escape sequence in them."""
    if isinstance(value, dict | list | tuple):
        for item in value.items() if isinstance(value, dict) else value:
            _refuse_control_characters(item)
    elif isinstance(value, str) and _NOT_TEXT.search(value):
        raise ScenarioError(f"{value!r:.80}", "holds a control character")
