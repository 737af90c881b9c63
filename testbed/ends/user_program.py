"""Starts a command of the scenario as the caller, with its placeholders filled in."""

import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import IO

from lastbyte import caller
from lastbyte.errors import LastbyteError
from lastbyte.testbed.host.sandbox import SCRATCH

OUTPUT_SHOWN = 2000
PRIORITY = 9  # real-time priority, just below our server's


class UserProgram:
    """Root makes one empty folder. Everything in it is then read and written as the caller."""

    def __init__(self, name: str, command: Sequence[str], directory: Path, real_time: bool) -> None:
        self.name, self._command, self._directory = name, command, directory
        self.real_time = real_time
        self.folder = Path(tempfile.mkdtemp(dir=SCRATCH))
        self.folder.chmod(0o755)  # a server started as root may switch user, as nginx does
        if user := caller.behind_sudo():
            os.chown(self.folder, user.uid, user.gid)

    @contextmanager
    def as_caller(self) -> Iterator[None]:
        """Accesses files as the caller, so a scenario cannot use sudo to reach root's files."""
        if user := caller.behind_sudo():
            user.assume()
        mask = os.umask(0o022)
        try:
            yield
        except OSError as error:
            raise LastbyteError(f"{self.name}: {error.filename}: {error.strerror}") from None
        finally:
            os.umask(mask)
            caller.resume_root()

    def copy_in(self, files: Mapping[str, Path | None]) -> dict[str, str]:
        """Copies the files into the folder, and returns their paths by placeholder name. All but
        the key become world-readable."""
        with self.as_caller():
            copies = {n: shutil.copy(file, self.folder / n) for n, file in files.items() if file}
            for name in copies.keys() - {"key"}:
                Path(copies[name]).chmod(0o644)
        return {name: str(copy) for name, copy in copies.items()}

    def start(
        self, values: Mapping[str, str], stdout: IO[bytes], stderr: IO[bytes]
    ) -> subprocess.Popen[bytes]:
        """Starts the command as the caller, in the current network namespace."""
        with self.as_caller():
            command = [self._argument(word, values) for word in self._command]
        user = caller.behind_sudo()
        try:
            with _real_time() if self.real_time else nullcontext():
                return subprocess.Popen(
                    [*_out_of_mapped_root(), *command],
                    stdin=subprocess.DEVNULL,
                    stdout=stdout,
                    stderr=stderr,
                    user=user and user.uid,
                    group=user and user.gid,
                    extra_groups=user and user.groups,
                    process_group=0,
                    # `cwd` would enter the folder while the process is still root.
                    preexec_fn=lambda: os.chdir(self._directory),
                )
        except subprocess.SubprocessError:
            raise LastbyteError(f"{self.name}: cannot enter {self._directory}") from None
        except OSError as error:
            raise LastbyteError(f"{self.name}: {command[0]}: {error.strerror}") from None

    def _argument(self, word: str, values: Mapping[str, str]) -> str:
        """`{template:FILE}` stands for a copy of that file with its placeholders filled in."""

        def fill(text: str) -> str:
            return re.sub(r"(?<!%)\{(\w+)\}", lambda name: values.get(name[1], name[0]), text)

        def copy(match: re.Match[str]) -> str:
            target = Path(values["directory"], f"filled-{Path(match[1]).name}")
            text = (self._directory / match[1]).read_text(errors="surrogateescape")
            target.write_text(fill(text), errors="surrogateescape")
            return str(target)

        return fill(re.sub(r"\{template:([^}]+)\}", copy, word))


def new_output() -> IO[bytes]:
    """An unnamed file for a program's output, so the program cannot swap it for a symlink."""
    return tempfile.TemporaryFile("a+b", dir=SCRATCH)


def end_of(output: IO[bytes]) -> str:
    size = os.fstat(output.fileno()).st_size
    data = os.pread(output.fileno(), OUTPUT_SHOWN, max(0, size - OUTPUT_SHOWN))
    return data.decode(errors="replace").strip()


@contextmanager
def _real_time() -> Iterator[None]:
    """Real-time priority, for a child started here to inherit, so other work does not delay it."""
    os.sched_setscheduler(0, os.SCHED_RR, os.sched_param(PRIORITY))
    try:
        yield
    finally:
        os.sched_setscheduler(0, os.SCHED_OTHER, os.sched_param(0))


def _out_of_mapped_root() -> list[str]:
    """Without sudo, the sandbox's user namespace maps the user to root. This command prefix maps
    the IDs back, so that the user's program does not act as if it were root."""
    user, group = (Path(f"/proc/self/{kind}_map").read_text().split() for kind in ("uid", "gid"))
    if user[2:] != ["1"]:  # more than one user is mapped, so this root is real
        return []
    return ["unshare", f"--map-user={user[1]}", f"--map-group={group[1]}", "--"]
