"""The C programs as child processes: lines of options go in, and lines of JSON come out."""

import json
import os
import signal
import subprocess
import tempfile
import time
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from lastbyte import programs
from lastbyte.errors import LastbyteError
from lastbyte.testbed.host.sandbox import SCRATCH, unprivileged_user

Options = Mapping[str, object]
Message = dict[str, Any]

HUNG_AFTER_S = 10.0
PIPE_BYTES = 1 << 20


def as_words(options: Options) -> list[str]:
    given = {name: value for name, value in options.items() if value not in (None, "")}
    return [
        f"--{name}" if value is True else f"--{name}={value}"
        for name, value in given.items()
        if value is not False
    ]


def as_lines(rows: Iterable[Options]) -> bytes:
    return "".join("\t".join(as_words(row)) + "\n" for row in rows).encode()


def ending(name: str, status: int, output: str) -> LastbyteError:
    how = f"was killed ({signal.strsignal(-status)})" if status < 0 else "stopped"
    return LastbyteError(f"{name} {how}: {output.strip() or f'status {status}'}")


def real_time_allowed() -> bool:
    try:
        os.sched_setscheduler(0, os.SCHED_FIFO, os.sched_param(1))
    except PermissionError:
        return False
    os.sched_setscheduler(0, os.SCHED_OTHER, os.sched_param(0))
    return True


class Child:
    def __init__(self, name: str, options: Options, cores: Iterable[int]) -> None:
        self.name = name
        self._errors = tempfile.TemporaryFile("w+", dir=SCRATCH, errors="replace")  # noqa: SIM115
        try:
            self._process = subprocess.Popen(
                [programs.find(name), *as_words(options)],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=self._errors,
                pipesize=PIPE_BYTES,
            )
        except OSError as error:
            raise LastbyteError(f"cannot start {name}: {error.strerror}") from None
        assert self._process.stdin and self._process.stdout
        self._input, self._output = self._process.stdin, self._process.stdout
        os.set_blocking(self._output.fileno(), False)
        os.sched_setaffinity(self._process.pid, cores)
        self._unfinished_line = b""
        self._asked_at = time.monotonic()
        self._silent_s = 0.0
        self.wait_for(1)

    def send(self, rows: Iterable[Options]) -> None:
        try:
            self._input.write(as_lines(rows))
            self._input.flush()
        except BrokenPipeError:
            raise self._death() from None

    def receive(self) -> list[Message]:
        """What it has said since last time. A child that has died or hung ends the run."""
        data = self._output.read()
        if data == b"":
            raise self._death()
        self._check_pulse(heard=data is not None)
        *lines, self._unfinished_line = (self._unfinished_line + (data or b"")).split(b"\n")
        return [json.loads(line) for line in lines if line]

    def wait_for(self, count: int) -> list[Message]:
        messages = self.receive()
        while len(messages) < count:
            time.sleep(0.001)
            messages += self.receive()
        return messages

    def _check_pulse(self, heard: bool) -> None:
        now = time.monotonic()
        # A time in which we did not run either, as after Ctrl-Z, says nothing about the child.
        self._silent_s = 0 if heard else self._silent_s + min(now - self._asked_at, 1.0)
        self._asked_at = now
        if self._silent_s > HUNG_AFTER_S:
            raise LastbyteError(f"{self.name} is hung: it has not run for {HUNG_AFTER_S:g} s")

    def _death(self) -> LastbyteError:
        status = self._process.wait()
        self._errors.seek(0)
        return ending(self.name, status, self._errors.read())


@dataclass
class Launcher:
    """Starts the programs that share one array of slots and one set of cores."""

    slots: Path
    cores: list[int]
    children: list[Child] = field(default_factory=list)

    def start(
        self, name: str, priority: int, options: Options, cores: list[int] | None = None
    ) -> Child:
        shared = {
            "slots": self.slots,
            "priority": priority if real_time_allowed() else None,
            "user": unprivileged_user(),
        }
        self.children.append(Child(name, {**options, **shared}, cores or self.cores))
        return self.children[-1]
