"""Populations: what is drawn, how cells meet it, and what reaches the run folder."""

import json
import pickle
from collections import Counter
from statistics import quantiles

import pandas as pd
import pytest
import simulated
from folders import edit_record, edit_samples, with_field
from scenario_text import load_text, refusal

from lastbyte.analysis.samples import read_samples
from lastbyte.commands.preview import population_notes, show
from lastbyte.runfolder import RunWriter, read_record
from lastbyte.scenario import Scenario

CONFIGS = """
configs:
  old: {group: x25519, chain: rsa2048}
  new: {group: X25519MLKEM768, chain: mldsa44}
"""
LOG = "addr,rtt_ms,size_bytes\n192.0.2.1,10,100\n192.0.2.2,20.5,2000\n192.0.2.3,30,30000\n"


def load(folder, population, rest="", **options):
    (folder / "visits.csv").write_text(LOG)
    return load_text(folder, f"population: {population}\n{CONFIGS}{rest}", **options)


def drawn(scenario, *names, cell=0):
    visits = scenario.visits(scenario.cells[cell])
    return [tuple(getattr(visit, name) for name in names) for visit in visits]


def test_a_log_keeps_its_pairs_and_every_config_meets_the_same_visits(tmp_path):
    scenario = load(tmp_path, "visits.csv")
    visits = drawn(scenario, "rtt_ms", "size_bytes")
    assert set(visits) == {(10, 100), (20.5, 2000), (30, 30000)}
    assert all(280 < count < 390 for count in Counter(visits).values())
    old, new = ([visit.link.seed(1, 7) for visit in scenario.visits(c)] for c in scenario.cells)
    assert old == new
    assert drawn(scenario, "rtt_ms", "size_bytes", cell=1) == visits
    assert [len(group) for group in scenario.comparison_groups()] == [2]
    assert scenario.cells[0].columns()["rtt_ms"] is None


@pytest.mark.parametrize("population", ["visits.csv", "web"])
def test_a_visit_depends_on_the_seed_and_not_on_the_number_of_samples(tmp_path, population):
    def visits(**options):
        return drawn(load(tmp_path, population, **options), "rtt_ms", "size_bytes", "loss_pct")

    assert visits(samples=30) == visits(samples=500)[:30]
    assert visits(samples=30) != visits(samples=30, overrides=["seed=2"])


def test_weights_and_percentiles_are_met_and_drawn_independently(tmp_path):
    population = "{network: {lte: 60, cable: 30%, 3g: 10}, size: {p10: 1KB, p50: 8KB, p90: 200KB}}"
    visits = drawn(load(tmp_path, population, samples=8000), "network", "size_bytes", "rtt_ms")
    shares = {name: n / 8000 for name, n in Counter(name for name, _, _ in visits).items()}
    assert shares == pytest.approx({"lte": 0.6, "cable": 0.3, "3g": 0.1}, abs=0.02)
    assert {(name, rtt) for name, _, rtt in visits} == {("lte", 70), ("cable", 28), ("3g", 300)}
    for network in ("lte", "cable"):
        deciles = quantiles([size for name, size, _ in visits if name == network], n=10)
        assert deciles[::4] == pytest.approx([1000, 8000, 200_000], rel=0.15)


def test_keys_beside_a_drawn_network_win_and_the_uplink_follows(tmp_path):
    catalog = "catalog: {networks: {a: {rtt: 1ms, bandwidth: 2Mbit}, b: {rtt: 2ms, loss: 1%}}}\n"
    names = ("rtt_ms", "bandwidth_mbit", "uplink_mbit", "loss_pct")
    scenario = load(tmp_path, "{network: [a, b]}", catalog)
    assert set(drawn(scenario, *names)) == {(1, 2, 2, 0), (2, 1000, 1000, 1)}
    assert all(cell["random"] for cell in scenario.resolved()["cells"])
    scenario = load(tmp_path, "{network: [a, b]}", catalog + "grid: {bandwidth: 7Mbit, loss: 0%}")
    assert set(drawn(scenario, *names)) == {(1, 7, 7, 0), (2, 7, 7, 0)}
    assert not any(cell["random"] for cell in scenario.resolved()["cells"])
    scenario = load(tmp_path, "{file: visits.csv, network: [lte, dsl]}")
    assert {rtt for (rtt,) in drawn(scenario, "rtt_ms")} == {10, 20.5, 30}


@pytest.mark.parametrize(
    ("population", "rest", "expected"),
    [
        ("visits.csv", "grid: {rtt: 1ms}", ":6: rtt: is also drawn by the population"),
        ("web", "  big: {group: x25519, chain: p256, size: 1}", "size: is also drawn"),
        ("{size: [1, 2]}", "", "rtt: is missing"),
        ("{network: [lte, a]}", "catalog: {networks: {a: {loss: 1%}}}", "rtt: is missing"),
        ("{group: [x25519]}", "", "cannot be drawn"),
        ("{sise: [1]}", "", "did you mean size?"),
        ("{}", "", "draws nothing"),
        ("wep", "", "did you mean web?"),
        ("absent.csv", "", "No such file"),
        ("{columns: {rtt_ms: a}}", "", "needs `file`"),
        ("{rtt: {1ms: 1, 2ms: 0}}", "", "out of range"),
        ("{rtt: {1ms: 1, 1.0ms: 2}}", "", "each value once"),
        ("{rtt: {p10: 9ms, p90: 1ms}}", "", "no less than"),
        ("{rtt: {p10: 1ms, p101: 2ms}}", "", "not a percentile"),
        ("{rtt: {p10: 1ms, 2ms: 3}}", "", "not a percentile"),
        ("{rtt: {p50: 35}}", "", "needs a unit"),
        ("{network: {lte: 1, let: 2}}", "", "did you mean lte?"),
        ("{rtt: 1ms, size: {0: 1, 1KB: 99}}", "grid: {resumption: 0rtt}", ":1: size: the gain"),
        ("{rtt: 1ms, loss: {1%: 50, 60%: 1}, loss_burst: {1: 1, 9: 9}}", "", "can lose at most"),
        ("web", "samples: 100001", "at most 100,000"),
        ("web", "mix: {network: [lte]}", "network is drawn"),
        ("web", "baseline: {size: 0}", "size_bytes is drawn"),
        ("web", "figures: {f: {kind: cdf, where: {size: 1KB}}}", "size_bytes is drawn"),
    ],
)
def test_a_bad_population_is_refused(tmp_path, population, rest, expected):
    assert expected in refusal(load, tmp_path, population, rest)


def test_set_fixes_a_drawn_key_or_changes_the_population(tmp_path, monkeypatch):
    def values(name, *overrides, population="web", rest=""):
        scenario = load(tmp_path, population, rest, overrides=overrides)
        assert Scenario.from_resolved(scenario.resolved()) == scenario
        return {value for (value,) in drawn(scenario, name)}

    monkeypatch.chdir(tmp_path)
    assert values("size_bytes", "size=5") == {5}
    assert values("rtt_ms", "rtt=5ms") == {5}
    assert values("rtt_ms", "network=lte", population="visits.csv") == {70}
    assert values("size_bytes", "rtt=1ms", "size=5", population="visits.csv") == {5}
    assert values("loss_pct", "population.loss=[1%, 2%]") == {1, 2}
    assert values("rtt_ms", "population=none", "rtt=3ms") == {3}
    grid = "grid: {rtt: [1ms, 2ms], size: 1}\nmix: {rtt: [1ms, 2ms]}"
    assert values("rtt_ms", "population=visits.csv", population="none", rest=grid) == {10, 20.5, 30}


def test_a_response_that_would_hold_the_run_up_is_announced(tmp_path, capsys):
    scenario = load(tmp_path, "{network: 3g, size: {1KB: 9, 500MB: 1}}")
    count = drawn(scenario, "size_bytes").count((500_000_000,))
    longest, failing = population_notes(scenario)
    assert "0:41:40" in longest
    assert failing.startswith(f"{count} of the 1,000 visits cannot end within the timeout")
    assert not list(population_notes(load(tmp_path, "web")))
    show(scenario, None)
    assert "most 500,000,000" in capsys.readouterr().out


@pytest.fixture
def run(tmp_path):
    scenario = load(tmp_path, "{file: visits.csv, network: [lte, dsl]}", samples=20)
    (tmp_path / "visits.csv").unlink()
    times = {"status": "ok", "handshake_ms": 1, "ttfb_ms": 2, "ttlb_ms": 3}
    times |= {"lag_ms": 0, "handshake_lag_ms": 0}
    with RunWriter.create(tmp_path / "run", simulated.record_of(scenario)) as writer:
        for sample in range(20):
            for cell in (0, 1):
                writer.append(cell, times | {"sample": sample})
    return writer.path, scenario


def test_the_folder_holds_the_visits_and_nothing_else_of_the_log(run):
    path, scenario = run
    record = read_record(path)
    restored = Scenario.from_resolved(record["scenario"])
    assert restored == scenario == pickle.loads(pickle.dumps(scenario))
    names = ["rtt_ms", "bandwidth_mbit", "uplink_mbit", "network", "size_bytes"]
    assert record["scenario"]["drawn"] == names
    for samples in (read_samples(path, record), pd.read_csv(path / "samples.csv")):
        rows = samples.query("cell == 1")[names].itertuples(index=False, name=None)
        assert list(rows) == drawn(restored, *names)
    for file in path.iterdir():
        assert "192.0.2" not in file.read_text()
        assert "addr" not in file.read_text()


@pytest.mark.parametrize(
    ("column", "values", "expected"),
    [
        ("rtt_ms", ["1\nlink"] * 20, "rtt"),
        ("rtt_ms", ["1ms"] * 20, "rtt"),
        ("rtt_ms", [1, float("nan"), 3, 4] * 5, "rtt"),
        ("rtt_ms", [1, None] * 10, "does not give it"),
        ("rtt_ms", [1] * 19, "a value for each sample"),
        ("size_bytes", [1, 1.5, 3, 4] * 5, "whole number"),
        ("size_bytes", [1, 2**40] * 10, "out of range"),
        ("congestion", ["cubic\nlink"] * 20, "congestion"),
        ("server", ["id"] * 20, "damaged"),
    ],
)
def test_recorded_visits_are_checked_as_a_scenario_is(run, column, values, expected):
    edit_record(run[0], f"scenario.population.visits.{column}", values)
    assert expected in refusal(read_record, run[0])


def test_a_row_of_another_visit_is_refused(run):
    path, _ = run
    edit_samples(path, with_field("size_bytes", "7"))
    assert "its size_bytes is not" in refusal(read_samples, path, read_record(path))


def test_only_some_networks_may_have_a_key(tmp_path):
    catalog = "catalog: {networks: {a: {rtt: 1ms, loss: 1%, loss_burst: 3, ip: 6}}}"
    scenario = load(tmp_path, "{network: [a, lte]}", catalog)
    assert set(drawn(scenario, "loss_burst", "ip")) == {(3, 6), (None, 4)}
    assert Scenario.from_resolved(scenario.resolved()) == scenario


def test_web_survives_json(tmp_path):
    scenario = load(tmp_path, "web")
    assert Scenario.from_resolved(json.loads(json.dumps(scenario.resolved()))) == scenario
