"""The user's client, in place of ours: one run of its command for each sample."""

import json
import os
import shutil
import signal
import tempfile
import time
from contextlib import suppress
from typing import Any

from lastbyte.errors import LastbyteError
from lastbyte.testbed.certificates import HOST_NAME
from lastbyte.testbed.ends.profiles import Profile
from lastbyte.testbed.ends.user_program import UserProgram, end_of, new_output
from lastbyte.testbed.host.usage import UsageMeter

TIMES = ("tcp", "handshake", "ttfb", "ttlb")
MOST_OUTPUT_BYTES = 1 << 20
_UNITS = {"ms": 1, "s": 1000}


class UserClient:
    def __init__(self, profile: Profile) -> None:
        assert profile.cell.client
        name = f"the client of config {profile.cell.config}"
        self.program = UserProgram(name, profile.cell.client, profile.directory, real_time=False)
        self._port = profile.port
        self._values = self.program.copy_in({"root": profile.credentials.root}) | {
            "host": HOST_NAME,
            "port": str(profile.port),
            "group": profile.cell.group.base,
            "cipher": profile.cell.cipher,
        }

    def start(self, address: str, size_bytes: int) -> "ClientRun":
        """Starts the client in the current network namespace."""
        url = f"https://{HOST_NAME}:{self._port}/bytes/{size_bytes}"
        return ClientRun(self.program, self._values | {"address": address, "url": url})


class ClientRun:
    def __init__(self, program: UserProgram, values: dict[str, str]) -> None:
        self._program, self._outputs = program, (new_output(), new_output())
        with program.as_caller():
            self._directory = tempfile.mkdtemp(dir=program.folder)
        self.started_at = time.monotonic()
        self._process = program.start(values | {"directory": self._directory}, *self._outputs)
        self._meter = UsageMeter(self._process.pid)
        # Discard the time spent waiting for a core so far: the client has not connected yet.
        self.cpu_ms = self._meter.read().cpu_ms
        self.elapsed_ms = self.wait_ms = 0.0
        self._printed, self._said = b"", ""

    def poll(self) -> bool:
        """Whether the client has exited. It is not reaped yet, so that /proc still shows how long
        it waited for a core."""
        exited = os.waitid(os.P_PID, self._process.pid, os.WEXITED | os.WNOHANG | os.WNOWAIT)
        self.elapsed_ms = 1000 * (time.monotonic() - self.started_at)
        cpu_ms, wait_ms = self._meter.read()
        self.cpu_ms += cpu_ms
        self.wait_ms += wait_ms
        if any(os.fstat(each.fileno()).st_size > MOST_OUTPUT_BYTES for each in self._outputs):
            self.end()
            raise self.failure(f"printed more than {MOST_OUTPUT_BYTES >> 20} MiB")
        return exited is not None

    def end(self) -> None:
        """Kills what is left of the client's process group, and removes the client's files."""
        with suppress(ProcessLookupError):
            os.killpg(self._process.pid, signal.SIGKILL)
        self._process.kill()  # The client may have left its group.
        self._process.wait()
        with suppress(ChildProcessError):  # As process 1, we must reap the client's orphans.
            while os.waitid(os.P_PGID, self._process.pid, os.WEXITED):
                pass
        self._printed = os.pread(self._outputs[0].fileno(), MOST_OUTPUT_BYTES, 0)
        self._said = "\n".join(filter(None, map(end_of, self._outputs)))
        for output in self._outputs:
            output.close()
        with self._program.as_caller():
            shutil.rmtree(self._directory, ignore_errors=True)

    def failure(self, problem: str) -> LastbyteError:
        return LastbyteError(f"{self._program.name} {problem}. It said: {self._said or 'nothing'}")

    def times(self) -> dict[str, float]:
        """The times that the client printed, in milliseconds. Call end() first."""
        if (status := self._process.returncode) < 0:
            raise self.failure(f"was killed ({signal.strsignal(-status)})")
        if status:
            raise self.failure(f"failed with status {status}")
        try:
            times = _read_times(json.loads(self._printed))
        except (ValueError, TypeError, AttributeError, ArithmeticError, RecursionError):
            raise self.failure("must print one JSON object with ttlb_ms or ttlb_s") from None
        if not all(0 < each <= self.elapsed_ms for each in times.values()):
            raise self.failure(f"ran for {self.elapsed_ms:.0f} ms, but printed {times}")
        if [*times.values()] != sorted(times.values()):
            raise self.failure("must count each of its times from the start of the connection")
        return times


def _read_times(printed: Any) -> dict[str, float]:
    times = {
        f"{name}_ms": round(float(value) * scale, 3)
        for name in TIMES
        for unit, scale in _UNITS.items()
        if (value := printed.get(f"{name}_{unit}")) is not None
    }
    if "ttlb_ms" not in times:
        raise ValueError
    return times
