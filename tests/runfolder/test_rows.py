"""Reading samples.csv: as a spreadsheet saves it, and refusing damage."""

import gzip
import os
import time

import pandas as pd
import pytest
from folders import SAVED_AGAIN, contents, edit_samples, rewritten, small_run, with_field
from hypothesis import given, settings
from hypothesis import strategies as st
from scenario_text import refusal

import lastbyte
from lastbyte.analysis import publish
from lastbyte.commands import recording
from lastbyte.errors import UsageError
from lastbyte.runfolder import RunWriter, read_record
from lastbyte.runfolder.rows import read_rows


def rows_of(run):
    return read_rows(run, read_record(run)).sort_values(["cell", "sample"], ignore_index=True)


def without_lines(*numbers):
    return lambda text: "".join(
        line for n, line in enumerate(text.splitlines(keepends=True), 1) if n not in numbers
    )


@pytest.mark.parametrize("finished", [True, False])
@pytest.mark.parametrize("way", SAVED_AGAIN)
def test_a_file_that_was_saved_again_reads_as_the_clean_one(tmp_path, way, finished):
    run = small_run(tmp_path, finished=finished)
    clean, lines = rows_of(run), (run / "samples.csv").read_text().splitlines()
    edit_samples(run, SAVED_AGAIN[way])
    assert len(clean) == 12
    pd.testing.assert_frame_equal(rows_of(run), clean)
    with RunWriter.reopen(run) as writer:
        writer.keep(lambda cell, sample: True)
    assert len((run / "samples.csv").read_text().splitlines()) == len(lines)
    pd.testing.assert_frame_equal(rows_of(run), clean)


def test_gzipped_samples_are_read(tmp_path):
    run = small_run(tmp_path)
    clean = rows_of(run)
    (run / "samples.csv.gz").write_bytes(gzip.compress((run / "samples.csv").read_bytes()))
    (run / "samples.csv").unlink()
    pd.testing.assert_frame_equal(rows_of(run), clean)


@pytest.mark.parametrize("command", [publish, lastbyte.load, lambda r: recording.resume(r, False)])
@pytest.mark.parametrize("missing", [[13], [4], range(6, 14), range(2, 14)])
def test_a_finished_run_with_rows_missing_is_refused(tmp_path, command, missing):
    run = small_run(tmp_path)
    edit_samples(run, without_lines(*missing))
    before = contents(run)
    assert f"has {12 - len(missing)} of the 12 samples" in refusal(command, run)
    assert contents(run) == before


def test_a_settled_cell_has_exactly_its_count(tmp_path):
    run = small_run(tmp_path, settled={"1": 4})
    assert rows_of(run).groupby("cell").size().to_dict() == {0: 6, 1: 4}
    edit_samples(run, without_lines(9))
    assert "cell 1 has 3 of 4" in refusal(rows_of, run)


@pytest.mark.parametrize("finished", [True, False])
@pytest.mark.parametrize(
    ("damage", "expected"),
    [
        (with_field("ttlb_ms", ""), "is ok, but lacks a time"),
        (with_field("handshake_ms", ""), "is ok, but lacks a time"),
        (with_field("status", "o"), "has a last byte, but is not ok"),
        (with_field("lag_ms", ""), "lacks a lag"),
        (with_field("status", ""), "has no status"),
        (with_field("ttlb_ms", "#VALUE!"), "ttlb_ms cannot be '#VALUE!'"),
        (with_field("ttlb_ms", "-3"), "ttlb_ms cannot be"),
        (with_field("ttlb_ms", "inf"), "ttlb_ms cannot be"),
        (with_field("ttlb_ms", "1,234"), "ttlb_ms cannot be '1,234'"),
        (with_field("sample", "0.5"), "sample cannot be"),
        (with_field("sample", "6"), "run.json has no sample 6"),
        (with_field("cell", "2"), "run.json has no cell 2"),
        (with_field("rtt_ms", "20"), "rtt_ms is not that of its cell"),
        (lambda text: rewritten(text, lambda r: [*r[:2], r[2][:45], *r[3:]]), "fields"),
        (lambda text: rewritten(text, lambda r: [*r[:2], r[2] + r[3], *r[4:]]), "fields"),
        (lambda text: rewritten(text, lambda r: [*r[:2], *r[1:]]), "more than once"),
        (lambda text: text.replace('é"', "é", 1), "fields"),
        (
            lambda text: text.replace(",ok,", ',"ok,', 2).replace(',"ok,', ",ok,", 1),
            "unmatched quote",
        ),
    ],
)
def test_a_damaged_row_is_refused_and_not_taken_for_a_failure(tmp_path, damage, expected, finished):
    run = small_run(tmp_path, finished=finished)
    edit_samples(run, damage)
    before = contents(run)
    message = refusal(lastbyte.load, run)
    assert "line 3 is damaged" in message
    assert expected in message
    with RunWriter.reopen(run) as writer:
        assert expected in refusal(writer.keep, lambda cell, sample: True)
    assert contents(run) == before


def test_the_rows_of_another_config_are_refused(tmp_path):
    run = small_run(tmp_path)
    edit_samples(run, with_field("config", "other", line=2))
    assert "config is not that of its cell" in refusal(rows_of, run)


def test_a_column_that_the_user_added_is_read_past_but_never_dropped(tmp_path):
    run = small_run(tmp_path, finished=False)
    edit_samples(run, lambda text: text.replace("\n", ",notes\n"))
    assert len(rows_of(run)) == 12
    with RunWriter.reopen(run) as writer:
        assert "'notes'" in refusal(writer.keep, lambda cell, sample: True)


@pytest.mark.parametrize("filler", [b"0", b"\n", b"nonsense\n", None])
def test_a_gzip_bomb_is_refused_quickly(tmp_path, filler):
    run = small_run(tmp_path)
    header, row = (run / "samples.csv").read_bytes().splitlines(keepends=True)[:2]
    filler = filler or row
    member = gzip.compress(filler * (2**22 // len(filler)))
    (run / "samples.csv.gz").write_bytes(gzip.compress(header) + member * 1000)
    (run / "samples.csv").unlink()
    start = time.process_time()
    assert "samples.csv.gz" in refusal(rows_of, run)
    assert time.process_time() - start < 20


@pytest.mark.parametrize("name", ["samples.csv", "run.json", ".run.journal"])
@pytest.mark.parametrize("make", [os.mkfifo, os.mkdir, lambda file: file.symlink_to("/dev/zero")])
def test_what_is_not_a_file_is_not_read(tmp_path, name, make):
    run = small_run(tmp_path)
    (run / name).unlink(missing_ok=True)
    make(run / name)
    assert "not a regular file" in refusal(rows_of, run)


@pytest.fixture(scope="module")
def clean(tmp_path_factory):
    run = small_run(tmp_path_factory.mktemp("noise"))
    return run, (run / "samples.csv").read_bytes()


@settings(max_examples=80, deadline=None)
@given(st.data())
def test_any_damage_is_refused_or_leaves_every_sample_a_success(clean, data):
    run, content = clean
    start = data.draw(st.integers(0, len(content)))
    noise = data.draw(st.binary(max_size=2) | st.sampled_from([b",", b'"', b"\n", b'""', b";"]))
    rest = content[start + data.draw(st.integers(0, 400)) :]
    (run / "samples.csv").write_bytes(content[:start] + noise + rest)
    try:
        rows = rows_of(run)
    except UsageError:
        return
    assert list(rows["status"]) == ["ok"] * 12
    assert rows["ttlb_ms"].notna().all()
