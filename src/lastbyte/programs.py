"""The C programs that are built into the package, and what they were built from."""

import hashlib
import json
import os
import subprocess
from collections.abc import Sequence
from importlib import metadata
from pathlib import Path

from lastbyte import caller
from lastbyte.errors import LastbyteError

FOLDER_VARIABLE = "LASTBYTE_PROGRAMS"
CLIENTS = {"s2n": "lastbyte-client", "openssl": "lastbyte-client-openssl"}
PACKAGE = Path(__file__).parent
_SWEEPING = ("client", "server", "link")


def folder() -> Path:
    """Where the programs are: in the package, unless the environment names another build."""
    return Path(os.environ.get(FOLDER_VARIABLE, PACKAGE / "bin")).resolve()


def find(name: str) -> Path:
    path = folder() / name
    if path.is_file():
        return path
    if name.endswith("-openssl"):
        raise LastbyteError(
            "the openssl stack was not built, as it needs OpenSSL 3.5 or later. Name one with "
            "`make build OPENSSL=PREFIX`, or `pip install -C cmake.define.OPENSSL=PREFIX`. "
            "On Debian 13, install libssl-dev and name /usr"
        )
    raise LastbyteError(f"{name} is not in {folder()}. Build it with `make build`")


def groups(stack: str, providers: Sequence[str] = ()) -> list[str]:
    """The key exchange groups that a stack knows."""
    options = ["--providers", ":".join(providers)] if providers else []
    return _output(CLIENTS[stack], "--list-groups", *options).splitlines()


def versions() -> dict[str, str]:
    """The versions that run.json records. `build` is a hash of the code that measures."""
    built = [stack for stack, client in CLIENTS.items() if stack == "s2n" or _exists(client)]
    return {
        "lastbyte": metadata.version("lastbyte"),
        **{stack: _output(CLIENTS[stack], "--version") for stack in built},
        **_origins(),
        "build": _build_hash(),
    }


def has_quic() -> bool:
    return "ngtcp2" in _origins()


def require_quic() -> None:
    if not has_quic():
        raise LastbyteError(
            "h3 was not built, as it needs ngtcp2 and nghttp3 1.0 or later. In a checkout,"
            " `make quic build` fetches the distribution's, and `make build QUIC=PREFIX` uses"
            " yours. With pip, add `-C cmake.define.QUIC=PREFIX`"
        )


def _origins() -> dict[str, str]:
    origins: dict[str, str] = json.loads((folder() / "origins.json").read_text())
    return origins


def _exists(name: str) -> bool:
    return (folder() / name).is_file()


def run(name: str, *arguments: str) -> subprocess.CompletedProcess[str]:
    """Run a program to its end, outside the sandbox. It may load a provider, so not as root."""
    command = [str(find(name)), *arguments]
    return subprocess.run(command, capture_output=True, text=True, preexec_fn=caller.leave_root)


def _output(name: str, *arguments: str) -> str:
    result = run(name, *arguments)
    if result.returncode != 0:
        raise LastbyteError(result.stderr.strip() or f"{name} ended with {result.returncode}")
    return result.stdout.strip()


def _build_hash() -> str:
    """A hash of the code that measures. The analysis may change before a run resumes."""
    digest = hashlib.sha256()
    sweeping = [path for part in _SWEEPING for path in sorted(folder().glob(f"lastbyte-{part}*"))]
    seeds_and_stopping = [PACKAGE / "scenario/link.py", PACKAGE / "paired.py"]
    for path in sweeping + seeds_and_stopping + sorted((PACKAGE / "testbed").rglob("*.py")):
        digest.update(path.read_bytes())
    return digest.hexdigest()[:16]
