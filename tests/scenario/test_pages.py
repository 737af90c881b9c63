"""Reading pages: HAR files as recorders write them, the catalog, and the run's record."""

import json
import time
from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lastbyte.scenario import Scenario, ScenarioError, load
from lastbyte.scenario.document import Node
from lastbyte.scenario.pages.har import MOST_FILE_BYTES, read_har

START = datetime(2026, 1, 1, tzinfo=UTC)
HOME = "https://secret.example/"


def entry(url, start=0, time=10, status=200, response=None, **more):
    return {
        "startedDateTime": (START + timedelta(milliseconds=start)).isoformat(),
        "time": time,
        "request": {"method": "GET", "url": url, "cookies": [{"name": "id", "value": "secret"}]},
        "response": {"status": status} | ({"_transferSize": 100} if response is None else response),
        **more,
    }


def write(folder, *entries, encoding="utf-8", **log):
    text = json.dumps({"log": {"entries": entries, **log}})
    (folder / "visit.har").write_text(text, encoding=encoding)
    return folder / "visit.har"


def read(folder, *entries, number=1, **log):
    return read_har(write(folder, *entries, **log), number, "visit.har", Node("", "here"))


def scenario(folder, grid, top="", **options):
    text = f"{top}\ngrid: {{group: x25519, chain: p256, rtt: 10ms, {grid}}}"
    (folder / "s.yaml").write_text(text)
    return load(str(folder / "s.yaml"), **options)


def waits(page):
    return [(request.after, request.pause_ms) for request in page.requests]


@pytest.mark.parametrize(
    "initiator",
    [
        HOME,
        {"type": "parser", "url": HOME + "#top"},
        {"type": "script", "stack": {"callFrames": [{"url": ""}, {"url": HOME}]}},
        {"stack": {"callFrames": [], "parent": {"callFrames": [{"url": HOME}]}}},
    ],
)
def test_an_initiator_wins_over_the_recorded_order(tmp_path, initiator):
    late = entry("https://b.example/", 50, _initiator=initiator)
    page = read(tmp_path, late, entry(HOME), entry(HOME + "a", 15), entry(HOME + "b", 70))
    assert waits(page) == [(None, 0), (0, 5), (0, 40), (2, 10)]
    assert [request.origin for request in page.requests] == [0, 0, 1, 0]


def test_a_request_that_began_during_the_document_waits_for_its_end(tmp_path):
    page = read(tmp_path, entry(HOME, time=90), entry(HOME + "a", 20), entry(HOME + "b", 40))
    assert waits(page) == [(None, 0), (0, 0), (0, 0)]


def test_a_burst_to_one_origin_is_sent_in_the_order_in_which_it_ended(tmp_path):
    def asked(start, end):
        return entry(f"{HOME}{start}", start, end - start, _initiator=HOME)

    page = read(tmp_path, entry(HOME), asked(20, 400), asked(21, 90), asked(25, 80), asked(99, 120))
    assert [round(pause) for _, pause in waits(page)] == [0, 15, 11, 10, 89]


def test_redirects_lead_to_the_document_and_plain_http_pays_no_handshake(tmp_path):
    def to(target):
        return {"status": 301, "response": {"redirectURL": target, "headersSize": 200}}

    page = read(
        tmp_path,
        entry("http://old.example/", **to("https://old.example/")),
        entry("https://old.example/", 10, **to("//secret.example:443/")),
        entry("https://secret.example:443/", 21),
        entry(HOME + "a", 25, _initiator="https://old.example/"),
    )
    assert (waits(page), page.document, page.origins) == ([(None, 0), (0, 1), (1, 0)], 1, 2)
    assert "left out: 1 without TLS" in page.reading


@pytest.mark.parametrize(
    "unsent",
    [
        {"_fromCache": "disk"},
        {"response": {"_transferSize": 0, "content": {"size": 9}}},
        {"response": {"bodySize": 0, "content": {"size": 9}}},
        {"status": 0},
    ],
)
def test_what_never_crossed_the_network_becomes_part_of_a_pause(tmp_path, unsent):
    script = entry("https://cdn.example/", 12, _initiator=HOME, **unsent)
    data = entry(HOME + "data", 40, _initiator="https://cdn.example/")
    page = read(tmp_path, entry(HOME), script, entry("data:image/png,x", 13), data)
    assert (waits(page), page.origins) == ([(None, 0), (0, 30)], 1)
    assert "1 not HTTP" in page.reading


def test_requests_of_a_cached_document_start_together(tmp_path):
    rest = [entry(HOME + "a", 20, 50), entry(HOME + "b", 23, 50)]
    assert waits(read(tmp_path, entry(HOME, _fromCache="disk"), *rest)) == [(None, 0), (None, 3)]


LENGTH = {"headers": [{"name": "Content-Length", "value": "700"}]}
CONTENT = {"content": {"size": 9000, "compression": 1000}}


@pytest.mark.parametrize(
    ("keys", "size"),
    [
        ({"response": {"_transferSize": 500, "bodySize": 9000, **CONTENT}}, 500),
        ({"response": {"bodySize": 0, "headersSize": 50}, "_bytesIn": "600"}, 600),
        ({"response": {"_transferSize": -1, "bodySize": 400, "headersSize": 50, **CONTENT}}, 450),
        ({"response": {"bodySize": -1, "headersSize": -1, **LENGTH, **CONTENT}}, 700),
        ({"response": {"bodySize": 0, "headersSize": 50, **LENGTH, **CONTENT}, "status": 304}, 50),
        ({"response": {"bodySize": None, **CONTENT}}, 8000),
    ],
)
def test_a_size_is_the_bytes_on_the_wire(tmp_path, keys, size):
    page = read(tmp_path, entry(HOME, **keys))
    assert page.size_bytes == size
    assert ("without a size on the wire" in page.reading) == (size == 8000)


def test_playwright_counts_a_handshake_twice(tmp_path):
    entries = entry(HOME, time=50, timings={"ssl": 20}), entry(HOME + "a", 35)
    assert waits(read(tmp_path, *entries, creator={"name": "Playwright"}))[1] == (0, 5)


def test_one_page_of_several_is_read(tmp_path):
    entries = [entry(HOME, pageref="a"), entry(HOME, 900, pageref="b"), entry(HOME + "x", 950)]
    write(tmp_path, *entries)
    first, second = (c.page for c in scenario(tmp_path, "page: [visit.har, visit.har#2]").cells)
    assert (len(first.requests), len(second.requests)) == (1, 2)
    assert "page 1 of 2" in first.reading
    with pytest.raises(ScenarioError, match="has 2 pages, and no page 3"):
        read(tmp_path, *entries, number=3)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_only_sizes_and_the_graph_reach_the_record(tmp_path, encoding):
    write(tmp_path, entry(HOME), entry(HOME + "secret", 30), encoding=encoding)
    loaded = scenario(tmp_path, "page: visit.har")
    record = json.dumps(loaded.resolved())
    assert "secret" not in record
    assert waits(loaded.cells[0].page) == [(None, 0), (0, 20)]
    assert Scenario.from_resolved(json.loads(record)).cells == loaded.cells


@pytest.mark.parametrize(
    "damage",
    [
        {"after": 1},
        {"after": -1},
        {"size_bytes": "1\t--x"},
        {"size_bytes": 2**31},
        {"origin": 9},
        {"pause_ms": float("nan")},
        {"url": ""},
    ],
)
def test_a_strangers_page_is_checked(tmp_path, damage):
    record = json.loads(json.dumps(scenario(tmp_path, "page: three-origins").resolved()))
    record["pages"][0]["requests"][1] |= damage
    with pytest.raises(ScenarioError, match="pages"):
        Scenario.from_resolved(record)


@pytest.mark.parametrize(
    ("entries", "cause"),
    [
        ([], "has 0 entries"),
        ([entry(HOME)] * 1001, "1,001 requests"),
        ([{}] * 20_001, "20,001 entries"),
        ([entry(HOME), {"time": 1}], "entry 2 of the file has no 'startedDateTime'"),
        ([entry(HOME, time="soon")], "entry 1 of the file is malformed"),
        ([entry(HOME, response={"_transferSize": 2**31})], "the limit is 1 GiB"),
        ([entry(HOME, _fromCache="memory")], "with the cache disabled"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(tmp_path, entries, cause):
    with pytest.raises(ScenarioError, match=cause):
        read(tmp_path, *entries)


def test_a_file_past_the_limit_is_not_read(tmp_path):
    with (tmp_path / "visit.har").open("wb") as file:
        file.truncate(MOST_FILE_BYTES + 1)
    began = time.monotonic()
    with pytest.raises(ScenarioError, match="larger than the limit"):
        scenario(tmp_path, "page: visit.har")
    assert time.monotonic() - began < 10


URLS = st.sampled_from([HOME, HOME + "a", "https://b.example/", "http://c.example/", "blob:x"])
ODD = st.sampled_from([None, -1, 0, 5, "7", "x", 1e400, [], {}, {"url": 3}, {"callFrames": 1}])
ENTRIES = st.builds(
    entry,
    URLS,
    st.integers(0, 50),
    st.integers(0, 50) | ODD,
    st.sampled_from([200, 200, 302, 304, 0]),
    st.fixed_dictionaries({}, optional={"redirectURL": URLS, "bodySize": ODD, "content": ODD}),
    _initiator=URLS | ODD,
)


@settings(max_examples=150)
@given(st.lists(ENTRIES, min_size=1, max_size=5))
def test_any_entries_give_a_graph_without_cycles_or_a_message(tmp_path_factory, entries):
    try:
        page = read(tmp_path_factory.getbasetemp(), *entries)
    except ScenarioError as error:
        assert any(cause in str(error) for cause in ("malformed", "crossed the network"))
    else:
        assert all(after is None or after < n for n, (after, _) in enumerate(waits(page)))


def test_a_scenario_writes_its_own_page(tmp_path):
    lines = "a: {origin: x, size: 5, count: 2}, b: {origin: y, size: 1KB, after: a, pause: 3ms}"
    top = f"catalog: {{pages: {{mine: {{requests: {{{lines}}}}}}}}}"
    [cell] = scenario(tmp_path, "page: mine", top).cells
    assert cell.page.requests == ((0, 5, None, 0), (0, 5, None, 0), (1, 1000, 1, 3))
    assert (cell.columns()["page"], cell.columns()["size_bytes"]) == ("mine", None)
    with pytest.raises(ScenarioError, match="b is not an earlier request"):
        scenario(tmp_path, "page: mine", top.replace("after: a", "after: b"))


@pytest.mark.parametrize(
    ("grid", "top", "cause"),
    [
        ("page: light, size: 1KB", "", "size: a page has its own"),
        ("page: light, requests: 2", "", "requests: a page has its own"),
        ("page: light", "population: {size: {1KB: 1, 2KB: 1}}", "web-networks"),
        ("page: medain", "", "median"),
        ("page: absent.har", "", "No such file"),
        ("page: ./s.yaml", "", "not a HAR file"),
    ],
)
def test_a_page_that_cannot_be_loaded_is_refused(tmp_path, grid, top, cause):
    with pytest.raises(ScenarioError, match=cause):
        scenario(tmp_path, grid, top)


def test_setting_a_page_replaces_the_sizes(tmp_path):
    [cell] = scenario(tmp_path, "size: [1, 2], requests: 2", overrides=["page=median"]).cells
    assert (len(cell.page.requests), cell.page.origins) == (70, 12)
