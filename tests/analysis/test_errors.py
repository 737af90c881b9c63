"""Errors that more samples would not reduce: the testbed's lag, and modes that its pace chooses."""

import re

import pytest
from simulated import PAIR, row_of, run_of

import lastbyte
from lastbyte.analysis.report import terminal
from lastbyte.analysis.report.reading import Reading
from lastbyte.analysis.run import Run

FAST, SLOW = 213, 248


def two_modes(tmp_path, slow_pct, more="", link="rtt: 35ms"):
    def times(cell, sample):
        slow = cell["config"] == "new" and sample % 100 < slow_pct
        return {"ttlb_ms": (SLOW if slow else FAST) + sample / 10_000}

    text = PAIR.replace("100", "400") + f"grid: {{{link}}}\n{more}"
    return run_of(tmp_path, text, change=times)


@pytest.mark.parametrize(
    ("slow_pct", "spanning"),
    [(0, []), (1, [75, 90, 95, 99]), (10, [50, 75, 90, 95, 99]), (70, [50, 75, 90, 95])],
)
def test_a_percentile_whose_mode_the_pace_could_change_spans_both(tmp_path, slow_pct, spanning):
    rows = lastbyte.load(two_modes(tmp_path, slow_pct)).summary
    rows = rows.query(
        f"config == 'new' and metric == 'ttlb' and high_ms - low_ms > {SLOW - FAST - 1}"
    )
    assert rows.percentile.tolist() == spanning
    assert not rows.significant.any()


def test_the_terminal_shows_both_modes(tmp_path, capsys):
    terminal.show(Reading(Run(two_modes(tmp_path, 32))))
    assert re.search(r"p50 +213.0 +213.0–248.0 +~", capsys.readouterr().out)


def test_modes_that_loss_chooses_keep_their_narrow_interval(tmp_path):
    summary = lastbyte.load(two_modes(tmp_path, 32, link="rtt: 35ms, loss: 1%")).summary
    assert row_of(summary, config="new", metric="ttlb", percentile=50).high_ms < FAST + 1


def test_the_mean_of_a_cell_and_of_its_pool_allows_for_another_pace(tmp_path):
    changes = lastbyte.changes(two_modes(tmp_path, 32, "mix: {rtt: [35ms]}"))
    for pool in (False, True):
        row = row_of(changes, metric="ttlb", pool=pool)
        assert row.mean_added_ms == pytest.approx(0.32 * 35)
        assert row.mean_added_low_ms < 0.1 * 35 and row.mean_added_high_ms > 0.7 * 35
        assert row.lost_round_trip_low_pct < 10 and row.lost_round_trip_high_pct > 70
        assert row.median_added_high_ms > 34


@pytest.mark.parametrize(("added", "significant"), [(0.04, False), (-0.14, False), (0.2, True)])
def test_a_change_within_the_lag_of_both_cells_is_not_significant(tmp_path, added, significant):
    def times(cell, sample):
        new = cell["config"] == "new"
        return {"ttlb_ms": 2 + added * new + sample / 1e6, "lag_ms": 0.11 if new else 0.04}

    path = run_of(tmp_path, PAIR + "grid: {rtt: 0.3ms}", change=times)
    median = row_of(lastbyte.load(path).summary, config="new", metric="ttlb", percentile=50)
    assert median.significant == significant
    assert (median.increase_low_pct <= 0 <= median.increase_high_pct) != significant
    mean = row_of(lastbyte.changes(path), metric="ttlb")
    assert mean.significant == significant
    assert (mean.mean_added_low_pct <= 0 <= mean.mean_added_high_pct) != significant
