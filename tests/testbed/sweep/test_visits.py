"""A real run of a population: each sample meets its visit, also in resume, trace and compare."""

import re
import shutil

import pytest
from folders import edit_record, edit_samples
from sweeps import lastbyte, write_scenario

from lastbyte import load
from lastbyte.analysis.report import comparison
from lastbyte.commands import recording, tracing

LOG = "addr,tcpinfo_rtt,bytes_sent\n192.0.2.1,60000,500\n192.0.2.2,150000,20000\n192.0.2.3,-,1\n"
SCENARIO = """
samples: 12
lag_budget: {floor: 10ms}
population:
  file: access.csv
  columns: {rtt_us: tcpinfo_rtt, size_bytes: bytes_sent}
configs:
  old: {group: x25519, chain: p256}
  new: {group: X25519MLKEM768, chain: p256}
"""


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("visits")
    (folder / "access.csv").write_text(LOG)
    scenario = write_scenario(folder, SCENARIO)
    said = lastbyte("run", scenario, "--link", "tun", "--out", folder / "run")
    assert "Rows used: 2. Left out: 1 (1 with tcpinfo_rtt blank)" in said.stderr
    (folder / "access.csv").unlink()
    return folder / "run"


def round_trips(run):
    samples = load(run).samples
    assert len(samples) == 24
    trips = (samples["ttlb_ms"] / samples["rtt_ms"]).round()
    return set(zip(samples["rtt_ms"], samples["size_bytes"], trips, strict=True))


def test_each_sample_is_measured_on_its_visit(run):
    assert round_trips(run) == {(60, 500, 3), (150, 20000, 4)}
    assert load(run).summary["rtt_ms"].isna().all()
    for file in run.glob("*.*"):
        assert b"192.0.2" not in file.read_bytes()


def test_resume_and_compare_need_no_log(run, tmp_path):
    copy = shutil.copytree(run, tmp_path / "run")
    edit_record(copy, "finished", False)
    edit_samples(copy, lambda text: "\r".join(text.splitlines()[:8]))
    recording.resume(copy, False)
    assert round_trips(copy) == round_trips(run)
    assert load(copy).samples["rtt_ms"].equals(load(run).samples["rtt_ms"])
    assert not comparison.compare(run, copy, 20)


@pytest.mark.parametrize(("rtt_ms", "trips"), [(60, 3), (150, 4)])
def test_a_trace_replays_the_visit(run, tmp_path, capsys, rtt_ms, trips):
    sample = load(run).samples.query(f"rtt_ms == {rtt_ms}")["sample"].iloc[0]
    tracing.trace(run, "1", int(sample), 50, tmp_path / "trace", False)
    took_ms = float(re.search(r"took ([\d.]+) ms", capsys.readouterr().out)[1])
    assert round(took_ms / rtt_ms) == trips
