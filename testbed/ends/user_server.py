"""The user's own server, in place of ours."""

import os
import re
import shutil
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from lastbyte import caller
from lastbyte.errors import LastbyteError
from lastbyte.testbed.ends.profiles import Profile
from lastbyte.testbed.host.child import ending, real_time_allowed
from lastbyte.testbed.host.namespace import tool
from lastbyte.testbed.host.sandbox import SCRATCH, unprivileged_user

START_TIMEOUT_S = 15
OUTPUT_SHOWN = 2000
PRIORITY = 9  # just below our own server's


class UserServer:
    """Starts it in the current network namespace, and waits until it listens."""

    def __init__(self, profile: Profile) -> None:
        assert profile.cell.server
        self.name = f"the server of config {profile.cell.config}"
        self._asked = f"{profile.cell.group.base} and {profile.cell.cipher}"
        self._folder = Path(tempfile.mkdtemp(dir=SCRATCH))
        self._values = _furnish(self._folder, profile)
        _hand_over(self._folder)
        try:
            with _as_caller():
                command = [self._argument(word, profile.directory) for word in profile.cell.server]
            self._process = self._start(command, profile.directory)
        except OSError as error:
            raise LastbyteError(f"{self.name}: {error.filename}: {error.strerror}") from None
        self._await_listening(profile.port)

    def _output(self) -> str:
        return (self._folder / "output").read_text(errors="replace")[-OUTPUT_SHOWN:].strip()

    def statement(self) -> str:
        """For an error that may be its fault."""
        return f"{self.name}, asked for {self._asked}, said: {self._output() or 'nothing'}"

    def check(self) -> None:
        if (status := self._process.poll()) is not None:
            advice = "It must stay in the foreground." if status == 0 else ""
            raise ending(self.name, status, f"{self._output()}\n{advice}")

    def _fill(self, text: str) -> str:
        return re.sub(r"\{(\w+)\}", lambda name: self._values.get(name[1], name[0]), text)

    def _argument(self, word: str, directory: Path) -> str:
        """`{template:FILE}` stands for a copy of that file with its placeholders filled."""

        def copy(match: re.Match[str]) -> str:
            target = self._folder / f"filled-{Path(match[1]).name}"
            text = (directory / match[1]).read_text(errors="surrogateescape")
            target.write_text(self._fill(text), errors="surrogateescape")
            return str(target)

        return self._fill(re.sub(r"\{template:([^}]+)\}", copy, word))

    def _start(self, command: list[str], directory: Path) -> subprocess.Popen[bytes]:
        user = caller.behind_sudo()
        with (self._folder / "output").open("wb") as output, _real_time():
            return subprocess.Popen(
                [*_out_of_mapped_root(), *command],
                cwd=directory,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                user=user and user.uid,
                group=user and user.gid,
                extra_groups=user and user.groups,
            )

    def _await_listening(self, port: int) -> None:
        deadline = time.monotonic() + START_TIMEOUT_S
        while not tool("ss", "-Hltn", f"sport = :{port}"):
            self.check()
            if time.monotonic() > deadline:
                raise LastbyteError(
                    f"{self.name} is not listening on port {port} after {START_TIMEOUT_S} s:"
                    f" {self._output()}"
                )
            time.sleep(0.02)


@contextmanager
def _as_caller() -> Iterator[None]:
    """A scenario must not reach, through sudo, a file that its user cannot read."""
    if user := caller.behind_sudo():
        user.assume()
    try:
        yield
    finally:
        caller.resume_root()


@contextmanager
def _real_time() -> Iterator[None]:
    """Children inherit it. This server's lag is unseen, so other work must not hold it up."""
    if real_time_allowed():
        os.sched_setscheduler(0, os.SCHED_RR, os.sched_param(PRIORITY))
    try:
        yield
    finally:
        os.sched_setscheduler(0, os.SCHED_OTHER, os.sched_param(0))


def _out_of_mapped_root() -> list[str]:
    """Without sudo the sandbox calls the user root. A server must see who it really is."""
    if unprivileged_user():
        return []
    user, group = (Path(f"/proc/self/{kind}_map").read_text().split()[1] for kind in ("uid", "gid"))
    return ["unshare", f"--map-user={user}", f"--map-group={group}", "--"]


def _hand_over(folder: Path) -> None:
    """Root's server may serve as another user, as nginx does. The key stays the owner's alone."""
    user = caller.behind_sudo()
    for path in (folder, *folder.rglob("*")):
        if path.name != "key":
            path.chmod(0o755 if path.is_dir() else 0o644)
        if user:
            os.chown(path, user.uid, user.gid)


def _furnish(folder: Path, profile: Profile) -> dict[str, str]:
    """Lay out what the server needs, and return the value of each placeholder."""
    bodies = folder / "files" / "bytes"
    bodies.mkdir(parents=True)
    for size in {1, *(cell.size_bytes for cell in profile.cells)}:
        with (bodies / str(size)).open("wb") as body:
            body.truncate(size)
    credentials, client = profile.credentials, profile.client_credentials
    files = {
        "chain": credentials.chain,
        "key": credentials.key,
        "ocsp": credentials.ocsp,
        "client_root": client and client.root,
    }
    copies = {name: shutil.copy(file, folder / name) for name, file in files.items() if file}
    return {name: str(copy) for name, copy in copies.items()} | {
        "address": "0.0.0.0",
        "port": str(profile.port),
        "group": profile.cell.group.base,
        "cipher": profile.cell.cipher,
        "files": str(folder / "files"),
        "directory": str(folder),
    }
