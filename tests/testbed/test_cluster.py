"""A real scheduler and workers on loopback, over TLS, set up as docs/cluster.md says."""

import csv
import json
import os
import re
import shutil
import signal
import subprocess
import sys
import time
from collections import Counter, defaultdict
from pathlib import Path

import psutil
import pytest

from lastbyte.scenario import load
from lastbyte.testbed.cluster.batches import split
from lastbyte.testbed.sweep.plan import Plan

BIN = Path(sys.executable).parent
GUIDE = (Path(__file__).parents[2] / "docs/cluster.md").read_text()
SCENARIO = """
samples: 20
lag_budget: {share: 50%}
configs:
  classical: {group: x25519, chain: p256}
  pq: {group: X25519MLKEM768, chain: mldsa44}
grid:
  rtt: [200ms, 300ms, 400ms]
"""
PLANNED = 2 * 3 * 20


def until(condition):
    deadline = time.monotonic() + 90
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return result


def sandboxes(worker):
    return [child for child in psutil.Process(worker.pid).children() if child.name() == "unshare"]


class Cluster:
    def __init__(self, folder):
        self.folder = folder
        self.processes = []
        self.environment = os.environ | {"DASK_CONFIG": "dask.yaml"}
        (folder / "scenario.yaml").write_text(SCENARIO)
        (folder / "dask.yaml").write_text(re.search(r"```yaml\n(.*?)```", GUIDE, re.S)[1])
        make_key = re.search(r"\(umask.*?\)", GUIDE, re.S)[0]
        subprocess.run(make_key, shell=True, cwd=folder, check=True, capture_output=True)

    def start(self, *command, stderr=None, **environment):
        environment = self.environment | environment
        process = subprocess.Popen(
            command, cwd=self.folder, env=environment, stderr=stderr, text=True
        )
        self.processes.append(process)
        return process

    def dask(self, *arguments):
        local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
        return [BIN / "dask", *arguments, "--protocol", "tls", *local]

    def start_scheduler(self):
        file = self.folder / "scheduler.json"
        self.start(*self.dask("scheduler", "--port", "0", "--scheduler-file", file))
        self.address = json.loads(until(lambda: file.exists() and file.read_text()))["address"]

    def start_worker(self, host, **environment):
        # Only root can give a worker a host name of its own.
        rename = ["unshare", "--uts", "sh", "-c", f'hostname {host} && exec "$@"', "sh"]
        command = self.dask("worker", self.address, "--nthreads", "1", "--no-nanny")
        return self.start(*(rename if os.getuid() == 0 else []), *command, **environment)

    def lastbyte(self, *arguments):
        command = [BIN / "lastbyte", *arguments, "--scheduler", self.address]
        return self.start(*command, stderr=subprocess.PIPE)

    def run(self):
        """Starts the sweep, and returns once it has recorded a batch or has ended."""
        process = self.lastbyte("run", "scenario.yaml", "--out", "run")
        until(lambda: self.rows() or process.poll() is not None)
        return process

    def rows(self):
        file = self.folder / "run/samples.csv"
        return list(csv.DictReader(file.read_text().splitlines())) if file.exists() else []

    def record(self):
        return json.loads((self.folder / "run/run.json").read_text())


@pytest.fixture
def dask(tmp_path):
    if not shutil.which("openssl"):
        pytest.skip("needs openssl: sudo apt-get install openssl")
    started = Cluster(tmp_path)
    try:
        started.start_scheduler()
        yield started
    finally:
        for process in started.processes:
            process.kill()
            process.communicate()


def finish(process):
    errors = process.communicate(timeout=180)[1]
    assert "Traceback" not in errors, errors
    return process.returncode, errors


def assert_complete(dask):
    rows = dask.rows()
    assert len({(row["cell"], row["sample"]) for row in rows}) == len(rows) == PLANNED
    assert {row["status"] for row in rows} == {"ok"}
    assert all(2 <= float(row["handshake_ms"]) / float(row["rtt_ms"]) < 4 for row in rows)
    hosts = defaultdict(set)
    for row in rows:
        hosts[row["rtt_ms"]].add(row["host"])
    assert all(len(names) == 1 for names in hosts.values())
    assert set(dask.record()["hosts"]) >= {row["host"] for row in rows}
    assert dask.record()["finished"]
    assert (dask.folder / "run/report.html").exists()


def test_a_worker_meets_the_visits_of_a_log_that_it_cannot_read(dask, tmp_path_factory):
    log = tmp_path_factory.mktemp("private") / "visits.csv"
    log.write_text("rtt_ms\n40\n80\n120\n")
    text = SCENARIO.partition("grid:")[0] + f"population: {log}\n"
    (dask.folder / "scenario.yaml").write_text(text)
    run = dask.lastbyte("run", "scenario.yaml", "--out", "run")
    assert "visits.csv" in run.stderr.readline()
    log.unlink()
    dask.start_worker("one")
    status, errors = finish(run)
    assert status == 0, errors
    rows = dask.rows()
    assert len(rows) == 2 * 20
    assert len({(row["sample"], row["rtt_ms"]) for row in rows}) == 20
    assert all(2 <= float(row["handshake_ms"]) / float(row["rtt_ms"]) < 4 for row in rows)


def test_a_killed_workers_cells_appear_once(dask):
    workers = [dask.start_worker("one"), dask.start_worker("two")]
    run = dask.run()

    def measuring():
        busy = [worker for worker in workers if sandboxes(worker)]
        assert len(busy) <= 1, "two workers measure on one machine at once"
        return busy

    assert dask.rows(), finish(run)
    (victim,) = until(measuring)
    (sandbox,) = sandboxes(victim)
    victim.kill()
    until(lambda: not sandbox.is_running() or sandbox.status() == psutil.STATUS_ZOMBIE)

    status, errors = finish(run)
    assert status == 0, errors
    assert_complete(dask)


def test_resume_after_an_interrupt_keeps_only_whole_groups(dask):
    worker = dask.start_worker("one")
    run = dask.run()
    assert dask.rows(), finish(run)
    run.send_signal(signal.SIGINT)
    assert "lastbyte resume" in finish(run)[1]
    until(lambda: not sandboxes(worker))
    worker.kill()
    # As if the interrupt had come while a batch was being written
    samples = dask.folder / "run/samples.csv"
    samples.write_text("".join(samples.read_text().splitlines(keepends=True)[:10]))

    alone = dask.start(BIN / "lastbyte", "resume", "run", stderr=subprocess.PIPE)
    assert finish(alone) == (2, "lastbyte: this run was begun with --scheduler\n")
    dask.start_worker("two")
    status, errors = finish(dask.lastbyte("resume", "run"))
    assert status == 0, errors
    assert_complete(dask)


def test_a_profiling_worker_is_refused(dask):
    dask.start_worker("one", DASK_DISTRIBUTED__WORKER__PROFILE__ENABLED="True")
    status, errors = finish(dask.run())
    assert status == 1
    assert "would disturb the measurement" in errors
    assert not (dask.folder / "run").exists()


@pytest.mark.parametrize("workers", [1, 2, 5, 100])
def test_batches_hold_each_cell_once_beside_its_baseline(workers):
    scenario = load("quick")
    batches = split(Plan.whole(scenario), workers)
    assert Counter(cell for batch in batches for cell in batch.wanted) == Counter(
        cell.number for cell in scenario.cells
    )
    for group in scenario.comparison_groups():
        assert any({cell.number for cell in group} <= batch.wanted.keys() for batch in batches)
