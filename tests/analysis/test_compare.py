"""`lastbyte compare`."""

import re
import shutil

import pytest
import simulated
from sweeps import lastbyte

from lastbyte.analysis.report import comparison, summary
from lastbyte.analysis.run import Run
from lastbyte.errors import UsageError

SCENARIO = """
samples: 200
timeout: 5s
configs:
  old: {group: x25519, chain: rsa2048}
  new: {group: X25519MLKEM768, chain: mldsa44}
grid: {rtt: 40ms, loss: [0%, 1%, 5%], size: [0, 50KiB]}
"""


@pytest.fixture
def make(tmp_path):
    def run(name, text=SCENARIO, **options):
        return simulated.simulate(tmp_path / name, simulated.load(tmp_path, text), **options)

    return run


def test_chance_alone_does_not_fail_the_gate(make):
    runs = [Run(make(str(seed), seed=seed)) for seed in range(8)]
    changes = [c for old in runs for new in runs for c in comparison.changes(old, new)]
    assert len(changes) == 8 * 8 * 24
    assert not any(change.is_beyond(2) for change in changes)


def test_more_delay_fails_the_gate_with_status_3(make):
    first, slower = make("first"), make("slower", seed=1, slower=1.05)

    assert "▲ +4.9%" in lastbyte("compare", first, slower, "--fail-over", "2%", status=3).stdout
    assert "such as 2%" in lastbyte("compare", first, slower, "--fail-over", "2", status=2).stderr
    assert not comparison.compare(slower, first, 2)
    assert not comparison.compare(first, slower, 6)
    assert not comparison.compare(first, slower)


def test_half_a_millisecond_is_no_regression(make):
    def taking(time):
        return make(str(time), change=lambda cell, sample: {"ttlb_ms": time, "lag_ms": 0.01})

    base = taking(2.0)
    assert not comparison.compare(base, taking(2.4), 2)
    assert comparison.compare(base, taking(2.6), 2)
    assert comparison.compare(base, taking(None), 2)


def test_intervals_widen_with_the_number_of_cells(make):
    one_cell = SCENARIO.replace("[0%, 1%, 5%], size: [0, 50KiB]", "0%, config: old")

    def spread(cell, sample):
        return {"ttlb_ms": 100 + sample}

    many, one = (Run(make(n, t, change=spread)) for n, t in [("a", SCENARIO), ("b", one_cell)])
    wide, narrow = (comparison.changes(many, other)[0].percent.high for other in (many, one))
    assert wide > 1.3 * narrow


def test_runs_that_share_no_cell_are_an_error_unless_the_key_is_ignored(make):
    first, farther = make("first"), make("farther", SCENARIO.replace("40ms", "42ms"))
    with pytest.raises(UsageError, match="share no cell: they differ in rtt"):
        comparison.compare(first, farther)
    assert comparison.compare(first, farther, 2, ["rtt"])
    with pytest.raises(UsageError, match="differ only in"):
        comparison.compare(first, first, 2, ["loss"])


def test_a_gate_that_cannot_fail_is_an_error(make):
    few = make("few", SCENARIO.replace("200", "3"))
    with pytest.raises(UsageError, match="cannot judge"):
        comparison.compare(few, few, 2)


def test_differences_of_machine_and_version_are_named(make, capsys):
    versions = {"lastbyte": "0.1.0", "s2n-tls": "[next]"}
    comparison.compare(make("first"), make("second", link="netem", versions=versions))
    differences = capsys.readouterr().out.split("What differs between them:")[1]
    assert differences == "\n  link: tun → netem\n  s2n-tls: simulated → [next]\n"


def test_the_receive_buffer_is_named(make, capsys):
    comparison.compare(make("first", SCENARIO + "receive_buffer: auto"), make("second"))
    assert "receive_buffer: auto → 6 MiB" in capsys.readouterr().out


def test_the_samples_are_compared_and_not_a_stale_summary(make):
    first, slower = make("first"), make("slower", slower=1.1)
    summary.write(Run(first))
    shutil.copy(first / "summary.csv", slower)
    assert comparison.compare(first, slower, 2)


def test_a_mode_that_the_pace_chose_is_no_regression(make, capsys):
    def with_slow_share(percent):
        def times(cell, sample):
            return {"ttlb_ms": 213 + sample / 1000 + 35 * (sample % 100 < percent)}

        return make(str(percent), SCENARIO.replace("[0%, 1%, 5%]", "0%"), change=times)

    assert not comparison.compare(with_slow_share(32), with_slow_share(70), 2)
    assert re.search(r"p50 +213.\d–248.\d +213.\d–248.\d", capsys.readouterr().out)
    assert comparison.compare(with_slow_share(0), with_slow_share(100), 2)


def test_a_change_within_the_lag_is_no_regression(make):
    def taking(time):
        return make(str(time), change=lambda cell, sample: {"ttlb_ms": time, "lag_ms": 1})

    base = taking(20)
    assert not comparison.compare(base, taking(21.9), 0)
    assert comparison.compare(base, taking(23), 0)
