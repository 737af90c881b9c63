"""The trial behind `--link auto`. tests/testbed/links/test_netem.py sees real netem pass it."""

import json
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest
import tbf
from sweeps import ANY_LAG, lastbyte, write_scenario

from lastbyte.errors import LastbyteError
from lastbyte.scenario import load
from lastbyte.testbed import links
from lastbyte.testbed.sweep import trial
from lastbyte.testbed.sweep.plan import Plan

SCENARIO = (
    f"{ANY_LAG}samples: 5\nconfigs: {{a: {{group: x25519, chain: p256}}}}\ngrid: {{rtt: 50ms}}"
)
SOUND = trial.Trial(250, 0, 35, 35.1, 0, 0, False, 0.1, 0.35)


@pytest.fixture
def plan(tmp_path):
    return Plan.whole(load(str(write_scenario(tmp_path, SCENARIO))), "auto")


@pytest.fixture
def choose(plan, monkeypatch):
    """Chooses as on a machine where the trial ends in `outcome`."""

    def run(outcome, netem=None, tun=None):
        def run_trial(*_):
            if isinstance(outcome, Exception):
                raise outcome
            return outcome

        monkeypatch.setattr(trial, "run_trial", run_trial)
        monkeypatch.setattr(links.NetemLinks, "obstacle", lambda cells: netem)
        monkeypatch.setattr(links.TunLinks, "obstacle", lambda cells: tun)
        return trial.choose_back_end(plan)

    return run


def test_a_run_finishes_on_tun_when_netem_fails_its_trial(tmp_path, monkeypatch):
    """tbf has no delay. Python runs sitecustomize.py at start-up, in the sandbox too."""
    (tmp_path / "sitecustomize.py").write_text("import tbf; tbf.replace_netem()")
    monkeypatch.setenv("PYTHONPATH", f"{tmp_path}:{Path(tbf.__file__).parent}")
    result = lastbyte("run", write_scenario(tmp_path, SCENARIO), "--out", tmp_path / "run")
    [line] = [line for line in result.stderr.splitlines() if "netem" in line]
    assert line.startswith("Using the tun back end, because netem failed its trial (delay: ")
    record = json.loads((tmp_path / "run/run.json").read_text())
    assert (record["link"], record["trial"]["passed"]) == ("tun", False)
    assert record["trial"]["connect_ms"] < 20 and record["trial"]["samples"] >= 40
    times = pd.read_csv(tmp_path / "run/samples.csv").tcp_ms
    assert len(times) == 5 and times.min() >= 50


def test_a_sound_netem_is_taken(choose):
    back_end, fall_back, record = choose(SOUND)
    assert (back_end.name, fall_back, record["passed"]) == ("netem", None, True)


@pytest.mark.parametrize(
    ("outcome", "words"),
    [
        (replace(SOUND, connect_ms=36), "delay: 36.00 ms for 35 ms"),
        (replace(SOUND, out_of_order=3), "order: 3 segments"),
        (replace(SOUND, retransmissions=1), "1 segments resent"),
        (replace(SOUND, failed=1), "1 failed"),
        (replace(SOUND, disturbed=True), "drops: "),
        (replace(SOUND, handshake_lag_ms=0.5), "lag: 0.50 ms"),
        (LastbyteError("ip failed:\nUnknown device type."), "ip failed: Unknown device type."),
    ],
)
def test_each_fault_falls_back_in_one_line(choose, outcome, words):
    back_end, fall_back, record = choose(outcome)
    assert (back_end.name, record["passed"]) == ("tun", False)
    assert words in fall_back and "\n" not in fall_back


def test_an_obstacle_falls_back_without_a_trial(choose):
    back_end, fall_back, record = choose(SOUND, netem="netem needs sudo")
    assert (back_end.name, record) == ("tun", None)
    assert fall_back.endswith("because netem needs sudo")


def test_with_neither_back_end_both_reasons_are_given(choose):
    with pytest.raises(LastbyteError, match=r"failed its trial \(order: .*; there is no TUN"):
        choose(replace(SOUND, out_of_order=1), tun="there is no TUN device")
