"""`lastbyte headroom` finds the limits that ordinary runs then confirm."""

import shutil
from dataclasses import replace

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scenario_text import load_grid, load_text, refusal
from sweeps import ANY_LAG, lastbyte, write_scenario

from lastbyte.commands import headroom_text
from lastbyte.commands.headroom import headroom
from lastbyte.errors import LastbyteError
from lastbyte.scenario.catalog import BUNDLED
from lastbyte.testbed.headroom import answers, probes, search
from lastbyte.testbed.sweep.measuring import measure_rows
from lastbyte.testbed.sweep.plan import Plan

SCENARIO = f"""{ANY_LAG}
configs:
  plain: {{group: x25519, chain: p256, rtt: 100ms}}
  lossy: {{group: x25519, chain: p256, rtt: 100ms, loss: 10%, jitter: 20ms}}
  near: {{group: x25519, chain: p256, rtt: 1ms}}
  stapled: {{group: x25519, chain: {{key: mldsa44, ocsp: true}}, rtt: 100ms}}
  kem: {{group: hqc-1, chain: p256, rtt: 100ms}}
  zstd: {{group: x25519, chain: fndsa512, compression: zstd, rtt: 100ms}}
  mutual: {{group: x25519, chain: p256, client_chain: p256, rtt: 100ms}}
  over: {{group: X25519MLKEM768, chain: mldsa44-web, rtt: 100ms}}
  huge: {{group: hqc-3, chain: mldsa87, rtt: 100ms}}
  one-segment: {{group: MLKEM1024, chain: p256, initcwnd: 1, rtt: 100ms}}
  slow: {{group: x25519, chain: p256, rtt: 10ms, bandwidth: 2Mbit}}
  resumed: {{group: x25519, chain: p256, resumption: ticket, rtt: 100ms}}
grid: {{size: [1, 50KB]}}
"""


@pytest.fixture(scope="module")
def measured(tmp_path_factory):
    scenario = load_text(tmp_path_factory.mktemp("headroom"), SCENARIO)
    return scenario, {answer.cell.config: answer for answer in answers.measure(scenario)}


def waits_past_the_limit(scenario, found):
    """In an ordinary run: how much later a chain 50 bytes over its limit is than one just under."""
    sized = [(each.cell, each.limit_bytes + more) for each in found for more in (-5, 50)]
    cells = [
        replace(cell, number=number, chain=replace(cell.chain, size_bytes=size))
        for number, (cell, size) in enumerate(sized)
    ]
    direct = replace(scenario, cells=tuple(cells), samples=3, view=scenario.view | {"baseline": {}})
    times = pd.DataFrame(measure_rows(Plan.whole(direct))).groupby("cell").handshake_ms.min()
    return list(times[1::2].to_numpy() - times[::2].to_numpy())


def test_ordinary_runs_confirm_each_limit_within_50_bytes(measured):
    scenario, found = measured
    checked = [found[name] for name in ("plain", "stapled", "kem", "zstd", "mutual")]
    assert waits_past_the_limit(scenario, checked) == pytest.approx([100] * 5, abs=30)
    assert [each.wait_ms for each in checked] == pytest.approx([100] * 5, abs=30)


def test_loss_and_a_short_link_leave_the_limit_where_it_is(measured):
    limits = [measured[1][name].limit_bytes for name in ("plain", "lossy", "near")]
    assert max(limits) - min(limits) <= 50
    assert measured[1]["near"].wait_ms == pytest.approx(1, abs=0.4)


def test_each_outcome_is_told_apart(measured):
    outcomes = {name: answer.outcome for name, answer in measured[1].items()}
    assert {name: outcome for name, outcome in outcomes.items() if outcome != "fits"} == {
        "over": "over",
        "huge": "never fits",
        "one-segment": "never fits",
        "slow": "no limit",
        "resumed": "resumed",
    }
    assert -2500 < measured[1]["over"].spare_bytes < -2200


def test_the_terminal_gives_the_verdict_first(measured, capsys):
    headroom_text.show(list(measured[1].values()))
    text = " ".join(capsys.readouterr().out.split())
    assert text.startswith("The chain is over the limit in 3 of 12 cases: over, huge, one-segment.")
    assert f"{-measured[1]['over'].spare_bytes:,} over" in text
    for note in ("Never fits:", "No limit:", "Resumed:", "Loss and jitter", "With compression"):
        assert note in text


def test_the_command_writes_a_row_for_each_config_of_a_population(tmp_path):
    (tmp_path / "visits.csv").write_text("rtt_ms,initcwnd,size_bytes\n30,10,1\n50,4,900\n")
    text = "population: visits.csv\nconfigs: {'=a': {group: x25519, chain: mldsa44}}"
    arguments = ["headroom", write_scenario(tmp_path, text), "--out", tmp_path / "out"]
    assert "initcwnd 4" in " ".join(lastbyte(*arguments, "--set", "chain=p256").stdout.split())
    (row,) = pd.read_csv(tmp_path / "out" / "headroom.csv").itertuples()
    assert (row.config, row.chain_bytes) == ("'=a", 856)
    assert 4 * 1448 - 500 < row.limit_bytes == row.chain_bytes + row.spare_bytes < 4 * 1448
    assert "already holds something" in refusal(headroom, "quick", tmp_path / "out")


def test_nginx_has_a_lower_limit_and_sends_a_compressed_stand_in(tmp_path, nginx):
    shutil.copy(BUNDLED / "nginx.conf", tmp_path)
    server = f'[{nginx}, -e, stderr, -c, "{{template:nginx.conf}}"]'
    text = f"""{ANY_LAG}
configs: {{ours: {{}}, nginx: {{server: {server}}}}}
grid: {{group: X25519MLKEM768, chain: fndsa512, compression: brotli, rtt: 100ms}}"""
    assert "--allow-exec" in refusal(headroom, str(write_scenario(tmp_path, text)))
    scenario = load_text(tmp_path, text)
    ours, theirs = answers.measure(scenario)
    assert 1000 < ours.limit_bytes - theirs.limit_bytes < 2000
    assert waits_past_the_limit(scenario, [theirs]) == pytest.approx([100], abs=30)


@pytest.fixture(scope="module")
def steady(tmp_path_factory):
    keys = {"rtt": "100ms", "bandwidth": "5Mbit"}
    return probes.steady(load_grid(tmp_path_factory.mktemp("cell"), keys).cells[0])


def handshake_ms(cell, length, limit):
    return 200 + max(length, 800) * probes.byte_ms(cell) + 76 * (length > limit)


@given(st.integers(900, 64_000), st.randoms())
def test_the_search_finds_any_limit_despite_noise(steady, limit, random):
    each = search.Search(steady)
    for _ in range(6):
        if not each.is_done:
            times = {
                n: handshake_ms(steady, n, limit) + random.uniform(0, 5) for n in each.lengths()
            }
            each.narrow(times)
    assert each.is_done and limit - 30 <= each.fits <= limit


def test_a_wait_that_does_not_repeat_is_an_error(steady):
    each = search.Search(steady)
    each.narrow({n: handshake_ms(steady, n, 9000) for n in each.lengths()})
    with pytest.raises(LastbyteError, match="changed between two sweeps"):
        each.narrow({n: handshake_ms(steady, n, 99_000) for n in each.lengths()})


def test_a_probe_is_the_cells_own_chain_where_that_fits(tmp_path):
    """A user's server may not send its file as it is: s_server can send the leaf twice."""
    cell = probes.steady(load_grid(tmp_path, {"chain": "mldsa44"}).cells[0])
    expected = {12_000: ("mldsa44",) * 3, 6000: ("mldsa44", "p256"), 900: ("p256", "p256")}
    for length, key_types in expected.items():
        probe = probes.with_flight(cell, length)
        assert (probe.chain.key_types, probes.flight_bytes(probe)) == (key_types, length)
