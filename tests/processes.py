"""Starts the command in the background, and finds the processes that it has started."""

import os
import signal
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

from sweeps import LASTBYTE

from lastbyte.testbed.host.usage import family


@contextmanager
def background(*arguments, **options):
    command = [LASTBYTE, *map(str, arguments)]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, **pipes, **options) as process:
        try:
            yield process
        finally:
            process.kill()


def await_true(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.02)


def count_samples(run):
    file = run / "samples.csv"
    return file.read_bytes().count(b"\n") - 1 if file.exists() else 0


def programs_of(process):
    """The ids of its C programs, by name."""
    names = {Path(f"/proc/{pid}/comm").read_text().strip(): pid for pid in family(process.pid)}
    return {name: pid for name, pid in names.items() if name.startswith("lastbyte-")}


def is_alive(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False


@contextmanager
def busy_cores():
    loop = "import time\nend = time.time() + 120\nwhile time.time() < end: pass"
    with ExitStack() as stack:
        for _ in os.sched_getaffinity(0):
            stack.callback(stack.enter_context(subprocess.Popen([sys.executable, "-c", loop])).kill)
        yield


def stall(pids, seconds):
    for pid in pids:
        os.kill(pid, signal.SIGSTOP)
    time.sleep(seconds)
    for pid in pids:
        os.kill(pid, signal.SIGCONT)
