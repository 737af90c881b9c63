"""The conformance check's verdicts, and the doctor."""

from dataclasses import replace

import numpy as np
import pytest
from sweeps import lastbyte

from lastbyte.testbed.doctor import conformance
from lastbyte.testbed.doctor.conformance import Agreement, Form
from lastbyte.testbed.doctor.finding import Finding, Verdict, side_by_side

CELLS = conformance.cells()
STEADY, LOSSY = CELLS[0], next(cell for cell in CELLS if cell.loss_pct == 10)


def rows(cell, count, factor=1.0, seed=0):
    """Lossy times cluster at whole round trips and timeouts, as real ones do."""
    random = np.random.default_rng(seed)
    times = random.normal(400, 0.1, count)
    if cell.is_random:
        times += 100 * random.poisson(2, count) + 1000 * (random.geometric(0.75, count) - 1)
    return [{"cell": cell.number, "ttlb_ms": factor * time} for time in times]


def verdict(cell, count, factor, seed=0):
    netem, tun = rows(cell, count, 1, 2 * seed), rows(cell, count, factor, 2 * seed + 1)
    return conformance.compare(cell, netem, tun, Form()).agreement


@pytest.mark.parametrize("cell", CELLS, ids=conformance.describe)
def test_a_cell_ten_times_slower_never_passes(cell):
    for count in (0, 1, 3, 10, 30, 100, 300, 1000):
        assert Agreement.YES not in {verdict(cell, count, factor) for factor in (10, 0.1)}


@pytest.mark.parametrize(("cell", "enough"), [(STEADY, 30), (LOSSY, 300)], ids=["steady", "lossy"])
def test_too_few_samples_are_not_judged(cell, enough):
    assert verdict(cell, enough - 1, 1) == Agreement.NOT_JUDGED
    assert (verdict(cell, enough, 1), verdict(cell, enough, 10)) == (Agreement.YES, Agreement.NO)


def test_the_limits():
    assert [verdict(STEADY, 40, factor) for factor in (1.003, 1.007)] == ["yes", "NO"]
    overflowing = [verdict(replace(STEADY, queue=10), 40, each) for each in (1.08, 1.12)]
    assert overflowing == ["yes", "NO"]
    assert [verdict(LOSSY, 1000, factor) for factor in (1.05, 1.4)] == ["yes", "NO"]


def test_chance_alone_does_not_fail_a_lossy_cell():
    assert {verdict(LOSSY, 400, 1, seed) for seed in range(50)} == {Agreement.YES}


def test_a_percentile_that_timed_out_is_not_judged():
    failed = [{"cell": LOSSY.number}] * 1000
    assert conformance.compare(LOSSY, failed, failed, Form()).agreement == Agreement.NOT_JUDGED


def test_a_cell_is_described_by_the_link_keys_that_it_sets():
    text = "rtt 100ms, bandwidth 10Mbit, loss 10%, size 32KiB"
    assert conformance.describe(LOSSY) == text


def test_back_ends_stand_side_by_side_and_the_worse_verdict_counts():
    netem = [Finding("Delay", Verdict.FAULT, "37 ms")]
    tun = [Finding("Delay", Verdict.OK, "35 ms"), Finding("Rate", Verdict.OK, "10 Mbit")]
    heading, delay, rate, advice = side_by_side({"netem": netem, "tun": tun})
    assert heading.detail.index("tun") == delay.detail.index("35") == rate.detail.index("10")
    assert (delay.verdict, rate.verdict) == (Verdict.FAULT, Verdict.OK)
    assert advice[:2] == ("netem", Verdict.FAULT) and "failed on delay" in advice.detail


def test_the_doctor_finds_the_link_true_to_its_settings():
    lines = [line.split()[:2] for line in lastbyte("doctor", "--link", "tun").stdout.splitlines()]
    for subject in ("Privileges", "Delay", "Order", "Drops", "Rate", "Loss", "Noise"):
        assert ["ok", subject] in lines
