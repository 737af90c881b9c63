"""One line of the doctor's report."""

from collections.abc import Iterator, Mapping, Sequence
from enum import StrEnum
from typing import NamedTuple

COLUMN_WIDTH = 38


class Verdict(StrEnum):
    """From best to worst."""

    OK = "ok"
    NOTE = "note"  # a run works, but something would make it better
    FAULT = "fault"


class Finding(NamedTuple):
    subject: str
    verdict: Verdict | None
    """None for a heading."""
    detail: str


def judged(subject: str, fine: bool, detail: str, remedy: str, otherwise: Verdict) -> Finding:
    return (
        Finding(subject, Verdict.OK, detail)
        if fine
        else Finding(subject, otherwise, f"{detail}: {remedy}")
    )


def side_by_side(columns: Mapping[str, Sequence[Finding]]) -> Iterator[Finding]:
    """A line for each subject, with a column for each back end, and then what to do."""
    yield Finding("Back end", None, _in_columns(list(columns)))
    tables = [{finding.subject: finding for finding in column} for column in columns.values()]
    for subject in dict.fromkeys(subject for table in tables for subject in table):
        row = [table.get(subject, Finding(subject, Verdict.OK, "")) for table in tables]
        worst = max((each.verdict for each in row if each.verdict), key=list(Verdict).index)
        yield Finding(subject, worst, _in_columns([finding.detail for finding in row]))
    for name, column in columns.items():
        if faults := [each.subject.lower() for each in column if each.verdict == Verdict.FAULT]:
            remedy = "try again when the machine is idle, or use the other --link"
            yield Finding(name, Verdict.FAULT, f"failed on {', '.join(faults)}: {remedy}")


def _in_columns(texts: Sequence[str]) -> str:
    return "  ".join(text.ljust(COLUMN_WIDTH) for text in texts).rstrip()
