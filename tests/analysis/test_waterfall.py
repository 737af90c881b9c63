"""The critical path of a page, from made-up times."""

import pytest

from lastbyte.analysis.trace.page_load import PageLoad, Phase
from lastbyte.scenario.pages.page import Page, PageRequest

MS = 1_000_000


def load(protocol, connections, requests, status="ok"):
    """A connection is its origin and three times. A request is `after`, a connection and four."""
    names = ("opened", "connected", "done"), ("due", "sent", "first_byte", "last_byte")

    def timed(keys, times):
        return {key: time * MS for key, time in zip(keys, times, strict=True)}

    waterfall = {
        "connections": [
            {"origin": origin, "bytes_down": 9, **timed(names[0], times)}
            for origin, *times in connections
        ],
        "requests": [{"connection": on, **timed(names[1], times)} for _, on, *times in requests],
    }
    asked = tuple(PageRequest(connections[on][0], 1, after, 0) for after, on, *_ in requests)
    end = {"ttlb_ms": max(each[-1] for each in requests)} if status == "ok" else {"elapsed_ms": 99}
    row = {"status": status, "waterfall": waterfall, **end}
    return PageLoad({"protocol": protocol, "rtt_ms": 10}, Page("p", asked), row, ([], []), "")


DOCUMENT = (None, 0, 0, 20, 30, 31)
CONNECTIONS = [(0, 0, 10, 20), (1, 35, 45, 65), (2, 31, 41, 51)]


@pytest.mark.parametrize(
    ("protocol", "later", "lines", "origins"),
    [
        # The last request waited for a handshake that an earlier one had begun.
        ("h2", [(0, 1, 35, 35, 75, 75), (0, 1, 60, 60, 75, 80)], {0, 1, 2}, [0, 1]),
        # It waited for its connection to be free.
        ("h1", [(0, 1, 35, 65, 75, 90), (0, 1, 40, 90, 100, 101)], {0, 1, 2}, [0, 1]),
        # Its response was queued behind a long one, so what led to the request does not matter.
        (
            "h2",
            [(0, 1, 35, 35, 75, 200), (0, 2, 31, 31, 61, 62), (2, 1, 70, 70, 200, 201)],
            {0, 1, 3},
            [0, 1],
        ),
        # It found its connection open and idle.
        ("h2", [(0, 2, 31, 31, 61, 62), (1, 0, 70, 70, 80, 81)], {0, 1, 2}, [0, 2]),
    ],
)
def test_the_path_has_every_moment_once(protocol, later, lines, origins):
    seen = load(protocol, CONNECTIONS, [DOCUMENT, *later])
    path = seen.critical_path
    assert [each.start for each in path] == [0, *(each.stop for each in path[:-1])]
    assert path[-1].stop == seen.end_ms
    assert {each.request for each in path} == lines
    assert [handshake.origin for _, handshake in seen.critical_handshakes] == origins


def test_a_failed_load_is_drawn_as_far_as_it_came():
    requests = [DOCUMENT, (0, 1, 35, 35, 0, 0), (1, -1, 0, 0, 0, 0)]
    seen = load("h2", [CONNECTIONS[0], (1, 35, 45, 0)], requests, "timeout")
    drawn = [[s[:3] for s in seen.stretches(each) if s.length] for each in seen.requests[1:]]
    assert drawn == [[(Phase.QUEUED, 35, 99), (Phase.TCP, 35, 45), (Phase.TLS, 45, 99)], []]
    assert seen.time_by_cause[Phase.UNFINISHED] == 99
