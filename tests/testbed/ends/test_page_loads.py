"""Whole pages over real links, and what the report and a trace make of them."""

import os
import signal
import subprocess
import time
from dataclasses import replace

import pandas as pd
import pytest
from lanes import in_sandbox, start_crew
from sweeps import ANY_LAG, lastbyte, sweep, write_scenario

from lastbyte.commands import tracing
from lastbyte.scenario import Link
from lastbyte.scenario.catalog import Catalog
from lastbyte.testbed.sweep.job import Job

RTT_MS = 100
CATALOG = """
catalog:
  pages:
    wide:
      requests:
        document: {origin: a, size: 100}
        images: {origin: b, size: 0, after: document, pause: 200ms, count: 12}
    crowded:
      requests:
        document: {origin: a, size: 100}
        early: {origin: b, size: 20KB, pause: 1ms, count: 9}
        images: {origin: a, size: 2KB, after: document, count: 300}
"""


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pages")
    text = f"""{ANY_LAG}{CATALOG}
samples: 8
configs:
  classical: {{group: x25519, chain: p256}}
  mldsa: {{group: X25519MLKEM768, chain: {{key: mldsa44, scts: 2}}}}
  wider: {{group: X25519MLKEM768, chain: {{key: mldsa44, scts: 2}}, initcwnd: 20}}
grid:
  - {{rtt: {RTT_MS}ms, protocol: [h1, h2], page: three-origins}}
  - {{rtt: {RTT_MS}ms, protocol: [h1, h2], page: wide, config: classical}}
"""
    lastbyte("run", write_scenario(folder, text), "--out", folder / "run")
    return folder / "run"


@pytest.fixture(scope="module")
def cells(run):
    rows = pd.read_csv(run / "samples.csv")
    return rows.groupby(["page", "config", "protocol"]).median(numeric_only=True)


def round_trips(times):
    return list((times / RTT_MS).round())


@pytest.mark.parametrize(("config", "lost"), [("classical", 0), ("mldsa", 3), ("wider", 0)])
def test_each_origin_in_a_row_pays_for_the_handshake_again(cells, config, lost):
    own = cells.loc["three-origins", config]
    assert round_trips(own["ttlb_ms"]) == [9 + lost] * 2
    assert round_trips(own["ttfb_ms"]) == [3 + lost / 3] * 2
    assert list(own["connections"]) == [3, 3]


def test_an_origin_gets_six_connections_on_h1_and_one_on_h2(cells):
    own = cells.loc["wide", "classical"]
    assert list(own["connections"]) == [1 + 6, 1 + 1]
    # The document, the pause and the handshakes, and then the twelve requests six at a time.
    assert round_trips(own["ttlb_ms"]) == [3 + 2 + 2 + 2, 3 + 2 + 2 + 1]


def test_the_report_names_the_further_handshakes(run):
    report = (run / "report.html").read_text()
    assert "loses 2 round trips after the handshake" in report
    assert "waits for further connections" in report
    assert "handshake only" not in report
    assert "page loads in" in report


def test_many_requests_on_lossy_networks_run_under_the_sanitizers(tmp_path, sanitized):
    text = f"""{CATALOG}
samples: 2
lag_budget: {{floor: 10s}}
population: {{rtt: {{5ms: 1, 10ms: 1}}, loss: {{0.5%: 1}}}}
grid: {{group: x25519, chain: p256, page: crowded, protocol: [h1, h2], resumption: [none, 0rtt]}}
"""
    rows = sweep(tmp_path, text)
    assert list(rows["status"]) == ["ok"] * 8
    assert set(rows["connections"]) == {2, 12}


def test_a_page_that_runs_out_of_time_in_a_pause_is_a_timeout(tmp_path, sanitized):
    grid = "grid: {group: x25519, chain: p256, page: wide, rtt: 10ms}"
    rows = sweep(
        tmp_path, f"{CATALOG}samples: 2\ntimeout: 200ms\nlag_budget: {{floor: 1s}}\n{grid}"
    )
    assert list(rows["status"]) == ["timeout"] * 2
    assert rows["ttfb_ms"].notna().all()


def test_pauses_vary_between_loads_but_not_within_a_pair(tmp_path):
    page = "{a: {origin: a, size: 0}, b: {origin: a, size: 0, after: a, pause: 50ms}}"
    text = f"""samples: 30\ncatalog: {{pages: {{two: {{requests: {page}}}}}}}
grid: {{group: x25519, chain: p256, page: two, rtt: 20ms, initcwnd: [10, 20]}}"""
    rows = sweep(tmp_path, text)
    rows["later_ms"] = rows["ttlb_ms"] - rows["ttfb_ms"]
    pairs = rows.pivot(index="sample", columns="initcwnd", values="later_ms")
    assert pairs[10].max() - pairs[10].min() > 6
    assert pairs[10].mean() == pytest.approx(50 + 20, abs=3)
    assert (pairs[10] - pairs[20]).abs().median() < 1


def test_a_trace_numbers_the_handshakes_on_the_critical_path(run, tmp_path, capsys, page, tshark):
    rows = pd.read_csv(run / "samples.csv").query("config == 'mldsa' and protocol == 'h2'")
    tracing.trace(run, str(rows["cell"].iloc[0]), 0, 50, tmp_path, allow_exec=False)
    assert capsys.readouterr().out.count("It waited for 3 of its 3 handshakes") == 2

    page.set_viewport_size({"width": 390, "height": 800})
    page.goto((tmp_path / "trace.html").as_uri())
    assert page.locator(".line b").all_inner_texts() == ["1", "2", "3"] * 2
    added = page.locator("#causes tr", has_text="TLS handshake").locator("td").last.inner_text()
    assert round(float(added) / RTT_MS) == 3
    assert page.evaluate("document.documentElement.scrollWidth") == 390

    command = [tshark, "-r", tmp_path / "trace.pcapng", "-Y", "http2.headers.status == 200"]
    assert len(subprocess.check_output(command, text=True).splitlines()) == 3


def stalled_loads(stall_s):
    """Loads that are at different stages when the client, the server or the link stops."""
    crew, profile = start_crew("tun")
    page = Catalog().pages.find("three-origins")
    job = Job(profile, Link(rtt_ms=40), 0, 20_000, 0.012, page=page)
    outcomes = [crew.complete([replace(job) for _ in range(5)])]
    for child in crew._launcher.children:
        crew.start([replace(job) for _ in range(10)])
        time.sleep(0.27)
        os.kill(child._process.pid, signal.SIGSTOP)
        time.sleep(stall_s)
        os.kill(child._process.pid, signal.SIGCONT)
        outcomes.append([])
        while len(outcomes[-1]) < 10:
            time.sleep(0.02)
            outcomes[-1] += [row for _, row in crew.collect()]
    crew.close()
    yield outcomes


def test_a_stall_on_a_later_connection_shows_as_lag():
    clean, *stalled = in_sandbox(stalled_loads, 0.15)
    least_ms = min(row["ttlb_ms"] for row in clean)
    assert len(stalled) == 3
    for rows in stalled:
        assert max(row["ttlb_ms"] for row in rows) > least_ms + 50
        assert all(row["ttlb_ms"] - row["lag_ms"] < least_ms + 15 for row in rows)
