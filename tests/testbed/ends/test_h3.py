"""HTTP/3 over real links: its round trips, its keys, its findings and its traces."""

import json
import subprocess
import sys
from collections import Counter

import http3
import pandas as pd
import pytest
from scenario_text import load_text
from sweeps import ANY_LAG, lastbyte, sweep, write_scenario

from lastbyte.analysis.report import findings
from lastbyte.analysis.report.reading import Reading
from lastbyte.analysis.run import Run
from lastbyte.analysis.trace import pcapng
from lastbyte.analysis.trace.causes import Cause
from lastbyte.analysis.trace.quic.connection import QuicConnection
from lastbyte.commands.trace import trace
from lastbyte.scenario import load
from lastbyte.testbed.headroom import answers
from lastbyte.testbed.trace.replay import Original, replay

RTT_MS = 100
HYBRID = "X25519MLKEM768"
PADDED = {"key": "rsa2048", "size": 4025}
PQ = {"group": HYBRID, "chain": "mldsa44"}
# Each config, and its round trips to the end of the handshake and to the last byte.
CASES = {
    "classical": ({"group": "x25519", "chain": "rsa2048"}, 1, 2),
    "hybrid": ({"group": HYBRID, "chain": "rsa2048"}, 1, 2),
    "classical-padded": ({"group": "x25519", "chain": PADDED}, 2, 3),
    "hybrid-padded": ({"group": HYBRID, "chain": PADDED}, 1, 2),
    "classical-mldsa": ({"group": "x25519", "chain": "mldsa44"}, 2, 3),
    "pq": (PQ, 2, 3),
    "just-over": ({"group": HYBRID, "chain": "fndsa512-web"}, 2, 3),
    "larger-hello": ({"group": HYBRID, "chain": "fndsa512-web", "initial_datagram": 1350}, 1, 2),
    "retry": (PQ | {"quic_retry": True, "cipher": "TLS_CHACHA20_POLY1305_SHA256"}, 2, 3),
    "retry-over-window": (PQ | {"quic_retry": True, "chain": "mldsa87"}, 3, 4),
    "wrong-guess": (PQ | {"first_share": "x25519", "cipher": "TLS_AES_256_GCM_SHA384"}, 3, 4),
    "ticket": (PQ | {"resumption": "ticket"}, 1, 2),
    "uncompressed": ({"group": "x25519", "chain": "web-today", "chain.size": 3400}, 2, 3),
    "compressed": (
        {"group": "x25519", "chain": "web-today", "chain.size": 3400, "compression": "brotli"},
        1,
        2,
    ),
    "mutual": ({"group": "x25519", "chain": "p256", "client_chain": "mldsa87"}, 1, 3),
    "stapled": ({"group": "x25519", "chain": {"key": "p256", "ocsp": True}, "ip": 6}, 1, 2),
    "three": (PQ | {"requests": 3, "hello": "browser", "placement": "sender"}, 2, 5),
    "small-mtu": (PQ | {"mtu": 1280, "congestion": "reno"}, 2, 3),
    "bbr": ({"group": "x25519", "chain": "p256", "congestion": "bbr"}, 1, 2),
}
HEAD = {"lag_budget": {"floor": "20ms"}, "baseline": "classical"}


@pytest.fixture(scope="module", autouse=True)
def quic():
    http3.need_quic()


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("h3")
    configs = {name: keys for name, (keys, *_) in CASES.items()}
    grid = {"protocol": "h3", "rtt": f"{RTT_MS}ms", "size": "1KB"}
    figures = {"one": {"kind": "cdf", "y": "ttlb", "where": {"config": "pq"}}}
    text = json.dumps(HEAD | {"samples": 10, "configs": configs, "grid": grid, "figures": figures})
    lastbyte("run", write_scenario(folder, text), "--link", "tun", "--out", folder / "run")
    return folder / "run"


@pytest.fixture(scope="module")
def samples(run):
    return pd.read_csv(run / "samples.csv")


def test_the_round_trips_of_each_config(samples):
    times = samples.groupby("config")[["handshake_ms", "ttlb_ms"]].median()
    trips = {name: tuple(row) for name, row in (times / RTT_MS).round().iterrows()}
    assert trips == {name: tuple(expected) for name, (_, *expected) in CASES.items()}


def test_each_row_says_what_quic_did(samples):
    assert set(samples.status) == {"ok"}
    assert set(samples.negotiated_protocol) == {"h3"}
    assert samples.tcp_ms.isna().all()
    assert (samples.retransmissions_up + samples.retransmissions_down == 0).all()
    allowance = samples.groupby("config").quic_allowance_bytes.max()
    assert list(allowance[["classical", "hybrid", "larger-hello"]]) == [3600, 7200, 8100]
    assert pd.isna(allowance["retry"])


def test_findings_name_the_limit_only_where_it_is_the_cause(run):
    found = {each.heading: each.points for each in findings.find(Reading(Run(run)))}
    said = {name.split()[0]: text for name, text in found["Round trips"]}
    assert "amplification limit allows 3,600" in said["classical-padded"]
    assert "amplification limit allows 7,200" in said["pq"]
    assert "Retry" in said["retry"] and "amplification" not in said["retry"]
    assert "hybrid-padded" not in said


def test_wireshark_decrypts_a_capture_that_keeps_the_limit(run, samples, tshark, page):
    cell = samples.cell[samples.config == "pq"].iloc[0]
    trace(run, cell=str(cell), sample=0, out=run / "traced")
    names = ["frame.time_relative", "udp.dstport", "udp.length", "tls.handshake.type"]
    command = [tshark, "-r", run / "traced/trace.pcapng", "-T", "fields", "-e", "http3.frame_type"]
    command += [word for name in names for word in ("-e", name)]
    rows = [line.split("\t") for line in subprocess.check_output(command, text=True).splitlines()]
    assert {"1", "2", "8", "11", "15", "20"} <= {kind for r in rows for kind in r[4].split(",")}
    assert any(row[0] for row in rows)
    first_flights = Counter()
    for _, time, port, length, _ in rows:
        if float(time) * 1000 < 0.9 * RTT_MS:
            first_flights[port == rows[0][2]] += int(length) - 8
    assert first_flights[True] == 2400
    assert 7100 < first_flights[False] <= 3 * 2400
    page.goto((run / "traced/trace.html").as_uri())
    assert "three times the 2,400 bytes" in page.locator(".wait.amplification").inner_text()


def replayed(folder, grid, samples):
    scenario = load(str(write_scenario(folder, json.dumps(HEAD | {"baseline": {}, "grid": grid}))))
    originals = [Original(cell, n, None) for cell in scenario.cells for n in samples]
    for original, made in zip(originals, replay(scenario, originals, "tun"), strict=True):
        seen, columns = made.capture, original.cell.columns()
        yield QuicConnection(columns, seen.row, seen.at_client, seen.at_server, seen.secrets)


def test_a_trace_gives_each_round_trip_its_cause(tmp_path):
    usual = {"protocol": "h3", "rtt": "40ms", "size": 1}
    names = ["classical", "pq", "retry-over-window", "wrong-guess", "retry"]
    causes = (Cause.ROUND_TRIP, Cause.AMPLIFICATION, Cause.CONGESTION_WINDOW)
    connections = list(replayed(tmp_path, [usual | CASES[name][0] for name in names], [0]))
    trips = [[round(each.time_by_cause[cause] / 40) for cause in causes] for each in connections]
    assert trips == [[2, 0, 0], [2, 1, 0], [3, 0, 1], [3, 1, 0], [3, 0, 0]]
    for each in connections:
        contents = {name for packet in each.packets for name in each.contents(packet)}
        assert {"ClientHello", "CertificateVerify", "request", "response"} <= contents


def test_the_programs_count_the_retransmissions_that_a_capture_shows(tmp_path):
    grid = PQ | {"protocol": "h3", "rtt": "6ms", "loss": "6%", "size": "40KB"}
    counted = 0
    for each in replayed(tmp_path, grid, range(5)):
        resent = Counter(packet.sender for packet in each.packets if packet.repeats)
        # The server may send a few more before it learns that the client has gone.
        assert 0 <= each.row["retransmissions_down"] - resent["server"] <= 2
        assert each.row["retransmissions_up"] == resent["client"]
        assert sum(each.time_by_cause.values()) == pytest.approx(each.end_ms, abs=0.5)
        assert b"".join(pcapng.blocks(each))
        counted += resent.total()
    assert counted >= 5


def test_headroom_finds_the_amplification_limit(tmp_path):
    text = f"grid: {{protocol: h3, rtt: 100ms, chain: web-today, group: [x25519, {HYBRID}]}}"
    classical, hybrid = answers.measure(load_text(tmp_path, text))
    assert 2700 < classical.limit_bytes < 3100
    assert 5000 < hybrid.limit_bytes < 5500


def test_pages_and_lossy_visits_under_the_sanitizers(tmp_path, sanitized):
    text = f"""samples: 8\nlag_budget: {{floor: 1s}}
population: {{rtt: {{p10: 5ms, p90: 20ms}}, loss: {{0%: 1, 3%: 1}}}}
grid:
  - &usual {{protocol: h3, group: {HYBRID}, chain: mldsa44, page: three-origins}}
  - {{<<: *usual, page: none, size: 50KB, quic_retry: true}}"""
    rows = sweep(tmp_path, text)
    assert list(rows.status) == ["ok"] * 16
    assert rows.connections.max() > 1
    assert rows.retransmissions_down.sum() > 0


def test_the_users_server_is_measured_over_h3(tmp_path):
    server = f"{sys.executable} {http3.__file__} {{address}} {{port}} {{chain}} {{key}}"
    text = f"""{ANY_LAG}samples: 2\ngrid:
  {{protocol: h3, rtt: 200ms, group: x25519, size: 1KB, server: '{server}',
    cipher: TLS_AES_128_GCM_SHA256, chain: {{key: p256}}, chain.size: [1500, 5000]}}"""
    times = sweep(tmp_path, text).groupby("chain_size_bytes").handshake_ms.min()
    assert list((times / 200).round()) == [1, 2]
