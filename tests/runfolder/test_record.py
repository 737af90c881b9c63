"""Reading run.json: a stranger's, an editor's, and an older lastbyte's."""

import json
import re
import shutil
from contextlib import suppress
from pathlib import Path

import pandas as pd
import pytest
from folders import edit_record, small_run
from hypothesis import given, settings
from hypothesis import strategies as st
from scenario_text import refusal

import lastbyte
from lastbyte import runfolder
from lastbyte.commands import recording, tracing
from lastbyte.errors import UsageError
from lastbyte.runfolder import read_record
from lastbyte.scenario import Scenario

ROOT = Path(__file__).parents[2]
OLD = ROOT / "tests/data/format-1"
CELL = "scenario.cells.0"
FIGURE = "scenario.view.figures.f"


@pytest.mark.parametrize(
    ("path", "value", "expected"),
    [
        (f"{CELL}.columns.congestion", "cubic\nnetns exec x id", "cell 0: congestion"),
        (f"{CELL}.columns.initcwnd", "10\nnetns exec x id", "cell 0: initcwnd"),
        (f"{CELL}.columns.mtu", 10, "out of range"),
        (f"{CELL}.columns.rtt_ms", float("nan"), "rtt"),
        (f"{CELL}.columns.rtt_ms", None, "rtt"),
        (f"{CELL}.columns.queue", [1], "queue"),
        (f"{CELL}.columns.placement", "path dev lo", "placement"),
        (f"{CELL}.columns.stack", "../../bin/sh", "stack"),
        (f"{CELL}.columns.cipher", "x\tproviders=/tmp/a.so", "cipher"),
        (f"{CELL}.columns.first_share", "x\tproviders=/tmp/a.so", "first_share"),
        (f"{CELL}.columns.providers", "a\tkey=/etc/shadow", "control character"),
        (f"{CELL}.columns.server", "run {secret}", "not a placeholder"),
        (f"{CELL}.columns.server", "run \0", "server"),
        (f"{CELL}.columns.group", "secp256r1", "the rest of the cell says otherwise"),
        (f"{CELL}.columns.cell", 1, "the rest of the cell says otherwise"),
        (f"{CELL}.columns.newer_key", 1, "upgrade lastbyte"),
        (f"{CELL}.group.base", "x25519\tproviders=/tmp/a.so", "base"),
        (f"{CELL}.group.client_bytes", 10**9, "out of range"),
        (f"{CELL}.chain", -1, "damaged"),
        (f"{CELL}.derived.config", "group", "derived"),
        (f"{CELL}.lines.rtt", "\x1b[2J", "lines"),
        ("scenario.cells", [], "cells"),
        ("scenario.samples", 10**12, "out of range"),
        ("scenario.seed", "1\n2", "seed"),
        ("scenario.receive_buffer", "1\nnet.x=1", "receive_buffer"),
        ("scenario.lag_budget.share_pct", -1, "out of range"),
        ("scenario.title", "\x1b]0;x\a", "control character"),
        ("scenario.directory", "/tmp\nx", "directory"),
        ("scenario.view.baseline", {"__class__": 1}, "damaged"),
        ("scenario.view.mix", {"rtt_ms": [[10.5, -1]]}, "out of range"),
        (f"{FIGURE}.kind", "savefig", "kind"),
        (f"{FIGURE}.metric", "../x", "not a metric"),
        (f"{FIGURE}.percentiles", [500], "out of range"),
        (f"{FIGURE}.published.0.below", "x", "not a plain number"),
        ("link", "tun\n", "link"),
        ("lanes", "4; id", "lanes"),
        ("finished", "false", "finished"),
        ("settled", {"0": 7}, "settled"),
        ("hosts", None, "damaged"),
        ("remeasured", {"9": 1}, "remeasured"),
        ("machine.cpu", "\x1b[2J", "control character"),
    ],
)
def test_a_value_that_no_scenario_could_give_is_refused(tmp_path, path, value, expected):
    run = small_run(tmp_path, finished=False)
    edit_record(run, path, value)
    message = refusal(read_record, run)
    assert "run.json" in message
    assert expected in message
    assert message.isprintable()


@pytest.mark.parametrize(
    "command",
    [
        lambda run: recording.resume(run, False),
        lambda run: tracing.trace(run, "0", 0, 50, None, False),
    ],
)
@pytest.mark.parametrize(
    ("path", "value", "expected"),
    [
        (f"{CELL}.columns.congestion", "cubic\nlink", "congestion"),
        (f"{CELL}.columns.providers", "default", "only OpenSSL has providers"),
        (f"{CELL}.columns.server", "true", "--allow-exec"),
        ("link", "other", "back end"),
    ],
)
def test_nothing_is_measured_for_a_bad_record(tmp_path, command, path, value, expected):
    run = small_run(tmp_path, finished=False)
    edit_record(run, path, value)
    assert expected in refusal(command, run)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (json.dumps({"format": runfolder.record.FORMAT + 1}), "upgrade lastbyte"),
        ('{\n"format": 1', "run.json:2: is damaged"),
        ('{"format": 1}', "damaged"),
        ("[]", "damaged"),
        pytest.param("[" * 100_000, "damaged", id="deep"),
    ],
)
def test_a_record_that_cannot_be_read_is_refused(tmp_path, text, expected):
    (tmp_path / "run.json").write_text(text)
    assert expected in refusal(read_record, tmp_path)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_record_that_an_editor_saved_again_reads_the_same(tmp_path, encoding):
    run = small_run(tmp_path)
    clean, samples = read_record(run), lastbyte.load(run).samples
    text = json.dumps(clean, indent="\t", sort_keys=True, ensure_ascii=False)
    text = re.sub(r'(": \d+),\n', r"\1.0,\n", text)
    (run / "run.json").write_text(text, encoding=encoding, newline="\r\n")
    assert read_record(run) == clean
    pd.testing.assert_frame_equal(lastbyte.load(run).samples, samples)


def paths_in(value):
    parts = value.items() if isinstance(value, dict) else enumerate(value)
    for step, part in parts:
        yield str(step)
        if isinstance(part, dict | list):
            yield from (f"{step}.{rest}" for rest in paths_in(part))


@pytest.fixture(scope="module")
def clean(tmp_path_factory):
    run = small_run(tmp_path_factory.mktemp("record"))
    text = (run / "run.json").read_text()
    return run, text, [path for path in paths_in(json.loads(text)) if "o.columns." not in path]


@settings(max_examples=300, deadline=None)
@given(st.data())
def test_any_value_anywhere_is_refused_or_carries_no_line_break_into_a_cell(clean, data):
    run, text, paths = clean
    (run / "run.json").write_text(text)
    values = [None, True, -1, 0.5, 1e308, "", "a\nb", "a\tb", [], [[]], {}, {"a": 1}]
    edit_record(run, data.draw(st.sampled_from(paths)), data.draw(st.sampled_from(values)))
    with suppress(UsageError):
        for cell in Scenario.from_resolved(read_record(run)["scenario"]).cells:
            assert "\\n" not in repr(cell)
            assert "\\t" not in repr(cell)


def test_an_older_run_has_each_new_key_at_the_value_that_it_then_had():
    record = read_record(OLD)
    scenario = Scenario.from_resolved(record["scenario"])
    assert (scenario.receive_buffer, scenario.precision_pct) == (None, None)
    assert {cell.compression for cell in scenario.cells} == {"none"}
    cells = record["scenario"]["cells"]
    assert [cell["random"] for cell in cells] == [False, False, True, True]
    assert [cell["seed_group"] for cell in cells] == [0, 0, 1, 1]


@pytest.mark.parametrize("run", [OLD, ROOT / "results/paper"], ids=lambda run: run.name)
def test_an_older_run_keeps_every_value(run):
    stored = pd.read_csv(run / "samples.csv.gz").dropna(axis=1, how="all")
    stored = stored.sort_values(["cell", "sample"], ignore_index=True)
    loaded = lastbyte.load(run).samples[stored.columns]
    pd.testing.assert_frame_equal(loaded, stored, check_dtype=False, check_categorical=False)
    view = json.loads((run / "run.json").read_text())["scenario"]["view"]
    assert read_record(run)["scenario"]["view"] == view


def test_a_new_folder_is_one_that_the_first_lastbyte_refuses(tmp_path):
    """It would trace and resume it without the keys that it does not know."""
    assert json.loads((small_run(tmp_path) / "run.json").read_text())["format"] > 1


def test_an_older_run_is_traced_with_the_same_losses(tmp_path, capsys):
    run = shutil.copytree(OLD, tmp_path / "run")
    row = lastbyte.load(run).samples.query("cell == 2 and sample == 0").iloc[0]
    assert row["retransmissions_down"] > 0
    tracing.trace(run, "2", 0, 50, None, False)
    took_ms = float(re.search(r"took ([\d.]+) ms", capsys.readouterr().out)[1])
    assert took_ms == pytest.approx(row["ttlb_ms"], abs=20)
