"""The paragraph and the ranking that open a report."""

import re

import pytest
from simulated import PAIR, run_of

from lastbyte.analysis.report import standings, verdict
from lastbyte.analysis.report.reading import Reading
from lastbyte.analysis.run import Run


def read(folder, text, **options):
    folder.mkdir(exist_ok=True)
    return Reading(Run(run_of(folder, text, **options)))


def taking(old, new, **columns):
    def times(cell, sample):
        time = old if cell["config"] == "old" else new
        return {"ttlb_ms": time(cell, sample) if callable(time) else time, **columns}

    return times


def test_a_mix_headlines_the_lost_round_trip_and_follows_its_weights_smoothly(tmp_path):
    def headline(small):
        mix = f"mix: {{size: {{1KB: {small}, 20KB: {100 - small}}}}}"
        text = PAIR + f"grid: {{rtt: 100ms, size: [1KB, 20KB]}}\n{mix}"
        said = verdict.paragraph(read(tmp_path / str(small), text))
        assert f"{small}% of connections lose a round trip (100% at the first byte)" in said
        assert "initial window of 10 segments holds 14,480" in said
        return float(re.search(r"adds \S+ ms, or (\S+)%", said)[1])

    assert 0 < headline(52) - headline(48) < 2


def test_a_grid_gets_its_range_and_no_average(tmp_path):
    reading = read(tmp_path, PAIR + "grid: {rtt: [50ms, 100ms], initcwnd: [10, 20]}")
    said = verdict.paragraph(reading)
    assert "new (X25519MLKEM768, chain mldsa65) adds up to 49." in said
    assert "loses a round trip in 2 of 4 cells" in said
    assert "Cells are not averaged" in said and "on average" not in said
    assert standings.table(reading).rows[1][3].text == "in 2 of 4"


@pytest.mark.parametrize(
    ("handshake_ms", "reason"),
    [(101, ". It gains because its connections use QUIC"), (201, "; the samples do not show why.")],
)
def test_a_gain_over_tcp_is_explained_only_where_the_handshake_made_it(
    tmp_path, handshake_ms, reason
):
    def times(cell, sample):
        if cell["protocol"] == "h3":
            return {"handshake_ms": handshake_ms, "ttfb_ms": 202, "ttlb_ms": 202}
        return {"handshake_ms": 201, "ttfb_ms": 302, "ttlb_ms": 302}

    text = "samples: 50\nconfigs: {tcp: {protocol: h2}, quic: {protocol: h3}}\n"
    text += "grid: {group: x25519, chain: p256, rtt: 100ms, size: 1KB}"
    assert reason in verdict.paragraph(read(tmp_path, text, change=times))


def test_a_large_change_that_may_be_noise_is_not_headlined(tmp_path):
    def new(cell, sample):
        return 110 + 30_000 * (cell["loss_pct"] > 0 and sample == 0)

    text = PAIR + "grid: {rtt: 50ms, loss: [0%, 3%]}"
    said = verdict.paragraph(read(tmp_path, text, change=taking(100, new)))
    assert "adds up to 10.0%" in said and "310" not in said
    assert "1 of 2 comparisons are too uncertain" in said


def test_the_worst_cell_is_the_surest_and_not_the_noisiest(tmp_path):
    def new(cell, sample):
        return 150 if not cell["jitter_ms"] else 155 + 100 * (-1) ** sample

    text = PAIR + "grid: {rtt: 50ms, jitter: [0ms, 5ms]}"
    said = verdict.paragraph(read(tmp_path, text, change=taking(100, new)))
    assert "adds up to 50.0%" in said and "1 of 2 comparisons" in said


def test_the_worst_share_does_not_hide_the_longest_time(tmp_path):
    times = taking(lambda c, _: 2 * c["rtt_ms"], lambda c, _: 2.5 * c["rtt_ms"] + 10)
    said = verdict.paragraph(read(tmp_path, PAIR + "grid: {rtt: [20ms, 200ms]}", change=times))
    assert "which is 20.0 ms for 20 ms RTT" in said and "as much as 110.0 ms" in said


def test_too_few_samples_give_no_number(tmp_path):
    said = verdict.paragraph(read(tmp_path, PAIR.replace("100", "3") + "grid: {rtt: 50ms}"))
    assert said.endswith("has too few samples to judge.")


def test_each_library_is_named_and_ranked_apart(tmp_path):
    def times(cell, sample):
        cpu = 1 + 3 * (cell["config"] == "new" and cell["stack"] == "openssl")
        times = dict.fromkeys(["handshake_ms", "ttfb_ms", "ttlb_ms"], 4 + cpu)
        return times | {"server_handshake_cpu_ms": cpu, "client_handshake_cpu_ms": 0}

    text = PAIR + "grid: {rtt: 2ms, initcwnd: 20, bandwidth: 10Gbit, stack: [s2n, openssl]}"
    reading = read(tmp_path, text, change=times)
    said = verdict.paragraph(reading)
    assert re.search(r"new on OpenSSL \(.*\) adds 3.00 ms.*takes 3.00 ms more CPU time", said)
    assert "new on s2n-tls stays within" in said and "round trip" not in said
    name = standings.table(reading).rows[-1][0]
    assert (name.text, name.detail) == ("new on OpenSSL", "X25519MLKEM768, chain mldsa65; OpenSSL")


def test_a_gain_has_its_reason_beside_it(tmp_path):
    reading = read(tmp_path, PAIR + "grid: {rtt: 100ms, initcwnd: 20, size: 40KB}")
    assert re.search(r"saves 99.\d ms.*opened the congestion window", verdict.paragraph(reading))
    assert "faster: the larger handshake opens" in standings.table(reading).rows[0][2].detail


@pytest.mark.parametrize(("failing", "words"), [(5, "adds"), (80, "most connections fail")])
def test_failures_are_in_the_verdict(tmp_path, failing, words):
    times = taking(100, lambda cell, sample: None if sample < failing else 400)
    reading = read(tmp_path, PAIR + "timeout: 1s\ngrid: {rtt: 20ms, size: 1}", change=times)
    said = verdict.paragraph(reading)
    assert words in said
    assert f"is {failing}%, with new. A mean counts each failure as the 1 s timeout." in said
    assert standings.table(reading).rows[1][-1].text == f"{failing}%"
