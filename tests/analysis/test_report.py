"""What `report` and `lastbyte.load` make of a run folder."""

import csv
import json
import math
import re
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest
import simulated
import sweeps
from hypothesis import given, settings
from hypothesis import strategies as st
from rich.console import Console
from simulated import PAIR, row_of, run_of

import lastbyte
from lastbyte import scenario
from lastbyte.analysis import publish
from lastbyte.analysis.report import tables, terminal
from lastbyte.analysis.report.reading import Reading
from lastbyte.analysis.run import Run
from lastbyte.commands.report import report
from lastbyte.errors import UsageError


def test_the_summary_holds_what_the_samples_say(tmp_path, capsys):
    def times(cell, sample):
        failed = cell["config"] == "new" and sample >= 85
        taken = (sample + 1) * (1.5 if cell["config"] == "new" else 1)
        return {"handshake_ms": taken, "ttlb_ms": None if failed else taken + 1000}

    path = run_of(tmp_path, PAIR + "grid: {rtt: 10ms, size: 1KB}", change=times)
    publish(path)
    with (path / "summary.csv").open() as file:
        rows = {(r["config"], r["metric"], r["percentile"]): r for r in csv.DictReader(file)}

    def numbers(key, *names):
        return [float(rows[key][name]) if rows[key][name] else None for name in names]

    assert len(rows) == 2 * 5 * 5
    assert numbers(("old", "ttlb", "50"), "value_ms", "low_ms", "high_ms") == [1050, 1040, 1061]
    assert numbers(("new", "handshake", "90"), "n", "failed", "increase_pct") == [100, 0, 50]
    assert numbers(("new", "ttlb", "50"), "failed", "increase_ms") == [15, 25]
    assert numbers(("new", "ttlb", "90"), "value_ms", "increase_pct") == [math.inf] * 2
    assert numbers(("old", "ttlb", "99"), "high_ms", "samples_needed") == [None, 368]
    table = capsys.readouterr().out
    assert all(text in table for text in ("1,075", "+2.4%", "over the timeout", "15 failed"))
    assert {file.name for file in (path / "figures").iterdir()} == {
        f"{name}.{kind}"
        for name in ("verdict", "increase", "ttfb-cdf", "ttlb-cdf")
        for kind in ("png", "pdf")
    }


def test_an_unfinished_run_uses_each_cells_unbroken_prefix(tmp_path, capsys):
    path = run_of(tmp_path, PAIR + "grid: {rtt: 10ms}", finished=False)
    header, *lines = (path / "samples.csv").read_text().splitlines(keepends=True)
    del lines[2 * 40 + 1]
    (path / "samples.csv").write_text("".join([header, *reversed(lines), lines[0][:30]]))
    assert lastbyte.load(path).samples.groupby("config").size().to_dict() == {"old": 100, "new": 40}
    publish(path)
    assert "unfinished: 140 of 200" in capsys.readouterr().out
    assert "unfinished: 140 of 200" in (path / "report.html").read_text()

    (path / "samples.csv").write_text(header)
    publish(path)
    assert "unfinished: 0 of 200" in (path / "report.html").read_text()


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda lines: [*lines, lines[-1]], "more than once"),
        (lambda lines: [*lines[:-1], "9" + lines[-1]], "cell 91"),
        (lambda lines: [*lines[:5], "nonsense\n", *lines[5:]], "cannot read"),
        (lambda lines: [], "cannot read"),
    ],
)
def test_damaged_samples_are_refused(tmp_path, damage, message):
    file = run_of(tmp_path, PAIR + "grid: {rtt: 10ms}") / "samples.csv"
    file.write_text("".join(damage(file.read_text().splitlines(keepends=True))))
    with pytest.raises(UsageError, match=message):
        publish(file.parent)


def test_a_real_run_of_format_1_is_still_read(tmp_path):
    path = shutil.copytree(Path(__file__).parents[1] / "data/format-1", tmp_path / "run")
    table = sweeps.lastbyte("report", path).stdout
    assert all(text in table for text in ("150.9", "201.0", "+33.2%", "8 failed connections"))
    page = (path / "report.html").read_text()
    assert "<b>padded (stand-in)</b>: loses a round trip in the handshake" in page


def test_a_killed_report_leaves_no_process(tmp_path):
    path = simulated.simulate(tmp_path, scenario.load("paper", samples=10))
    with subprocess.Popen([sweeps.LASTBYTE, "report", path], stdout=subprocess.PIPE) as process:
        while process.poll() is None and not (path / "figures").exists():
            time.sleep(0.01)
        process.kill()
        # The pipe closes only when every worker that inherited it has gone.
        assert process.communicate(timeout=20)[0] == b""


def test_another_scenario_gives_the_baseline_and_the_figures(tmp_path):
    path = run_of(tmp_path, PAIR + "grid: {rtt: 100ms}")
    (tmp_path / "view.yaml").write_text("baseline: new\nfigures: {mine: {kind: cdf}}")
    report(path, str(tmp_path / "view.yaml"))
    with (path / "summary.csv").open() as file:
        old = next(csv.DictReader(file))
    assert (old["config"], round(float(old["increase_pct"]))) == ("old", -33)
    assert {file.stem for file in (path / "figures").iterdir()} == {"mine", "verdict"}


def test_load_gives_frames_and_costs_nothing_until_it_is_called(tmp_path):
    samples, summary = lastbyte.load(str(run_of(tmp_path, PAIR + "grid: {rtt: [1ms, 100ms]}")))
    own = samples.query("config == 'new' and rtt_ms == 100")["ttlb_ms"]
    median = row_of(summary, config="new", rtt_ms=100, metric="ttlb", percentile=50)
    assert (len(samples), median.value_ms) == (400, sorted(own)[49])
    check = "import sys, lastbyte; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", check]).returncode == 0


@pytest.mark.parametrize("timeout", ["25s", "100ms"])
def test_no_number_is_cut_off_in_80_columns(tmp_path, capsys, monkeypatch, timeout):
    monkeypatch.setattr(terminal, "plain_console", lambda: Console(width=80))
    quick = scenario.load("quick", samples=8, overrides=[f"timeout={timeout}"])
    run = Run(simulated.simulate(tmp_path, quick))
    terminal.show(Reading(run))
    table = capsys.readouterr().out
    assert "…" not in table
    assert max(map(len, table.splitlines())) <= 80
    assert "hybrid+mldsa44" in table.split("Time to last byte in ms")[1]


def test_each_kind_of_handshake_has_its_own_row(tmp_path):
    keys = "protocol: [h1, h2], hello: [minimal, browser], client_initcwnd: [10, 20]"
    run = Run(run_of(tmp_path, PAIR + f"grid: {{rtt: [10ms, 20ms], {keys}}}"))
    assert len(tables.handshakes(run, simulated.labels_of(run)).rows) == 2 * 2 * 2


KEYS = {
    "group": ["x25519", "X25519MLKEM768", "hqc-1"],
    "chain": ["p256", "mldsa44"],
    "chain.size": ["none", "20KB"],
    "network": ["lte", "3g"],
    "loss": ["0%", "20%"],
    "jitter": ["0ms", "5ms"],
    "size": ["0", "1KB", "50KB"],
    "record_size": ["none", "1KB"],
}


@st.composite
def any_scenario(draw):
    varied = draw(st.lists(st.sampled_from(list(KEYS)), unique=True, max_size=4))
    text = {"samples": draw(st.sampled_from([1, 7])), "timeout": "700ms"}
    text["grid"] = {key: KEYS[key] if key in varied else KEYS[key][-1:] for key in KEYS}
    if varied and draw(st.booleans()):
        text["baseline"] = {varied[0]: KEYS[varied[0]][0]}
    if varied and draw(st.booleans()):
        text["mix"] = {varied[-1]: KEYS[varied[-1]]}
    if draw(st.booleans()):
        x, series = draw(st.permutations([*KEYS, "percentile"]))[:2]
        kind = draw(st.sampled_from(["lines", "bars", "heatmap"]))
        y = draw(st.sampled_from(["ttlb", "ttfb_increase", "server_cpu_increase_ms"]))
        text["figures"] = {"f": {"kind": kind, "x": x, "series": series, "y": y}}
    return json.dumps(text)


@settings(max_examples=5)
@given(any_scenario())
def test_any_scenario_gets_a_report_without_a_stray_number(tmp_path_factory, text):
    path = run_of(tmp_path_factory.mktemp("any"), text)
    publish(path)
    words = re.sub(r"(?s)<(script|style)>.*?</\1>|<[^>]*>", " ", (path / "report.html").read_text())
    assert not re.findall(r"\b(nan|inf|None)\b", words)
    assert ("stand-in" in words) >= any(cell.columns["stand_in"] for cell in Run(path).cells)


def test_a_report_removes_its_earlier_figures_and_no_other_file(tmp_path):
    figures = "figures: {a & b: {kind: cdf}, edited: {kind: cdf}}"
    path = run_of(tmp_path, "samples: 6\ngrid: {group: x25519, chain: p256, rtt: 1ms}\n" + figures)
    publish(path)
    shutil.copy(path / "figures/a-b.png", path / "figures/copy.png")
    for name in ("edited.png", "edited.pdf", "notes.txt"):
        (path / "figures" / name).write_text("the user's")
    (tmp_path / "view.yaml").write_text("figures: {new: {kind: cdf}}")
    report(path, str(tmp_path / "view.yaml"))
    assert {file.name for file in (path / "figures").iterdir()} == {
        *("copy.png", "edited.png", "edited.pdf", "notes.txt", "new.png", "new.pdf")
    }
