"""Runs a command in a Debian kernel under QEMU, so that real netem can be tested anywhere.

The guest sees the host's files at their usual paths, and has no network device of the host's.
"""

import os
import platform
import shlex
import shutil
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path

from lastbyte import programs
from lastbyte.errors import LastbyteError

IMAGE = Path(__file__).resolve().parents[2] / "build" / "guest"
QEMU = f"qemu-system-{platform.machine()}"
# For each architecture: QEMU's machine, its processor, and the kernel's name for its console.
MACHINES = {
    "x86_64": ("pc", "max,la57=off", "ttyS0"),
    "aarch64": ("virt", "neoverse-n1", "ttyAMA0"),
}
# In virtual time an instruction takes a nanosecond, and idle time is skipped.
VIRTUAL_TIME = ("-icount", "shift=0,sleep=off")
KERNEL_OPTIONS = "quiet panic=-1 mitigations=off cryptomgr.notests init_on_alloc=0"

# Nothing is read from the host or written to it during a sample: the programs, their libraries
# and the shared folder are in memory first, and the results are copied out last.
SCRIPT = """\
set -e
export PATH={path} HOME={home} LANG=C.UTF-8 {variable}=/dev/shm/programs
cp -r {programs} ${variable}
cat {libraries} >/dev/null
mount -t tmpfs shared {shared} && cp -dR /run/guest/shared/. {shared}
cd {directory}
status=0
{command} </dev/null >/run/guest/stdout 2>/run/guest/stderr || status=$?
cp -dR {shared}/. /run/guest/shared
cp /run/guest/stdout /run/guest/stderr /run/guest/job
echo $status >/run/guest/job/status
/run/guest/busybox reboot -f
"""


def unavailable() -> str | None:
    """Why this machine cannot run the guest, if it cannot."""
    if platform.machine() not in MACHINES:
        return f"there is no guest kernel for {platform.machine()}"
    if shutil.which(QEMU) is None:
        return f"the guest kernel needs {QEMU}: sudo apt-get install qemu-system"
    if not (IMAGE / "kernel").exists():
        return "the guest kernel needs its image, which `make guest` builds on Debian"
    return None


def run(
    argv: Sequence[str | Path], *, shared: Path, timeout: float
) -> subprocess.CompletedProcess[str]:
    """Runs `argv` as root, in the current directory. Only what it writes in `shared` is kept.

    `timeout` is in the host's seconds, and raises subprocess.TimeoutExpired.
    """
    if reason := unavailable():
        raise LastbyteError(reason)
    shared = shared.resolve()
    with tempfile.TemporaryDirectory(prefix="lastbyte-guest-") as scratch:
        job = Path(scratch)
        (job / "script").write_text(_script(argv, shared))
        machine = subprocess.run(
            _qemu(job, shared),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=timeout,
        )
        if not (job / "status").exists():
            raise LastbyteError(f"the guest kernel failed:\n{machine.stdout}{machine.stderr}")
        status, stdout, stderr = (
            (job / name).read_text(errors="replace") for name in ("status", "stdout", "stderr")
        )
    return subprocess.CompletedProcess(argv, int(status), stdout, stderr)


def _script(argv: Sequence[str | Path], shared: Path) -> str:
    return SCRIPT.format(
        path=_quote(os.environ["PATH"] + ":/usr/sbin:/sbin"),
        home=_quote(Path.home()),
        variable=programs.FOLDER_VARIABLE,
        programs=_quote(programs.folder()),
        libraries=_quote(*_shared_libraries()),
        directory=_quote(Path.cwd()),
        command=_quote("env", *argv),
        shared=_quote(shared),
    )


def _quote(*words: str | Path) -> str:
    return shlex.join(map(str, words))


def _shared_libraries() -> set[str]:
    listing = subprocess.check_output(["ldd", *programs.folder().glob("lastbyte-*")], text=True)
    return {word for word in listing.split() if word.startswith("/") and ".so" in word}


def _qemu(job: Path, shared: Path) -> list[str]:
    machine, processor, console = MACHINES[platform.machine()]
    return [
        *(QEMU, "-accel", "tcg", "-machine", machine, "-cpu", processor, "-m", "4G"),
        *("-nodefaults", "-display", "none", "-serial", "stdio", "-no-reboot", *VIRTUAL_TIME),
        *("-kernel", str(IMAGE / "kernel"), "-initrd", str(IMAGE / "initrd")),
        *("-append", f"console={console} {KERNEL_OPTIONS}"),
        *_share("host", Path("/"), "readonly=on"),
        *_share("job", job),
        *_share("shared", shared),
    ]


def _share(tag: str, folder: Path, *options: str) -> list[str]:
    path = str(folder).replace(",", ",,")
    settings = f"local,path={path},mount_tag={tag},security_model=none,multidevs=remap"
    return ["-virtfs", ",".join([settings, *options])]
