"""What an interrupted run still has to measure."""

import pytest
from folders import SAVED_AGAIN, contents, edit_samples, small_run

from lastbyte import programs
from lastbyte.runfolder import RunWriter
from lastbyte.testbed.sweep.resume import remaining_plan


def interrupted(folder, **record):
    run = small_run(folder, finished=False, versions=programs.versions(), **record)
    with RunWriter.reopen(run) as writer:
        writer.keep(lambda cell, sample: sample in (0, 1, 3))
    return run


def wanted(run):
    with RunWriter.reopen(run) as writer:
        return remaining_plan(writer).wanted


@pytest.mark.parametrize(("link", "rest"), [("tun", [2, 4, 5]), ("netem", [2, 3, 4, 5])])
def test_a_link_without_a_seed_keeps_only_the_samples_before_the_first_gap(tmp_path, link, rest):
    assert wanted(interrupted(tmp_path, link=link)) == {0: rest, 1: rest}


def test_a_settled_cell_is_finished_up_to_its_count(tmp_path):
    assert wanted(interrupted(tmp_path, settled={"0": 4, "1": 2})) == {0: [2]}


@pytest.mark.parametrize("way", ["CR", "BOM", "no last newline", "decimal commas"])
def test_planning_reads_a_file_that_was_saved_again_and_changes_nothing(tmp_path, way):
    run = interrupted(tmp_path)
    edit_samples(run, SAVED_AGAIN[way])
    before = contents(run)
    assert wanted(run) == {0: [2, 4, 5], 1: [2, 4, 5]}
    assert contents(run) == before
