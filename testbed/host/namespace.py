"""Network namespaces, and iproute2 inside them."""

import ctypes
import fcntl
import json
import os
import socket
import struct
import subprocess
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from lastbyte.errors import LastbyteError

_libc = ctypes.CDLL(None, use_errno=True)

_CURRENT = Path("/proc/thread-self/ns/net")
_NO_IPV6_OR_SOURCE_FILTER = {
    "ipv6/conf/all/disable_ipv6": "1",
    "ipv6/conf/default/disable_ipv6": "1",
    "ipv6/conf/default/addr_gen_mode": "1",  # if IPv6 is turned on, no device announces itself
    "ipv4/conf/all/rp_filter": "0",
    "ipv4/conf/default/rp_filter": "0",
}


def tool(*command: str, script: Iterable[str] = ()) -> str:
    """Run a system tool in the current namespace, and return what it prints."""
    try:
        result = subprocess.run(
            command, input="\n".join([*script, ""]), capture_output=True, text=True, check=False
        )
    except FileNotFoundError:
        raise LastbyteError(f"{command[0]} is missing: sudo apt-get install iproute2") from None
    if result.returncode != 0:
        raise LastbyteError(f"{command[0]} failed: {' '.join(result.stderr.split())}")
    return result.stdout


def batch(program: str, commands: list[str]) -> None:
    """Run lines of `ip` or `tc`. Parts of them come from scenarios, and they run as root."""
    for command in commands:
        # In a batch, iproute2 reads these marks as a comment, a quotation or a continued line.
        if not command.isprintable() or any(mark in command for mark in "#'\"\\"):
            raise LastbyteError(f"cannot pass this text to {program}: {command!r}")
    if commands:
        tool(program, "-batch", "-", script=commands)


class Namespace:
    def __init__(self, name: str) -> None:
        self.name = name
        tool("ip", "netns", "add", name)
        self.configure(_NO_IPV6_OR_SOURCE_FILTER)
        self.batch("ip", ["link set lo up"])

    @contextmanager
    def entered(self) -> Iterator[None]:
        """Sockets, sysctls and child processes made meanwhile belong to this namespace."""
        with _CURRENT.open() as home, Path("/run/netns", self.name).open() as target:
            _join(target.fileno())
            try:
                yield
            finally:
                _join(home.fileno())

    def batch(self, program: str, commands: list[str]) -> None:
        with self.entered():
            batch(program, commands)

    def query(self, program: str, *arguments: str) -> list[dict[str, Any]]:
        with self.entered():
            return list(json.loads(tool(program, "-json", *arguments)))

    def configure(self, sysctls: Mapping[str, str]) -> None:
        """Set those of these files under /proc/sys/net that this kernel has, and read them back."""
        with self.entered():
            for name, value in sysctls.items():
                file = Path("/proc/sys/net", name)
                if not file.exists():
                    continue
                try:
                    file.write_text(value)
                except OSError as error:
                    raise LastbyteError(f"cannot set {name}: {error.strerror}") from None
                if file.read_text().split() != value.split():
                    raise LastbyteError(f"{name} did not take the value {value}")

    def turn_off_tso(self, device: str) -> None:
        """`ethtool -K DEVICE tso off`, for which iproute2 has no command."""
        siocethtool, ethtool_stso = 0x8946, 0x1F
        setting = (ctypes.c_uint32 * 2)(ethtool_stso, 0)
        request = struct.pack("16sP16x", device.encode(), ctypes.addressof(setting))
        with self.entered(), socket.socket() as handle:
            fcntl.ioctl(handle, siocethtool, request)

    def read_sysctls(self, pattern: str) -> dict[str, str]:
        with self.entered():
            files = sorted(Path("/proc/sys/net").glob(pattern))
            return {file.name: " ".join(file.read_text().split()) for file in files}

    def tcp_counters(self) -> dict[str, int]:
        """The TcpExt counters that `nstat` shows."""
        with self.entered():
            names, values, *_ = Path("/proc/thread-self/net/netstat").read_text().splitlines()
        return dict(zip(names.split()[1:], map(int, values.split()[1:]), strict=True))


def _join(descriptor: int) -> None:
    if _libc.setns(descriptor, 0) != 0:
        raise LastbyteError(f"cannot enter a namespace: {os.strerror(ctypes.get_errno())}")
