"""What the page of a trace shows of a page load and its baseline."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from matplotlib.ticker import MaxNLocator

from lastbyte.analysis.text import wording
from lastbyte.analysis.text.page import Entry, Table
from lastbyte.analysis.trace import story
from lastbyte.analysis.trace.page_load import PageLoad, Phase, Request, Stretch
from lastbyte.analysis.trace.story import Traced


class Bar(NamedTuple):
    """`left` and `width` are in percent of the time axis."""

    kinds: str
    left: float
    width: float
    tip: str


class Line(NamedTuple):
    origin: str
    size: str
    bars: list[Bar]
    marker: Bar | None
    """The number of a handshake on the critical path."""
    is_critical: bool


def content(traces: Sequence[Traced[PageLoad]], scenario: Mapping[str, Any]) -> dict[str, Any]:
    axis_ms = max(each.connection.end_ms for each in traces)
    ticks = MaxNLocator(5, steps=[1, 2, 5, 10]).tick_values(0, axis_ms)
    return story.opening(traces, scenario, {phase: _kind(phase) for phase in Phase}) | {
        "summaries": [summary(each) for each in traces],
        "ticks": [
            (100 * tick / axis_ms, f"{tick / 1000:g} s") for tick in ticks if tick <= axis_ms
        ],
        "legend": [(_kind(phase), phase) for phase in Phase if phase != Phase.UNFINISHED],
        "panels": [
            (
                each,
                story.facts(each) | {"Connections": f"{len(each.connection.handshakes):,}"},
                [_line(each.connection, one, axis_ms) for one in each.connection.requests],
                100 * each.connection.end_ms / axis_ms,
                _handshakes(each.connection),
            )
            for each in traces
        ],
    }


def summary(traced: Traced[PageLoad]) -> str:
    load = traced.connection
    if not load.critical_handshakes:
        return story.summary(traced)
    return (
        f"{story.summary(traced)} It waited for {len(load.critical_handshakes)} of its"
        f" {wording.counted(len(load.handshakes), 'handshake')}."
    )


def _kind(phase: Phase) -> str:
    return phase.name.lower()


def _line(load: PageLoad, request: Request, axis_ms: float) -> Line:
    def bar(stretch: Stretch, kinds: str = "") -> Bar:
        tip = f"{stretch.phase}: {wording.milliseconds(stretch.length)}"
        left, width = (100 * time / axis_ms for time in (stretch.start, stretch.length))
        return Bar(f"{_kind(stretch.phase)} {kinds}", left, width, tip)

    asked = load.page.requests[request.number]
    critical = [each for each in load.critical_path if each.request == request.number]
    bars = [bar(each) for each in load.stretches(request) if each.length > 0]
    markers = (
        bar(stretch)._replace(tip=str(count))
        for count, (stretch, _) in enumerate(load.critical_handshakes, 1)
        if stretch.request == request.number
    )
    return Line(
        "document" if request.number == load.page.document else f"origin {asked.origin + 1}",
        f"{asked.size_bytes / 1000:,.1f}",
        [*bars, *(bar(each, "critical") for each in critical)],
        next(markers, None),
        bool(critical),
    )


def _handshakes(load: PageLoad) -> Table:
    return Table(["Handshake", "Origin", "From, ms", "TLS, ms", "Bytes down"], list(_rows(load)))


def _rows(load: PageLoad) -> Iterator[list[Entry]]:
    for count, (stretch, handshake) in enumerate(load.critical_handshakes, 1):
        yield [
            *(Entry(str(number), order=number) for number in (count, handshake.origin + 1)),
            *(Entry(wording.number(time), order=time) for time in (stretch.start, stretch.length)),
            Entry(f"{handshake.bytes_down:,}", order=handshake.bytes_down),
        ]
