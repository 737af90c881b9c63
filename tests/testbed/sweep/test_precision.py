"""`precision` ends each comparison when it is known well enough."""

import json
import random

import pandas as pd
import pytest
from sweeps import ANY_LAG, lastbyte, sweep, write_scenario

from lastbyte import paired
from lastbyte.scenario import load
from lastbyte.testbed.sweep.agenda import Agenda
from lastbyte.testbed.sweep.budget import Timing
from lastbyte.testbed.sweep.forecast import forecast
from lastbyte.testbed.sweep.precision import Comparisons
from lastbyte.testbed.sweep.work import CellWork

SCENARIO = f"""{ANY_LAG}
samples: 300
precision: 2%
figures: {{one: {{kind: cdf, y: ttlb}}}}
configs:
  old: {{group: x25519, chain: p256}}
  new: {{group: X25519MLKEM768, chain: p256}}
"""


def play(tmp_path, time_of, samples=3000):
    """Finishes the fastest sample in flight each time. Gives each cell's count when it settled."""
    text = SCENARIO + "  noisy: {group: secp256r1, chain: p256}\ngrid: {rtt: 100ms}"
    scenario = load(str(write_scenario(tmp_path, text)), samples=samples)
    works = [CellWork(cell, None, forecast(cell), 1, range(samples)) for cell in scenario.cells]
    agenda = Agenda(1)
    comparisons = Comparisons(scenario, works[0], works[1:], agenda)
    agenda.add(comparisons.first_round())
    in_flight, settled = {}, {}
    while len(settled) < len(works):
        in_flight |= {each: time_of(each.work.cell.config) for each in iter(agenda.take, None)}
        for sample in sorted(in_flight, key=in_flight.get)[:20]:
            row = {"ttlb_ms": in_flight.pop(sample), "lag_ms": 0}
            sample.work.timings[sample.number] = Timing.of(row, scenario.timeout_ms)
            sample.work.remaining -= 1
        for cell, count in (vars(each).values() for each in comparisons.review()):
            assert sorted(works[cell].timings) == list(range(count))
            settled[works[cell].cell.config] = count
    assert not in_flight
    return settled


def test_samples_go_where_the_doubt_is_and_none_is_left_in_flight(tmp_path):
    draw = random.Random(1)
    settled = play(tmp_path, lambda config: draw.gauss(300, 60 if config == "noisy" else 1))
    assert settled["new"] == paired.FEWEST_TO_STOP
    assert 300 < settled["noisy"] == settled["old"] < 1000


def test_samples_is_the_most(tmp_path):
    draw = random.Random(1)
    settled = play(tmp_path, lambda config: draw.expovariate(1 / 300), samples=130)
    assert set(settled.values()) == {130}


def test_a_steady_link_needs_dozens_and_a_lossy_one_more(tmp_path):
    text = SCENARIO + "timeout: 1500ms\ngrid: {rtt: 50ms, loss: [0%, 2%]}"
    counts = sweep(tmp_path, text).groupby(["loss_pct", "config"]).size()
    assert list(counts[0]) == [paired.FEWEST_TO_STOP] * 2
    assert list(counts[2]) == [300] * 2


@pytest.mark.parametrize("lost", [0, 7])
def test_a_resumed_run_stops_where_a_whole_one_does(tmp_path, lost):
    run = tmp_path / "run"
    lastbyte("run", write_scenario(tmp_path, SCENARIO + "grid: {rtt: 50ms}"), "--out", run)
    record = json.loads((run / "run.json").read_text())
    (run / "run.json").write_text(json.dumps(record | {"finished": False, "settled": {}}))
    lines = (run / "samples.csv").read_text().splitlines(keepends=True)
    (run / "samples.csv").write_text("".join(lines[: len(lines) - lost]))
    lastbyte("resume", run)
    assert json.loads((run / "run.json").read_text())["settled"] == {"0": 40, "1": 40}
    assert len(pd.read_csv(run / "samples.csv")) == 80
