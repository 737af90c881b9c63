"""The report's sentences, and its verdicts on published claims."""

import re

import pytest
import simulated
from simulated import PAIR, row_of, run_of

import lastbyte
from lastbyte import scenario
from lastbyte.analysis.findings import claims
from lastbyte.analysis.report import findings, lag, terminal
from lastbyte.analysis.report.reading import Reading
from lastbyte.analysis.run import Run


def found(path):
    return {
        finding.heading: "\n".join(f"{subject}: {said}" for subject, said in finding.points)
        for finding in findings.find(Reading(Run(path)))
    }


def test_findings_name_the_worst_case_and_where_the_cost_is_small(tmp_path):
    def times(cell, sample):
        return {"ttlb_ms": 100 + cell["size_bytes"] / 100 + 30 * (cell["config"] == "new")}

    text = PAIR + "grid: {rtt: 1ms, size: [0, 10KB, 100KB, 200KB]}"
    said = found(run_of(tmp_path, text, change=times))
    assert (
        "+30.0 ms or +30.0% (+29.8% to +30.2%) at p90, for handshake only."
        in said["The worst case"]
    )
    assert said["Where the cost is under 5%"] == "new: in 2 of 4 cells: from 100 KB up."


def test_a_round_trip_is_blamed_on_the_window_only_where_it_overflows(tmp_path):
    def stalled(cell, sample):
        stalls = (cell["config"], cell["initcwnd"]) == ("new", 30)
        return dict.fromkeys(["handshake_ms", "ttlb_ms"], 301) if stalls else {}

    text = PAIR + "grid: {rtt: 100ms, initcwnd: [10, 20, 30]}"
    explained, unexplained = found(run_of(tmp_path, text, change=stalled))[
        "Round trips"
    ].splitlines()
    assert "loses a round trip in the handshake in 1 of 3 cells: initcwnd 10." in explained
    assert "16,140 handshake bytes, and an initial window of 10 segments holds 14,480" in explained
    assert "initcwnd 30. The samples do not show why" in unexplained


def test_time_on_the_wire_is_not_taken_for_a_round_trip(tmp_path):
    path = run_of(tmp_path, PAIR + "grid: {rtt: 115ms, bandwidth: 1Mbit, initcwnd: 20}")
    median = row_of(lastbyte.load(path).summary, config="new", metric="ttlb", percentile=50)
    assert median.increase_ms == pytest.approx(115, abs=2)
    assert "Round trips" not in found(path)


def test_a_clients_chain_is_on_the_wire_after_the_handshake(tmp_path):
    def times(cell, sample):
        extra = 12_000 * (cell["client_chain"] == "mldsa44")
        return {"handshake_bytes_up": 2000 + extra, "handshake_ms": 51, "ttlb_ms": 76 + extra / 120}

    text = """
        samples: 10
        baseline: {client_chain: p256}
        grid: {group: x25519, chain: p256, client_chain: [p256, mldsa44],
               rtt: 25ms, uplink: 1Mbit, size: 1}
    """
    assert "Round trips" not in found(run_of(tmp_path, text, change=times))


def test_two_modes_are_told(tmp_path):
    def times(cell, sample):
        return {"ttlb_ms": 200 + 50 * (cell["config"] == "new" and sample < 30)}

    said = found(run_of(tmp_path, PAIR + "grid: {rtt: 50ms, loss: [0%, 1%]}", change=times))
    assert (
        said["Two modes"] == "new: 30% of connections took 50.0 ms more than the rest, for no loss."
    )


def test_a_failure_is_not_in_the_slower_mode(tmp_path):
    def times(cell, sample):
        return {"ttlb_ms": None if sample >= 80 else 200 + 50 * (sample < 20)}

    said = found(run_of(tmp_path, PAIR + "grid: {rtt: 50ms}", change=times))
    assert "25% of connections took 50.0 ms more" in said["Two modes"]


@pytest.mark.parametrize(("link", "window"), [("ip: 4", "14,720"), ("ip: 6, mtu: 1280", "12,320")])
def test_quics_initial_window_follows_the_route(tmp_path, link, window):
    def times(cell, sample):
        is_new = cell["config"] == "new"
        flight = {"quic_flight_bytes": 17_000 if is_new else 3000}
        return flight | dict.fromkeys(["handshake_ms", "ttfb_ms", "ttlb_ms"], 201 + 100 * is_new)

    text = PAIR + f"grid: {{rtt: 100ms, protocol: h3, quic_retry: true, {link}}}"
    said = found(run_of(tmp_path, text, change=times))
    assert f"QUIC's initial window of {window} bytes" in said["Round trips"]


def test_noise_is_called_noise(tmp_path, capsys):
    text = PAIR.replace("mldsa65", "rsa2048") + "grid: {rtt: 100ms, jitter: 10ms}"
    run = Run(run_of(tmp_path, text))
    assert (
        "p50: the change is not significant" in found(run.path)["Where there are too few samples"]
    )
    terminal.show(Reading(run))
    assert "~ not significant" in capsys.readouterr().out


def test_the_testbeds_own_error_is_told(tmp_path):
    def lags(cell, sample):
        return {"lag_ms": 1.1 * (sample < 3), "handshake_lag_ms": 0.9 * (sample < 9)}

    text = "samples: 50\ngrid: {group: x25519, chain: p256, rtt: 70ms, size: 1, server: [a, b]}"
    run = Run(run_of(tmp_path, text, change=lags, remeasured={"0": 4}))
    said = " ".join(lag.sentences(run, simulated.labels_of(run)))
    assert "Over budget: 18 of the 100 samples" in said
    assert "4 single samples" in said
    assert "was checked during the run" in said


@pytest.mark.parametrize(
    ("claim", "verdict"),
    [
        ("between: [49, 51]", "agrees"),
        ("between: [51, 60]", "differs"),
        ("overlaps: [51, 60]", "agrees"),
        ("overlaps: [160, 170]", "differs"),
        ("below: 49", "differs"),
        ("above: 49", "agrees"),
        ("y: ttlb, value: 80, within: 7%", "agrees"),
        ("y: ttlb, value: 80, within: 6%", "differs"),
        ("y: ttlb, percentile: [50, 90], below: 100", "partly agrees"),
        ("y: ttlb, over: {percentile: 10}, between: [4.99, 5.01]", "agrees"),
        ("y: ttlb, minus: {where: {config: old}}, between: [24.9, 25.1]", "agrees"),
        ("where: {mtu: 9000}, above: 0", None),
    ],
)
def test_each_rule_of_a_claim(tmp_path, claim, verdict):
    figure = "kind: bars, x: rtt, y: ttlb_increase, percentiles: 50, where: {config: new}"
    text = (
        f"{PAIR}grid: {{rtt: 1ms}}\nfigures: {{f: {{{figure}, published: [{{says: s, {claim}}}]}}}}"
    )
    scale = {"old": 1, "new": 1.5}
    path = run_of(tmp_path, text, change=lambda c, n: {"ttlb_ms": (n + 1) * scale[c["config"]]})
    assert [one.verdict for one in claims.judge(Run(path))] == [verdict] * bool(verdict)


@pytest.mark.parametrize(
    ("options", "judged"),
    [
        ({}, 24),
        ({"only": "figure-3"}, 4),
        ({"only": "figure-3", "overrides": ["initcwnd=20"]}, 4),
        ({"only": "figure-3", "overrides": ["placement=path"]}, 0),
        ({"only": "figure-3", "overrides": ["rtt=100ms"]}, 0),
        ({"only": "figure-3", "overrides": ["mtu=9000"]}, 0),
        ({"only": "figure-1", "overrides": ["loss=2%"]}, 0),
    ],
)
def test_the_papers_claims_are_judged_only_under_its_conditions(tmp_path, options, judged):
    run = Run(simulated.simulate(tmp_path, scenario.load("paper", samples=10, **options)))
    assert len(claims.judge(run)) == judged
    assert all(run.results(f["where"], f["mix"]) for f in run.view["figures"].values())


@pytest.mark.parametrize(
    ("link", "added", "words"),
    [
        ("rtt: 200ms, bandwidth: 1Mbit", 215, "loses part of a round trip in the handshake"),
        ("rtt: 2ms, bandwidth: 10Gbit", 2.8, "loses a round trip in the handshake"),
    ],
)
def test_the_window_is_blamed_on_slow_and_on_short_links(tmp_path, link, added, words):
    def times(cell, sample):
        new = cell["config"] == "new"
        times = dict.fromkeys(["handshake_ms", "ttfb_ms", "ttlb_ms"], 500 + added * new)
        return times | {"client_handshake_cpu_ms": 1 + new}

    said = found(run_of(tmp_path, PAIR + f"grid: {{{link}}}", change=times))["Round trips"]
    assert words in said and "holds 14,480" in said


def test_queue_drops_are_told_on_a_link_without_loss(tmp_path):
    def times(cell, sample):
        drops = cell["queue"] == 20
        return {"ttlb_ms": 2000 + 400 * drops, "retransmissions_down": 50 * drops}

    text = "samples: 8\nbaseline: {queue: 900}\n"
    text += "grid: {group: x25519, chain: p256, rtt: 200ms, size: 1MB, queue: [900, 20]}"
    said = found(run_of(tmp_path, text, change=times))
    assert said["What else limits these times"].startswith("queue 20: The link's queue overflowed")
    assert "loses 2 round trips after the handshake" in said["Round trips"]
    assert "overflow the link's queue" in said["Round trips"]


@pytest.mark.parametrize(("buffer", "limited"), [("6MiB", ["100"]), ("32KiB", ["46", "100"])])
def test_the_receive_window_is_told_where_it_is_the_limit(tmp_path, buffer, limited):
    def times(cell, sample):
        return {"ttfb_ms": 300, "ttlb_ms": 401 if buffer == "6MiB" else 700}

    text = f"samples: 8\nbaseline: {{initcwnd: 46}}\nreceive_buffer: {buffer}\n"
    text += "grid: {group: x25519, chain: p256, rtt: 100ms, size: 90KB, initcwnd: [46, 100]}"
    said = found(run_of(tmp_path, text, change=times))["What else limits these times"]
    assert re.findall(r"initcwnd (\d+): The client's receive window", said) == limited


def test_early_data_that_s2n_answers_late_is_told(tmp_path):
    text = "samples: 8\ngrid: {group: x25519, chain: p256, rtt: 50ms, size: 1, resumption: 0rtt}"
    assert (
        "0-RTT saves no round trip" in found(run_of(tmp_path, text))["What else limits these times"]
    )
