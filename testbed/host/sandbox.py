"""Runs a generator in PID, mount and network namespaces of its own.

The generator is process 1 there. When it or its caller ends, the kernel removes every process,
namespace, device and key that it made.
"""

import os
import resource
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Generator, Iterator
from contextlib import suppress
from multiprocessing import Pipe
from multiprocessing.connection import Connection
from pathlib import Path
from typing import NamedTuple, NoReturn, TypeVar, TypeVarTuple

from lastbyte import caller
from lastbyte.errors import LastbyteError

SCRATCH = Path("/run/lastbyte")
"""A private tmpfs, seen only inside."""
USER_VARIABLE = "LASTBYTE_UNPRIVILEGED_USER"
RUNAWAY_MICROSECONDS = 3_000_000
"""The kernel ends a real-time program that runs this long without sleeping."""


class User(NamedTuple):
    uid: int
    gid: int


NOBODY = User(65534, 65534)

Event = TypeVar("Event")
Arguments = TypeVarTuple("Arguments")


def stream(
    generator: Callable[[*Arguments], Iterator[Event]], *arguments: *Arguments
) -> Generator[Event, None, None]:
    """Yield what `generator(*arguments)` yields inside a new sandbox."""
    outside, inside = Pipe()
    with inside:
        process = _start(inside)
    try:
        _await_entry(outside, process)
        outside.send((generator, arguments))
        while (event := outside.recv()) is not StopIteration:
            if isinstance(event, LastbyteError):
                raise event
            yield event
    except (EOFError, ConnectionError):
        outside.close()
        output = process.communicate()[1].strip() or "it was killed"
        raise LastbyteError(f"the testbed ended early: {output}") from None
    finally:
        outside.close()
        if process.returncode is None:
            process.communicate()


def unprivileged_user() -> User | None:
    """Inside: whom the programs become. In a user namespace there is no other user."""
    user = User(*map(int, os.environ[USER_VARIABLE].split(":")))
    return user if user.uid else None


def keep_roots_user() -> None:
    """Inside, without sudo: the programs stay root, without capabilities, to read root's files."""
    if not caller.behind_sudo():
        os.environ[USER_VARIABLE] = "0:0"


def hand_to_programs(path: Path) -> None:
    """Give them every file under `path`. Folders stay root's, so nobody can plant a link there."""
    if user := unprivileged_user():
        for each in (path, *path.rglob("*")):
            each.chmod(0o711) if each.is_dir() else os.chown(each, *user)


def _start(connection: Connection) -> subprocess.Popen[str]:
    is_root = os.getuid() == 0
    namespaces = ["--pid", "--fork", "--kill-child", "--mount-proc", "--net"]
    as_root = [] if is_root else ["--user", "--map-root-user"]
    user = caller.behind_sudo() or NOBODY
    # Root must not run a tool that it finds in the working directory.
    folders = [each for each in os.get_exec_path() if each.startswith("/")]
    environment = {
        USER_VARIABLE: f"{user.uid}:{user.gid}" if is_root and _exists_here(user.uid) else "0:0",
        "PATH": ":".join([*folders, "/usr/sbin", "/sbin"]),
    }
    # -P keeps the working directory off the path of a Python that runs as root.
    python = [sys.executable, "-B", "-P", "-m", __name__, str(connection.fileno())]
    return subprocess.Popen(
        ["unshare", *as_root, *namespaces, *python],
        stdin=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
        pass_fds=[connection.fileno()],
        env=os.environ | environment,
        user=0 if is_root else None,
        group=0 if is_root else None,
    )


def _exists_here(user: int) -> bool:
    """The root of a rootless container may be its only user."""
    ranges = (
        map(int, line.split()) for line in Path("/proc/self/uid_map").read_text().splitlines()
    )
    return any(first <= user < first + count for first, _, count in ranges)


def _await_entry(connection: Connection, process: subprocess.Popen[str]) -> None:
    try:
        connection.recv()
    except EOFError:
        cause = process.communicate()[1].strip()
        remedy = "use sudo" if os.getuid() else "a container needs --privileged"
        raise LastbyteError(f"cannot make namespaces ({cause}): {remedy}") from None


def _die_with(connection: Connection) -> NoReturn:
    # Unlike a parent-death signal, this has no race and survives a change of user.
    with suppress(EOFError, OSError):
        connection.recv()
    os._exit(1)


def _set_up() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the caller's to handle
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    with suppress(ValueError):  # a desktop session may have set a stricter limit
        resource.setrlimit(resource.RLIMIT_RTTIME, (RUNAWAY_MICROSECONDS, RUNAWAY_MICROSECONDS))
    subprocess.run(["mount", "-n", "-t", "tmpfs", "-o", "mode=755", "lastbyte", "/run"], check=True)
    SCRATCH.mkdir()
    SCRATCH.chmod(0o711)


def _serve(connection: Connection) -> None:
    _set_up()
    connection.send(None)
    generator, arguments = connection.recv()
    threading.Thread(target=_die_with, args=[connection], daemon=True).start()
    try:
        for event in generator(*arguments):
            connection.send(event)
        connection.send(StopIteration)
    except LastbyteError as error:
        connection.send(error)


if __name__ == "__main__":
    with suppress(EOFError, ConnectionError):
        _serve(Connection(int(sys.argv[1])))
    os._exit(0)
