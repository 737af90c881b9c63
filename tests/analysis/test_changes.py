"""`changes.csv`, and `lastbyte.changes`."""

import random

import pandas as pd
import pytest
import simulated
from simulated import PAIR, row_of, run_of

import lastbyte
from lastbyte.analysis.report import changes, comparison
from lastbyte.analysis.run import Run

POPULATION = PAIR + "population: {rtt: {p10: 10ms, p50: 50ms, p90: 200ms}, size: {1KB: 1, 50KB: 1}}"


def test_the_file_holds_what_the_pairs_say(tmp_path):
    def times(cell, sample):
        added = (cell["config"] == "new") * (80 if sample < 30 else 70 if sample < 40 else 10)
        return {"ttlb_ms": 400 + 7 * (sample % 2) - 3.5 + added}

    path = run_of(tmp_path, PAIR + "grid: {rtt: 100ms, jitter: 1ms}", change=times)
    changes.write(Run(path))
    written = pd.read_csv(path / "changes.csv")
    assert written.metric.tolist() == ["handshake", "ttfb", "ttlb", "client_cpu", "server_cpu"]
    row = row_of(written, metric="ttlb")
    assert (row.config, row.pool, row.n, row.baseline_mean_ms) == ("new", False, 100, 400)
    assert (row.mean_added_ms, row.mean_added_pct, row.median_added_ms) == (37, 9.25, 10)
    assert 29 < row.mean_added_low_ms < 31 and 43 < row.mean_added_high_ms < 45
    assert (row.lost_round_trip_pct, row.failed_pct, row.baseline_failed_pct) == (30, 0, 0)
    numbers = written.select_dtypes("number").dropna(axis=1, how="all")
    pd.testing.assert_frame_equal(lastbyte.changes(path)[list(numbers)], numbers, check_dtype=False)


def test_a_failure_counts_as_the_timeout_and_is_shown(tmp_path):
    def times(cell, sample):
        return {"ttlb_ms": None if sample < (10 if cell["config"] == "new" else 2) else 500}

    path = run_of(tmp_path, PAIR + "timeout: 3s\ngrid: {rtt: 10ms, size: 1}", change=times)
    row = row_of(lastbyte.changes(path), metric="ttlb")
    assert (row.n, row.mean_added_ms, row.failed_pct, row.baseline_failed_pct) == (100, 200, 10, 2)
    cpu = row_of(lastbyte.changes(path), metric="client_cpu")
    assert (cpu.n, cpu.failed_pct) == (90, 10)


def test_a_pool_weighs_cells_that_stopped_at_different_counts(tmp_path):
    def times(cell, sample):
        return {"ttlb_ms": cell["rtt_ms"] * (3 if cell["config"] == "new" else 2)}

    text = PAIR + "precision: 1%\ngrid: {rtt: [10ms, 100ms]}\nmix: {rtt: {10ms: 3, 100ms: 1}}"
    found = lastbyte.changes(run_of(tmp_path, text, change=times, settled={"0": 60, "1": 40}))
    assert found.query("metric == 'ttlb'").n.tolist() == [40, 100, 140]
    pool = row_of(found, metric="ttlb", pool=True)
    assert (pool.baseline_mean_ms, pool.mean_added_ms, pool.mean_added_pct) == (65, 32.5, 50)
    assert pd.isna(pool.cell) and pd.isna(pool.rtt_ms) and pool.config == "new"


def test_a_run_without_a_baseline_has_no_rows(tmp_path):
    path = run_of(tmp_path, "samples: 3\ngrid: {group: x25519, chain: p256, rtt: 1ms}")
    changes.write(Run(path))
    assert pd.read_csv(path / "changes.csv").empty
    assert "mean_added_ms" in lastbyte.changes(path)


def test_identical_configs_differ_no_more_often_than_chance(tmp_path):
    text = """
        samples: 60
        configs: {a: {}, b: {}}
        grid: {group: x25519, chain: p256, rtt: {from: 10ms, to: 400ms, step: 10ms},
               loss: [0%, 1%, 10%], size: 20KB}
    """
    found = lastbyte.changes(run_of(tmp_path, text)).query("metric == 'ttlb'")
    assert len(found) == 120
    assert found.significant.sum() <= 6


def test_a_population_is_loaded_paired_and_compared(tmp_path):
    def times(cell, sample):
        trips = 4 if cell["config"] == "new" else 3
        return {"ttlb_ms": trips * cell["rtt_ms"] + random.Random(sample).random()}

    path = run_of(tmp_path, POPULATION, change=times)
    samples, summary = lastbyte.load(path)
    assert samples.rtt_ms.nunique() > 50 and summary.rtt_ms.isna().all()
    row = row_of(lastbyte.changes(path), metric="ttlb")
    assert row.mean_added_ms == pytest.approx(samples.rtt_ms.mean(), abs=0.01)
    assert row.lost_round_trip_pct == 100
    assert 33 < row.mean_added_low_pct < row.mean_added_high_pct < 33.5
    again = simulated.simulate(
        tmp_path / "again", simulated.load(tmp_path, POPULATION), change=times
    )
    assert not comparison.compare(path, again, 2)


def test_a_time_that_the_users_client_does_not_print_is_no_failure(tmp_path):
    run = Run(run_of(tmp_path, PAIR + "grid: {rtt: 10ms}"))
    run.samples["ttfb_ms"] = float("nan")
    assert run.cells[1].counts("ttfb") == (0, 0, 0)
    assert not run.cells[1].change("ttfb").ms.known
