"""The testbed knows its own error, and keeps no number that it has distorted."""

import json
import os
import time

import pandas as pd
import pytest
from processes import await_true, background, busy_cores, count_samples, programs_of, stall
from scenario_text import need_stack
from sweeps import ANY_LAG, lastbyte, sweep, write_scenario

from lastbyte.errors import LastbyteError
from lastbyte.scenario import load
from lastbyte.testbed.sweep import pace, slow_start
from lastbyte.testbed.sweep.agenda import Agenda
from lastbyte.testbed.sweep.forecast import forecast
from lastbyte.testbed.sweep.plan import Discarded, Remeasured, Sample
from lastbyte.testbed.sweep.referee import Referee
from lastbyte.testbed.sweep.work import CellWork

SCENARIO = """
samples: 600
figures: {one: {kind: cdf, y: ttlb}}
configs: {plain: {group: x25519, chain: rsa2048}}
grid: {rtt: 200ms, bandwidth: 10Mbit, size: 20KB}
"""


@pytest.fixture(scope="module")
def alone_ms(tmp_path_factory):
    text = SCENARIO.replace("600", "3")
    return sweep(tmp_path_factory.mktemp("alone"), text, lanes=1).ttlb_ms.median()


def test_full_speed_changes_nothing(tmp_path, alone_ms):
    times = sweep(tmp_path, SCENARIO).ttlb_ms
    assert list(times.quantile([0.1, 0.5, 0.9])) == pytest.approx([alone_ms] * 3, rel=0.005)


def test_busy_cores_change_nothing(tmp_path, alone_ms, real_time):
    with busy_cores():
        times = sweep(tmp_path, SCENARIO).ttlb_ms
    assert list(times.quantile([0.5, 0.99])) == pytest.approx([alone_ms] * 2, rel=0.01)


@pytest.mark.parametrize("stalled", ["client", "server", "link", "client server link"])
def test_samples_that_a_stall_hit_are_measured_again(tmp_path, alone_ms, stalled):
    run = tmp_path / "run"
    with background(
        "run", write_scenario(tmp_path, SCENARIO), "--out", run, "--lanes", 150, "--samples", 300
    ) as process:
        await_true(lambda: count_samples(run) > 20)
        stall([programs_of(process)[f"lastbyte-{name}"] for name in stalled.split()], 0.3)
        process.communicate(timeout=120)
    assert process.returncode == 0
    times = pd.read_csv(run / "samples.csv").ttlb_ms
    assert len(times) == 300
    assert list(times.quantile([0, 0.5, 0.99])) == pytest.approx([alone_ms] * 3, rel=0.01)
    assert json.loads((run / "run.json").read_text())["remeasured"]["0"] > 0


def test_a_short_stall_does_not_end_the_slow_start_of_a_long_transfer(tmp_path):
    """The stall itself is within this budget, but it would make the transfer take seconds more."""
    text = """samples: 12\nlag_budget: {floor: 80ms}\nfigures: {one: {kind: cdf, y: ttlb}}
grid: {group: x25519, chain: p256, rtt: 100ms, bandwidth: 100Mbit, size: 3MB}"""
    run = tmp_path / "run"
    with background("run", write_scenario(tmp_path, text), "--out", run, "--lanes", 4) as process:
        await_true(lambda: count_samples(run) > 0)
        for _ in range(15):
            stall([programs_of(process)["lastbyte-link"]], 0.04)
            time.sleep(0.02)
        process.communicate(timeout=120)
    times = pd.read_csv(run / "samples.csv").ttlb_ms
    assert times.max() < times.min() + 150
    assert json.loads((run / "run.json").read_text())["remeasured"]["0"] > 0


def test_a_stalled_server_is_not_hidden_by_the_other_stacks(tmp_path):
    text = f"""{ANY_LAG}samples: 150\ntimeout: 300ms\nfigures: {{one: {{kind: cdf, y: ttlb}}}}
grid: {{group: x25519, chain: p256, rtt: 20ms, stack: [s2n, {need_stack("openssl")}]}}"""
    run = tmp_path / "run"
    with background("run", write_scenario(tmp_path, text), "--out", run, "--lanes", 20) as process:
        await_true(lambda: count_samples(run) > 20)
        stall([programs_of(process)["lastbyte-server"]], 1)
        process.communicate(timeout=120)
    assert list(pd.read_csv(run / "samples.csv").status) == ["ok"] * 300


def test_a_budget_that_cannot_be_kept_stops_the_run(tmp_path):
    text = SCENARIO.replace("200ms", "2ms") + "lag_budget: {floor: 1us, share: 0.0001%}"
    run = tmp_path / "run"
    result = lastbyte("run", write_scenario(tmp_path, text), "--out", run, status=1)
    assert "cannot measure" in result.stderr
    assert not (run / "summary.csv").exists()


def judge_all(tmp_path, repeats, lag_of):
    """Play a cell of 100 samples of 100 ms to its end."""
    scenario = load(str(write_scenario(tmp_path, SCENARIO)), samples=100)
    [cell] = scenario.cells
    work = CellWork(cell, None, forecast(cell), 1.0, range(100))
    agenda = Agenda(seed=1)
    agenda.add([work.raise_target(100)])
    referee = Referee(scenario, [work], agenda)
    while sample := agenda.take():
        lag = lag_of(sample)
        row = {"handshake_ms": 50, "handshake_lag_ms": 0, "ttlb_ms": 100 + lag, "lag_ms": lag}
        yield from referee.judge(sample, row, 1.0, repeats)


def kinds(events):
    return pd.Series(map(type, events)).value_counts().to_dict()


def test_a_repeating_link_measures_the_late_sample_again(tmp_path):
    events = judge_all(tmp_path, True, lambda a: 5 if a.number < 7 and not a.failed_jobs else 0)
    assert kinds(events) == {Sample: 100, Remeasured: 7}


def test_another_link_keeps_a_late_sample_that_moves_no_percentile(tmp_path):
    assert kinds(judge_all(tmp_path, False, lambda a: 5 if a.number == 3 else 0)) == {Sample: 100}


def test_another_link_redoes_a_cell_whose_percentile_moved(tmp_path):
    events = list(judge_all(tmp_path, False, lambda a: 5 * (a.number < 7 and not a.work.redone)))
    redone = events[events.index(Discarded(0)) + 1 :]
    assert sorted(event.measured["sample"] for event in redone) == list(range(100))
    assert max(event.measured["lag_ms"] for event in redone) == 0


def test_another_link_redoes_a_cell_whose_mean_moved(tmp_path):
    events = judge_all(tmp_path, False, lambda a: 900 * (a.number == 3 and not a.work.redone))
    assert kinds(events)[Discarded] == 1


def test_a_cell_that_stays_distorted_is_discarded_and_stops_the_run(tmp_path):
    events = []
    with pytest.raises(LastbyteError, match="cannot measure"):
        events.extend(judge_all(tmp_path, False, lambda attempt: 5))
    assert events[-1] == Discarded(0)


def test_the_pace_slows_under_lag_and_recovers():
    control = pace.Pace()
    for _ in range(500):
        control.learn(control.slowdown, share_of_budget=3, wait_share=3)
    assert control.is_hopeless
    for _ in range(800):
        control.learn(control.slowdown, share_of_budget=0.1, wait_share=0.1)
    assert not control.is_hopeless
    assert control.slowdown < 3
    for _ in range(2000):
        control.learn(control.slowdown, share_of_budget=0.1, wait_share=0.1)
    assert control.slowdown < 1


def test_the_pace_slows_while_the_cores_are_full_before_any_sample_reports():
    control, cores = pace.Pace(), len(os.sched_getaffinity(0))
    for _ in range(8):
        control.learn_load(cpu_s=0.25 * cores, in_s=0.25)
    assert control.slowdown > 1.3
    for _ in range(8):
        control.learn_load(cpu_s=0.1 * cores, in_s=0.25)
    assert control.slowdown == 1


@pytest.mark.parametrize(
    ("keys", "matters"),
    [
        ("size: 8KB", False),
        ("size: 8KB, requests: 3", True),
        ("size: 8KB, chain.size: 16KB", True),
        ("size: 8KB, queue: 5", True),
        ("size: 1MB, bandwidth: 20Mbit", False),
        ("size: 1MB, bandwidth: 20Mbit, uplink: 100kbit", True),
        ("size: 1MB, bandwidth: 40Mbit", True),
        ("loss: 1%", True),
        ("congestion: bbr", True),
    ],
)
def test_where_the_end_of_slow_start_matters(tmp_path, keys, matters):
    text = f"grid: {{group: x25519, chain: p256, rtt: 5ms, {keys}}}"
    [cell] = load(str(write_scenario(tmp_path, text))).cells
    assert slow_start.matters(cell) == matters


def test_compared_cells_take_turns_in_a_seeded_order(tmp_path):
    [cell] = load(str(write_scenario(tmp_path, SCENARIO))).cells

    def order(seed):
        works = [CellWork(cell, None, forecast(cell), 1.0, range(50)) for _ in range(3)]
        agenda = Agenda(seed)
        agenda.plan([[work.raise_target(50) for work in works]])
        return [works.index(sample.work) for sample in iter(agenda.take, None)]

    assert all(sorted(order(1)[start : start + 3]) == [0, 1, 2] for start in range(0, 150, 3))
    assert order(1) == order(1) != order(2)
