"""What the page and the terminal say of a traced sample and its baseline."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Generic, NamedTuple, TypeVar

from lastbyte.analysis.text import wording
from lastbyte.analysis.text.labels import STAND_IN
from lastbyte.analysis.text.page import Entry, Table
from lastbyte.analysis.trace.causes import Cause
from lastbyte.analysis.trace.choice import Choice
from lastbyte.analysis.trace.connection import Connection, length
from lastbyte.analysis.trace.timeline import Axis, Timeline, kind

NOTABLE_SHARE = 0.05
Seen = TypeVar("Seen")
"""A connection, or the load of a page."""


class Traced(NamedTuple, Generic[Seen]):
    choice: Choice
    connection: Seen
    tries: int
    same_losses: bool
    same_time: bool
    lagged: bool

    @property
    def name(self) -> str:
        return f"{self.choice.contender} (cell {self.choice.cell})"


def content(traces: Sequence[Traced[Connection]], scenario: Mapping[str, Any]) -> dict[str, Any]:
    axis = Axis([each.connection for each in traces])
    return opening(traces, scenario, {cause: kind(cause) for cause in Cause}) | {
        "summaries": [summary(each) for each in traces],
        "panels": [
            (
                each,
                facts(each) | _packets(each.connection),
                Timeline(each.connection, axis),
                _waits(each.connection),
            )
            for each in traces
        ],
    }


def opening(
    traces: Sequence[Traced[Any]], scenario: Mapping[str, Any], kinds: Mapping[Any, str]
) -> dict[str, Any]:
    """The heading and the table of causes. `kinds` has each cause's class in the style sheet."""
    first = traces[0].choice
    causes = [c for c in kinds if any(each.connection.time_by_cause[c] for each in traces)]
    return {
        "title": f"Cell {first.cell}, sample {first.sample}",
        "setting": f"{scenario.get('title') or scenario['name']}: {first.setting}.",
        "stand_in": STAND_IN if any(each.connection.cell["stand_in"] for each in traces) else "",
        "notices": list(notices(traces)),
        "causes": [(kinds[cause], cause, _times(traces, cause)) for cause in causes],
        "totals": _times(traces, None),
    }


def summary(traced: Traced[Any]) -> str:
    connection = traced.connection
    shares = sorted(connection.time_by_cause.items(), key=lambda pair: -pair[1])
    notable = [
        f"{cause} {wording.milliseconds(time)}"
        for cause, time in shares
        if time >= NOTABLE_SHARE * connection.end_ms
    ]
    return f"{traced.name} {_outcome(connection.row)}: {wording.listed(notable)}."


def notices(traces: Sequence[Traced[Any]]) -> Iterator[str]:
    """A warning for each way in which the replay differs from the run's connection."""
    if not all(each.same_losses for each in traces):
        yield (
            "This replay cannot repeat the run's losses and jitter, because netem takes no seed"
            " for a connection. It shows another connection on the same link. To trace the same"
            " sample, make the run with --link tun."
        )
    for each in traces:
        if each.lagged:
            yield (
                f"This machine held up the replay of {each.name} for"
                f" {wording.milliseconds(each.connection.row['lag_ms'])}, which is over the lag"
                " budget. Single packets' times may be off by that much: stop other work."
            )
        if not each.choice.row:
            yield f"The run has no such sample of {each.name} to check its replay against."
        elif not each.same_time:
            yield (
                f"The replay of {each.name} did not repeat the time. In the run it"
                f" {_outcome(each.choice.row)}; the nearest of {each.tries} replays"
                f" {_outcome(each.connection.row)}."
            )
        elif each.same_losses and _resent(each.choice.row) != _resent(each.connection.row):
            yield (
                f"The replay of {each.name} repeated the time but not the number of"
                " retransmissions, so it lost or resent other packets than the run did."
            )


def _outcome(row: Mapping[str, Any]) -> str:
    if row["status"] == "ok":
        return f"took {wording.milliseconds(row['ttlb_ms'])}"
    return f"failed ({row['status']})"


def _times(traces: Sequence[Traced[Any]], cause: str | None) -> list[str]:
    """Formats each trace's time for a cause (None: the total), and their difference."""
    connections = [each.connection for each in traces]
    times = [each.time_by_cause[cause] if cause else each.end_ms for each in connections]
    return [*map(wording.number, times), *(wording.number(times[0] - t, "+") for t in times[1:])]


def facts(traced: Traced[Any]) -> dict[str, str]:
    row = traced.choice.row
    chosen = f", the nearest of {traced.tries} tries" if traced.tries > 1 else ""
    return {
        "In the run": f"{_course(row)}, {traced.choice.rank}" if row else "not measured",
        "This replay": _course(traced.connection.row) + chosen,
    }


def _packets(connection: Connection) -> dict[str, str]:
    packets = connection.packets
    return {"Packets": f"{len(packets):,} sent, {sum(each.lost for each in packets):,} lost"}


def _course(row: Mapping[str, Any]) -> str:
    if "retransmissions_down" not in row:  # the user's server does not report them
        return _outcome(row)
    return f"{_outcome(row)} with {wording.counted(_resent(row), 'retransmission')}"


def _resent(row: Mapping[str, Any]) -> int:
    return int(row["retransmissions_up"] + row.get("retransmissions_down", 0))


def _waits(connection: Connection) -> Table:
    def number(value: float) -> Entry:
        return Entry(wording.number(value), order=value)

    rows = [
        [
            number(run[0].start),
            number(length(run)),
            Entry(run[0].cause),
            Entry(connection.describe(run), tone="prose"),
        ]
        for run in connection.long_waits
    ]
    return Table(["From, ms", "For, ms", "Cause", "What happened"], rows)
