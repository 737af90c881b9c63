"""The C programs as child processes: lines of options go in, and lines of JSON come out."""

import fcntl
import json
import os
import signal
import subprocess
import tempfile
import time
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

from lastbyte import programs
from lastbyte.errors import LastbyteError, UsageError
from lastbyte.testbed.host.sandbox import SCRATCH, unprivileged_user

Options = Mapping[str, object]
Message = dict[str, Any]

HUNG_AFTER_S = 10.0
HIGHEST_PRIORITY = 12
OUTPUT_PIPE_BYTES = 1 << 18
"""A second of rows. With eight crews, the pipes stay well within an ordinary user's 64 MiB."""


def as_words(options: Options) -> list[str]:
    given = {name: value for name, value in options.items() if value not in (None, "")}
    return [
        f"--{name}" if value is True else f"--{name}={value}"
        for name, value in given.items()
        if value is not False
    ]


def as_line(options: Options) -> str:
    words = as_words(options)
    if fault := next((word for word in words if not word.isprintable()), None):
        raise UsageError(f"{fault!r} holds a tab, a line end or another control character")
    return "\t".join(words)


def as_lines(rows: Iterable[Options]) -> bytes:
    return "".join(as_line(row) + "\n" for row in rows).encode()


def ending(name: str, status: int, output: str) -> LastbyteError:
    how = f"was killed ({signal.strsignal(-status)})" if status < 0 else "stopped"
    return LastbyteError(f"{name} {how}: {output.strip() or f'status {status}'}")


@cache
def real_time_allowed() -> bool:
    try:
        os.sched_setscheduler(0, os.SCHED_FIFO, os.sched_param(HIGHEST_PRIORITY))
    except PermissionError:
        return False
    os.sched_setscheduler(0, os.SCHED_OTHER, os.sched_param(0))
    return True


class Child:
    def __init__(self, name: str, options: Options, cores: Iterable[int], priority: int) -> None:
        self.name = name
        self._errors = tempfile.TemporaryFile("w+", dir=SCRATCH, errors="replace")  # noqa: SIM115
        try:
            self._process = subprocess.Popen(
                [programs.find(name), *as_words(options)],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=self._errors,
            )
        except OSError as error:
            raise LastbyteError(f"cannot start {name}: {error.strerror}") from None
        assert self._process.stdin and self._process.stdout
        self._input, self._output = self._process.stdin, self._process.stdout
        for pipe in (self._input, self._output):
            os.set_blocking(pipe.fileno(), False)
        with suppress(PermissionError):  # the user's other programs may have used up the allowance
            fcntl.fcntl(self._output, fcntl.F_SETPIPE_SZ, OUTPUT_PIPE_BYTES)
        os.sched_setaffinity(self._process.pid, cores)
        self._unsent = self._unfinished_line = b""
        self._asked_at = time.monotonic()
        self._silent_s = 0.0
        self.wait_for(1)
        if priority and real_time_allowed():
            os.sched_setscheduler(self._process.pid, os.SCHED_FIFO, os.sched_param(priority))

    def send(self, rows: Iterable[Options] = ()) -> None:
        """Never blocks. What does not fit the pipe is sent by a later `receive`."""
        self._unsent += as_lines(rows)
        with suppress(BlockingIOError, BrokenPipeError):  # `receive` reports a child that died
            while self._unsent:
                self._unsent = self._unsent[os.write(self._input.fileno(), self._unsent) :]

    def receive(self) -> list[Message]:
        """What it has said since last time. A child that has died or hung ends the run."""
        self.send()
        data = self._output.read()
        if data == b"":
            status = self._process.wait()
            self._errors.seek(0)
            raise ending(self.name, status, self._errors.read())
        self._check_heartbeat(heard=data is not None)
        *lines, self._unfinished_line = (self._unfinished_line + (data or b"")).split(b"\n")
        return [json.loads(line) for line in lines if line]

    def wait_for(self, count: int) -> list[Message]:
        messages = self.receive()
        while len(messages) < count:
            time.sleep(0.001)
            messages += self.receive()
        return messages

    def kill(self) -> None:
        self._process.kill()
        self._process.wait()

    def _check_heartbeat(self, heard: bool) -> None:
        now = time.monotonic()
        # A time in which we did not run either, as after Ctrl-Z, says nothing about the child.
        self._silent_s = 0 if heard else self._silent_s + min(now - self._asked_at, 1.0)
        self._asked_at = now
        if self._silent_s > HUNG_AFTER_S:
            raise LastbyteError(f"{self.name} is hung: it has not run for {HUNG_AFTER_S:g} s")


@dataclass
class Launcher:
    """Starts the programs of one crew, which share a file of lanes and a set of cores."""

    lanes_file: Path
    cores: list[int]
    children: list[Child] = field(default_factory=list)

    def start(
        self, name: str, priority: int, options: Options, cores: list[int] | None = None
    ) -> Child:
        shared: dict[str, object] = {"lanes": self.lanes_file}
        if user := unprivileged_user():
            shared |= user._asdict()
        self.children.append(Child(name, {**options, **shared}, cores or self.cores, priority))
        return self.children[-1]
