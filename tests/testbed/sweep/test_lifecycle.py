"""However a run ends, nothing is lost and nothing is left behind."""

import json
import os
import random
import signal
import subprocess
import time
from pathlib import Path

import pandas as pd
import pytest
from processes import await_true, background, count_samples, is_alive, programs_of
from sweeps import ANY_LAG, LASTBYTE, lastbyte, write_scenario

from lastbyte.testbed.host.usage import family

SCENARIO = f"""{ANY_LAG}
samples: 400
timeout: 2s
figures: {{one: {{kind: cdf, y: ttlb}}}}
configs: {{plain: {{group: x25519, chain: p256}}}}
grid: {{rtt: 40ms, loss: [0%, 5%], size: 5KB}}
"""


@pytest.fixture
def scenario(tmp_path):
    return write_scenario(tmp_path, SCENARIO)


@pytest.fixture
def run(tmp_path):
    return tmp_path / "run"


@pytest.fixture
def running(scenario, run):
    with background("run", scenario, "--out", run, "--lanes", 40) as process:
        await_true(lambda: count_samples(run) > 20)
        yield process


def host_state():
    commands = (["ip", "-brief", "link"], ["ip", "netns"], ["ip", "route"], ["ss", "-Hltn"])
    return [subprocess.check_output(each) for each in commands], Path("/run/lastbyte").exists()


def assert_whole(run, samples=400):
    rows = pd.read_csv(run / "samples.csv")
    planned = [(cell, sample) for cell in (0, 1) for sample in range(samples)]
    assert sorted(zip(rows.cell, rows["sample"], strict=True)) == planned
    assert json.loads((run / "run.json").read_text())["finished"]
    assert not any(b"PRIVATE" in file.read_bytes() for file in run.iterdir() if file.is_file())


def test_twenty_kills_lose_nothing_and_leave_nothing(scenario, run):
    before, chance = host_state(), random.Random(1)
    arguments = ["run", scenario, "--out", run, "--samples", 2500, "--lanes", 80]
    for _ in range(20):
        had = count_samples(run)
        with background(*arguments) as process:
            if had == 0 or chance.random() < 0.7:
                await_true(lambda had=had: count_samples(run) > had)
                time.sleep(chance.uniform(0, 0.1))
            else:
                time.sleep(chance.uniform(0.1, 1.2))
            members = family(process.pid)
            os.kill(chance.choice(members[:3]), signal.SIGKILL)
            await_true(lambda members=members: not any(map(is_alive, members)), 10)
        arguments = ["resume", run]
    assert count_samples(run) < 5000
    lastbyte("resume", run)
    assert_whole(run, 2500)
    assert host_state() == before


def test_ctrl_c_says_how_to_go_on(running, run):
    members = family(running.pid)
    running.send_signal(signal.SIGINT)
    _, errors = running.communicate(timeout=10)
    assert f"lastbyte resume {run}" in errors
    assert "Traceback" not in errors
    assert not any(map(is_alive, members))

    with (run / "samples.csv").open("a") as samples:
        samples.write("1,plain,40,torn")
    assert "unfinished" in lastbyte("report", run).stdout.lower()
    lastbyte("resume", run)
    assert_whole(run)


@pytest.mark.parametrize("program", ["lastbyte-client", "lastbyte-server", "lastbyte-link"])
def test_a_crashed_program_ends_the_run_by_name(running, program):
    os.kill(programs_of(running)[program], signal.SIGSEGV)
    _, errors = running.communicate(timeout=10)
    assert running.returncode == 1
    assert f"{program} was killed (Segmentation fault)" in errors


def test_a_hung_program_ends_the_run_and_causes_no_timeouts(scenario, run):
    # With four lanes and no loss, too few samples miss their budget for that to end the run first.
    options = ["--lanes", 4, "--link", "tun", "--set", "loss=0%"]
    with background("run", scenario, "--out", run, *options) as running:
        await_true(lambda: count_samples(run) > 8)
        os.kill(programs_of(running)["lastbyte-server"], signal.SIGSTOP)
        _, errors = running.communicate(timeout=30)
    assert running.returncode == 1
    assert "lastbyte-server is hung" in errors
    assert set(pd.read_csv(run / "samples.csv").status) == {"ok"}


def test_a_full_disk_is_named_and_the_run_goes_on_with_room(scenario, tmp_path):
    script = """
    mount -t tmpfs -o size=20100k small disk
    fallocate --length 20000k disk/ballast
    "$0" run "$1" --out disk/run && exit 9
    rm disk/ballast
    "$0" resume disk/run && cp -r disk/run .
    """
    (tmp_path / "disk").mkdir()
    as_root = ["--map-root-user"] if os.getuid() else []
    command = ["unshare", *as_root, "--mount", "sh", "-c", script, LASTBYTE, scenario]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stderr
    assert "No space left on device" in result.stderr
    assert "Traceback" not in result.stderr
    assert_whole(tmp_path / "run")


def test_a_root_that_is_the_only_user_completes_a_sweep(scenario, run, user_namespace):
    subprocess.check_call(["unshare", "--map-root-user", LASTBYTE, "run", scenario, "--out", run])
    assert_whole(run)


def test_two_runs_share_a_host_but_never_a_folder(running, scenario, run, tmp_path):
    running.send_signal(signal.SIGSTOP)
    assert "another lastbyte" in lastbyte("resume", run, status=2).stderr
    running.send_signal(signal.SIGCONT)
    lastbyte("run", scenario, "--out", tmp_path / "other")
    running.communicate(timeout=60)
    assert_whole(run)
    assert_whole(tmp_path / "other")


@pytest.mark.parametrize(
    ("part", "name", "complaint"),
    [("versions", "build", "another build"), ("machine", "kernel", "another machine")],
)
def test_resume_refuses_what_would_mix_two_distributions(running, run, part, name, complaint):
    running.kill()
    running.wait()
    record = json.loads((run / "run.json").read_text())
    record[part][name] = "different"
    (run / "run.json").write_text(json.dumps(record))
    had = count_samples(run)
    assert complaint in lastbyte("resume", run, status=2).stderr
    assert count_samples(run) == had


def test_the_programs_hold_no_privileges_and_the_keys_are_private(running):
    pids = programs_of(running)
    assert len(pids) == 3
    for pid in pids.values():
        lines = Path(f"/proc/{pid}/status").read_text().splitlines()
        status = dict(line.partition(":\t")[::2] for line in lines)
        assert int(status["CapPrm"], 16) == 0
        assert "0" not in status["Uid"].split()
        limits = Path(f"/proc/{pid}/limits").read_text()
        assert 0 < int(limits.partition("Max realtime timeout")[2].split()[1]) <= 3_000_000
    scratch = Path(f"/proc/{family(running.pid)[2]}/root/run/lastbyte")
    keys = [file for file in scratch.glob("tmp*/**/*.*") if b"PRIVATE KEY" in file.read_bytes()]
    assert keys
    assert all(key.stat().st_mode & 0o077 == 0 for key in keys)


def test_a_folder_that_holds_something_is_left_alone(scenario, run):
    run.mkdir()
    (run / "notes").write_text("mine")
    assert "already holds something" in lastbyte("run", scenario, "--out", run, status=2).stderr
    assert [file.name for file in run.iterdir()] == ["notes"]


def test_a_dry_run_shows_the_cells_and_makes_nothing(scenario, tmp_path):
    shown = lastbyte("run", scenario, "--dry-run", cwd=tmp_path).stdout
    assert "2 cells of 400 samples: 800 connections" in shown
    assert "Estimate" in shown
    assert list(tmp_path.iterdir()) == [scenario]
