"""Writing a run folder, and going on with it after anything."""

import csv
import os
import resource

import pytest
import simulated
from folders import TEXT, contents, small_run
from hypothesis import given
from hypothesis import strategies as st
from scenario_text import refusal

from lastbyte import runfolder
from lastbyte.analysis import publish
from lastbyte.commands import tracing
from lastbyte.errors import LastbyteError
from lastbyte.runfolder import RunWriter, read_record

OK = {"status": "ok", "handshake_ms": 1.0, "ttfb_ms": 1.25, "ttlb_ms": 1.5, "host": "@host"}
OK |= {"lag_ms": 0.1, "handshake_lag_ms": 0.0}


def numbers(writer):
    return [(sample["cell"], sample["sample"]) for sample in writer.samples()]


@pytest.fixture
def record(tmp_path):
    changes = {"finished": False, "machine": {"host": "@host"}}
    return simulated.record_of(simulated.load(tmp_path, TEXT)) | changes


@pytest.fixture
def run(tmp_path, record):
    with RunWriter.create(tmp_path / "run", record) as writer:
        for sample in range(3):
            writer.append(1, OK | {"sample": sample})
    return tmp_path / "run"


def test_samples_come_back_with_their_types(run):
    with RunWriter.reopen(run) as writer:
        first = next(writer.samples())
    assert first == dict.fromkeys(runfolder.MEASURED) | OK | {"cell": 1, "sample": 0}
    assert type(first["sample"]) is int


def test_a_folder_that_cannot_be_looked_into_is_refused_with_the_cause(tmp_path):
    assert "File name too long" in refusal(runfolder.refuse_used, tmp_path / ("x" * 300))


def test_a_spreadsheet_finds_no_formula(run):
    row = next(csv.DictReader((run / "samples.csv").read_text().splitlines()))
    assert (row["config"], row["host"]) == ('\'=1,"x" é', "'@host")


@given(st.text(st.characters(categories=["L", "N", "P", "S", "Zs"])))
def test_escaping_loses_nothing(text):
    assert runfolder.columns.unescape(runfolder.columns.escape(text)) == text


def test_a_line_torn_anywhere_is_dropped(run):
    file = run / "samples.csv"
    whole = file.read_bytes()
    for lost in [*range(2, 10), *range(10, len(whole.splitlines()[-1]) + 1, 13)]:
        file.write_bytes(whole[:-lost])
        with RunWriter.reopen(run) as writer:
            writer.append(0, OK | {"sample": 5})
            assert numbers(writer) == [(0, 5), (1, 0), (1, 1)]


def test_keep_drops_samples_and_appending_goes_on(run):
    with RunWriter.reopen(run) as writer:
        writer.keep(lambda cell, sample: sample != 1)
        writer.append(0, OK | {"sample": 0})
        assert numbers(writer) == [(0, 0), (1, 0), (1, 2)]


def test_a_kill_loses_no_count(run):
    with RunWriter.reopen(run) as writer:
        writer.set_count("remeasured", 1, 1)
        writer.set_count("remeasured", 1, 2)
        writer.set_count("settled", 0, 4)
    with (run / ".run.journal").open("a") as journal:
        journal.write('["remeasured", "1"')
    with RunWriter.reopen(run) as writer:
        writer.set_count("remeasured", 0, 1)
    record = read_record(run)
    assert (record["remeasured"], record["settled"]) == ({"0": 1, "1": 2}, {"0": 4})


def test_a_finished_run_holds_no_sample_past_a_settled_count(run):
    with RunWriter.reopen(run) as writer:
        writer.append(0, OK | {"sample": 0})
        for cell in (0, 1):
            writer.set_count("settled", cell, 1)
        writer.finish()
    assert contents(run).keys() == {"run.json", "samples.csv"}
    assert len((run / "samples.csv").read_text().splitlines()) == 3


def test_a_folder_that_holds_something_is_left_alone(run, record):
    before = contents(run)
    assert "already holds something" in refusal(RunWriter.create, run, record)
    assert contents(run) == before


def test_there_is_one_writer_at_a_time(run):
    with RunWriter.reopen(run):
        assert "another lastbyte" in refusal(RunWriter.reopen, run)
    with RunWriter.reopen(run) as writer:
        assert len(numbers(writer)) == 3


def test_a_write_that_finds_no_room_is_told_and_loses_nothing(run):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    with RunWriter.reopen(run) as writer:
        writer.append(1, OK | {"sample": 3})
        room = (run / "samples.csv").stat().st_size + 10
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, limits[1]))
        try:
            with pytest.raises(LastbyteError, match=r"cannot write .*samples\.csv"):
                writer.append(1, OK | {"sample": 4})
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        writer.append(1, OK | {"sample": 5})
        assert numbers(writer) == [(1, 0), (1, 1), (1, 2), (1, 3), (1, 5)]


def test_a_report_writes_through_no_link(tmp_path):
    run, precious = small_run(tmp_path), tmp_path / "precious"
    precious.write_text("mine")
    (run / "figures").mkdir()
    for name in (".summary.csv.draft", "report.html", "figures/.f.png.draft", "figures/f.pdf"):
        (run / name).symlink_to(precious)
    os.mkfifo(run / ".report.html.draft")
    publish(run)
    assert precious.read_text() == "mine"
    assert not [file for file in run.rglob("*") if file.is_symlink() or file.is_fifo()]


@pytest.mark.parametrize("link", [os.symlink, os.link])
def test_samples_are_not_added_to_a_file_elsewhere(run, tmp_path, link):
    elsewhere = (run / "samples.csv").rename(tmp_path / "elsewhere")
    before = elsewhere.read_bytes()
    link(elsewhere, run / "samples.csv")
    (run / ".run.journal").symlink_to(tmp_path / "planted")
    with RunWriter.reopen(run) as writer:
        writer.set_count("remeasured", 0, 1)
        writer.append(0, OK | {"sample": 0})
        assert len(numbers(writer)) == 4
    assert elsewhere.read_bytes() == before
    assert not (tmp_path / "planted").exists()


@pytest.mark.parametrize(
    ("name", "command"),
    [("figures", publish), ("trace-0-1", lambda run: tracing.trace(run, "0", 1, 50, None, False))],
)
def test_a_linked_folder_is_refused(tmp_path, name, command):
    run, elsewhere = small_run(tmp_path), tmp_path / "elsewhere"
    elsewhere.mkdir()
    (run / name).symlink_to(elsewhere)
    assert "is a symbolic link" in refusal(command, run)
    assert not list(elsewhere.iterdir())
