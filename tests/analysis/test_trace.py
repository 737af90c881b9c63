"""`lastbyte trace`, on real runs."""

import json
import re
import shutil
import subprocess
from itertools import pairwise

import pandas as pd
import pytest
from sweeps import lastbyte, write_scenario

from lastbyte.commands.trace import trace
from lastbyte.errors import UsageError
from lastbyte.scenario import load
from lastbyte.testbed.trace.replay import Original, replay

SCENARIO = """
title: <b>as typed</b>
samples: 40
configs:
  classical: {group: x25519, chain: p256}
  <i>pq</i>: {group: X25519MLKEM768, chain: {key: mldsa44, size: 16000}}
grid:
  - {rtt: 30ms, size: 1}
  - {rtt: 30ms, bandwidth: 10Mbit, loss: 4%, size: 50KiB}
lag_budget: {floor: 1ms, share: 1%}
"""
CLEAN, LOSSY = 1, 3


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("trace")
    lastbyte("run", write_scenario(folder, SCENARIO), "--link", "tun", "--out", folder / "run")
    return folder / "run"


@pytest.fixture(scope="module")
def samples(run):
    return pd.read_csv(run / "samples.csv").sort_values("sample")


@pytest.fixture(scope="module")
def clean(run):
    lastbyte("trace", run, "--cell", CLEAN, "--sample", 3)
    return run / f"trace-{CLEAN}-3"


@pytest.fixture(scope="module")
def lossy(run):
    output = lastbyte("trace", run, "--cell", LOSSY, "--percentile", 90).stdout
    return run / output.split("/")[-2]


def field(tshark, capture, name, where=""):
    command = [tshark, "-r", capture, "-Y", where, "-T", "fields", "-e", name]
    return subprocess.check_output(command, text=True).replace(",", " ").split()


@pytest.mark.parametrize("name", ["clean", "lossy"])
def test_tshark_decrypts_the_capture(tshark, request, name):
    folder = request.getfixturevalue(name)
    capture, group = folder / "trace.pcapng", "tls.handshake.extensions_key_share_group"
    assert field(tshark, capture, group) == [str(0x11EC)] * 2
    lengths = field(tshark, capture, "tls.handshake.certificate_length")
    assert len(lengths) == 2 and sum(map(int, lengths)) == 16000
    assert field(tshark, capture, "http.response.code") == ["200"]
    assert field(tshark, folder / "baseline.pcapng", group) == [str(0x1D)] * 2


def test_the_capture_marks_what_was_lost(tshark, lossy):
    lost = field(tshark, lossy / "trace.pcapng", "frame.number", 'frame.comment == "lost"')
    assert lost and f"sent, {len(lost)} lost" in (lossy / "trace.html").read_text()


def test_a_percentile_is_the_reports(run, samples, lossy):
    summary = pd.read_csv(run / "summary.csv").query(f"cell == {LOSSY} and metric == 'ttlb'")
    number = int(lossy.name.split("-")[-1])
    chosen = samples[(samples.cell == LOSSY) & (samples["sample"] == number)].ttlb_ms.item()
    assert chosen == pytest.approx(summary[summary.percentile == 90].value_ms.item(), abs=0.01)


def test_lossy_samples_repeat_their_times(run, samples):
    scenario = load(str(run.parent / "scenario.yaml"))
    rows = samples[(samples.cell == LOSSY) & (samples.retransmissions_down > 0)].head(10)
    originals = [
        Original(scenario.cells[LOSSY], row["sample"], row) for row in rows.to_dict("records")
    ]
    times = [each.capture.row["ttlb_ms"] for each in replay(scenario, originals, "tun")]
    assert rows.ttlb_ms.max() > 1.2 * rows.ttlb_ms.min()
    assert (abs(times / rows.ttlb_ms - 1) <= 0.02).sum() >= 9


def test_the_page_names_flights_and_waits(page, clean):
    page.goto((clean / "trace.html").as_uri())
    own, baseline = page.locator("article").all()
    flights = " ".join(own.locator(".flight").all_inner_texts())
    assert re.match(
        "SYN SYN-ACK ClientHello ServerHello, EncryptedExtensions, Certificate"
        " more Certificate, CertificateVerify, Finished Finished, request response$",
        flights,
    ), flights
    assert own.locator(".wait.congestion-window").count() == 1
    assert baseline.locator(".wait.congestion-window").count() == 0
    assert baseline.locator(".wait.round-trip").count() == 3
    assert "<b>as typed</b>" in page.inner_text("header") and "<i>pq</i>" in own.inner_text()


@pytest.mark.parametrize("width", [360, 1280])
def test_the_page_fits_and_its_labels_do_not_overlap(page, lossy, width):
    page.set_viewport_size({"width": width, "height": 800})
    page.goto((lossy / "trace.html").as_uri())
    assert page.evaluate("document.documentElement.scrollWidth") == width
    assert page.locator("article g.lost").count() > 0 < page.locator("article g.again").count()
    for panel in page.locator("article").all():
        for kind in (".flight", ".wait"):
            boxes = [label.bounding_box() for label in panel.locator(kind).all()]
            assert all(a["y"] + a["height"] <= b["y"] + 1 for a, b in pairwise(boxes))
            spilled = (
                "labels => labels.filter(label => label.scrollHeight > label.clientHeight + 2)"
            )
            assert not panel.locator(kind).evaluate_all(spilled)


def edited_copy(run, folder, samples=None, **record):
    folder.mkdir()
    original = json.loads((run / "run.json").read_text())
    (folder / "run.json").write_text(json.dumps(original | record))
    shutil.copy(run / "samples.csv", folder)
    if samples is not None:
        samples.to_csv(folder / "samples.csv", index=False)
    return folder


def test_it_says_when_the_time_was_not_repeated(run, samples, tmp_path, capsys):
    copy = edited_copy(run, tmp_path / "run", samples.assign(ttlb_ms=samples.ttlb_ms * 3))
    trace(copy, "0", out=tmp_path / "out")
    for text in (capsys.readouterr().out, (tmp_path / "out/trace.html").read_text()):
        assert "did not repeat the time" in text


def test_it_says_when_the_machine_held_it_up(run, tmp_path, capsys):
    scenario = json.loads((run / "run.json").read_text())["scenario"]
    scenario["lag_budget"] = {"share_pct": 0, "floor_ms": 0.001}
    trace(edited_copy(run, tmp_path / "run", scenario=scenario), "0")
    assert "over the lag budget" in capsys.readouterr().out


def test_it_says_that_netems_losses_cannot_be_repeated(run, tmp_path, lossy, capsys):
    trace(edited_copy(run, tmp_path / "run", link="netem"), "2")
    assert "cannot repeat the run's losses" in capsys.readouterr().out
    assert "cannot repeat" not in (lossy / "trace.html").read_text()


def test_it_replaces_an_earlier_trace_and_nothing_else(run, clean, tmp_path):
    out = shutil.copytree(clean, tmp_path / "out")
    trace(run, "0", out=out)
    assert {path.name for path in out.iterdir()} == {"trace.html", "trace.pcapng"}
    (out / "trace.html").write_text("my own")
    for folder in (out, run, out / "trace.html"):
        with pytest.raises(UsageError, match=str(folder)):
            trace(run, "0", out=folder)
    assert (out / "trace.html").read_text() == "my own"


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"cell": "4"}, "3  <i>pq</i> (stand-in): 10 Mbit"),
        ({"cell": "0", "sample": 40}, "has samples 0 to 39"),
        ({"cell": "0", "sample": 1, "percentile": 50}, "not both"),
        ({"cell": "0", "percentile": float("nan")}, "from 0 to 100"),
    ],
)
def test_bad_usage(run, options, said):
    with pytest.raises(UsageError, match=re.escape(said)):
        trace(run, **options)


def test_a_huge_response_is_refused(tmp_path):
    text = "grid: {group: x25519, chain: p256, rtt: 1ms, size: 17MiB}"
    scenario = load(str(write_scenario(tmp_path, text)))
    with pytest.raises(UsageError, match="at most 16 MiB"):
        replay(scenario, [Original(scenario.cells[0], 0, None)], "tun")
