"""Writing a run folder, and reading it back after anything."""

import csv
import gzip
import json
import resource

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lastbyte import runfolder
from lastbyte.errors import LastbyteError, UsageError
from lastbyte.runfolder import RunWriter
from lastbyte.scenario import load

RECORD = {
    "scenario": load(
        "quick",
        overrides=["configs={a: {}, '=1,\"x\" y': {}}", "group=x25519", "chain=p256", "baseline=a"],
    ).resolved(),
    "finished": False,
}


def numbers(writer):
    return [(sample["cell"], sample["sample"]) for sample in writer.samples()]


@pytest.fixture
def folder(tmp_path):
    with RunWriter.create(tmp_path / "run", RECORD) as writer:
        for sample in range(3):
            writer.append(1, {"sample": sample, "status": "ok", "ttlb_ms": 1.5, "host": "@h"})
    return tmp_path / "run"


def test_samples_come_back_with_their_types(folder):
    with RunWriter.reopen(folder) as writer:
        first = next(writer.samples())
    given = {"cell": 1, "sample": 0, "status": "ok", "ttlb_ms": 1.5, "host": "@h"}
    assert first == dict.fromkeys(runfolder.MEASURED) | given


def test_a_folder_that_cannot_be_looked_into_is_refused_with_the_cause(tmp_path):
    with pytest.raises(UsageError, match="File name too long"):
        runfolder.refuse_used(tmp_path / ("x" * 300))


def test_a_spreadsheet_finds_no_formula(folder):
    row = next(csv.DictReader((folder / "samples.csv").read_text().splitlines()))
    assert (row["config"], row["host"]) == ('\'=1,"x" y', "'@h")


@given(st.text(st.characters(categories=["L", "N", "P", "S", "Zs"])))
def test_escaping_loses_nothing(text):
    assert runfolder.unescape(runfolder.escape(text)) == text


def test_a_line_torn_anywhere_is_dropped(folder):
    file = folder / "samples.csv"
    whole = file.read_bytes()
    for lost in range(1, len(whole.splitlines()[-1]) + 1, 3):
        file.write_bytes(whole[:-lost])
        with RunWriter.reopen(folder) as writer:
            writer.append(0, {"sample": 7})
            assert numbers(writer) == [(1, 0), (1, 1), (0, 7)]


def test_keep_drops_samples_and_appending_goes_on(folder):
    with RunWriter.reopen(folder) as writer:
        writer.keep(lambda cell, sample: sample != 1)
        writer.append(0, {"sample": 0})
        assert numbers(writer) == [(1, 0), (1, 2), (0, 0)]


def test_gzipped_samples_are_read(folder):
    plain = (folder / "samples.csv").read_bytes()
    (folder / "samples.csv").unlink()
    (folder / "samples.csv.gz").write_bytes(gzip.compress(plain))
    assert b"".join(runfolder.whole_lines(folder)) == plain


def test_a_folder_that_holds_something_is_left_alone(folder):
    before = {file: file.read_bytes() for file in folder.iterdir()}
    with pytest.raises(UsageError, match="already holds something"):
        RunWriter.create(folder, RECORD)
    assert {file: file.read_bytes() for file in folder.iterdir()} == before


def test_there_is_one_writer_at_a_time(folder):
    with RunWriter.reopen(folder), pytest.raises(UsageError, match="another lastbyte"):
        RunWriter.reopen(folder)
    with RunWriter.reopen(folder) as writer:
        assert len(numbers(writer)) == 3


def test_a_write_that_finds_no_room_is_told_and_loses_nothing(folder):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    with RunWriter.reopen(folder) as writer:
        room = (folder / "samples.csv").stat().st_size + 10
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, limits[1]))
        try:
            with pytest.raises(LastbyteError, match=r"cannot write .*samples\.csv"):
                writer.append(1, {"sample": 3})
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        writer.append(1, {"sample": 4})
        assert numbers(writer) == [(1, 0), (1, 1), (1, 2), (1, 4)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (json.dumps({"format": runfolder.FORMAT + 1}), "upgrade lastbyte"),
        ('{"format": 1', "damaged"),
        ('{"format": 1}', "damaged"),
        ("[]", "damaged"),
    ],
)
def test_a_record_that_cannot_be_read_is_refused(folder, text, message):
    (folder / "run.json").write_text(text)
    with pytest.raises(UsageError, match=message):
        runfolder.read_record(folder)
