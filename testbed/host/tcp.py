"""The TCP settings of both ends. A new namespace would otherwise inherit some from the host."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from lastbyte.errors import LastbyteError, UsageError
from lastbyte.scenario import Cell, Link
from lastbyte.testbed.host.namespace import Namespace, batch

LARGEST_SEND_BUFFER = 4 << 20
MOST_BYTES_IN_FLIGHT = 400_000_000
SETTINGS = {
    "ipv4/tcp_congestion_control": "reno",  # always allowed; each lane's route names its own
    "ipv4/tcp_no_metrics_save": "1",  # or one sample's window would carry over to the next
    "ipv4/tcp_rmem": "4096 131072 6291456",
    "ipv4/tcp_wmem": f"4096 16384 {LARGEST_SEND_BUFFER}",
    "ipv4/tcp_moderate_rcvbuf": "1",
    "ipv4/tcp_window_scaling": "1",
    "ipv4/tcp_sack": "1",
    "ipv4/tcp_dsack": "1",
    "ipv4/tcp_timestamps": "1",
    "ipv4/tcp_ecn": "0",
    "ipv4/tcp_fastopen": "0",
    "ipv4/tcp_syncookies": "0",
    "ipv4/tcp_syn_linear_timeouts": "0",  # double the wait for a lost SYN, on every kernel
    "ipv4/tcp_slow_start_after_idle": "1",
    "ipv4/tcp_max_syn_backlog": "8192",
    "core/somaxconn": "8192",
}


def client_settings(receive_buffer: int | None) -> dict[str, str]:
    """When Linux tunes the buffer, microseconds can decide a whole round trip."""
    fixed = {"ipv4/tcp_rmem": f"4096 {receive_buffer} {receive_buffer}"}
    return SETTINGS | fixed if receive_buffer else SETTINGS


def most_bytes_in_flight(limits: Path = Path("/proc/sys/net/ipv4/tcp_mem")) -> int:
    """Past the machine's `tcp_mem`, TCP shrinks its buffers and times change.

    Buffers take up to twice their contents, so we use half of the lowest threshold. Call this
    outside the sandbox: only the machine's first network namespace shows the setting.
    """
    default_pages = os.sysconf("SC_PHYS_PAGES") * 3 // 64  # as the kernel sets it at boot
    pages = int(limits.read_text().split()[0]) if limits.exists() else default_pages
    return min(MOST_BYTES_IN_FLIGHT, pages * os.sysconf("SC_PAGE_SIZE") // 2)


def congestion_controls() -> list[str]:
    return Path("/proc/sys/net/ipv4/tcp_available_congestion_control").read_text().split()


def require_congestion_controls(cells: Iterable[Cell]) -> None:
    """Try each on a route, which also has the kernel load its module."""
    for name, cell in {cell.congestion: cell for cell in cells}.items():
        try:
            batch("ip", [f"route replace unreachable default congctl {name}"])
        except LastbyteError:
            raise UsageError(
                f"{cell.locate('congestion')}: this kernel has no {name}."
                f" Use one of {', '.join(congestion_controls())}, or sudo modprobe tcp_{name}"
            ) from None


def in_force(namespace: Namespace) -> dict[str, str]:
    """Every TCP setting, but for a secret, lists of modules, and tables sized by the memory."""
    settings = namespace.read_sysctls("ipv4/tcp_*")
    return {
        name: value
        for name, value in settings.items()
        if not name.endswith(("_key", "_congestion_control", "_ulp", "_entries", "_buckets"))
    }


def verify(row: Mapping[str, Any], link: Link) -> None:
    """Compare what each socket said that it uses with what its route asked for."""
    for end, window in (("client", link.client_initcwnd), ("server", link.initcwnd)):
        used = row.get(f"{end}_tcp")
        # TCP starts from a window of one segment after it has lost its SYNs.
        if used not in (None, [link.congestion, link.mtu, window], [link.congestion, link.mtu, 1]):
            raise LastbyteError(
                f"the {end}'s congestion control, MTU and initial window did not take:"
                f" asked for {[link.congestion, link.mtu, window]}, got {used}"
            )
