"""CPU time per handshake, over memory, through the TLS code that the sweep uses."""

import tempfile
from collections.abc import Sequence
from pathlib import Path
from statistics import fmean
from typing import Any

from lastbyte import selection
from lastbyte.errors import LastbyteError
from lastbyte.scenario import Cell, Scenario
from lastbyte.scenario.connection import Request
from lastbyte.scenario.key import keys_of
from lastbyte.scenario.keys import LINK_KEYS
from lastbyte.testbed.ends.profiles import Profile, issue_profiles
from lastbyte.testbed.host.child import Message, Options, as_line
from lastbyte.testbed.speed.program import run_program

PROGRAMS = {"s2n": "lastbyte-capacity", "openssl": "lastbyte-capacity-openssl"}
PASSES = 3
"""The configs are timed in turn this many times, so changes in CPU speed affect all equally."""
BATCH = 20
"""Handshakes in each average. Capacity depends on the mean, and ML-DSA's times are skewed."""
_NOT_OF_TLS = {"network", *(key.column for key in (LINK_KEYS | keys_of(Request)).values())}


def connect(stack: str, client: Options, server: Options, **options: int) -> list[Message]:
    """Runs connections in memory. Returns what each negotiated, and its CPU time."""
    ends = {"client": as_line(client), "server": as_line(server)}
    return run_program(PROGRAMS[stack], ends | options)


def measure(scenario: Scenario) -> list[dict[str, Any]]:
    """For each distinct handshake among the cells, the mean CPU time of each batch."""
    with tempfile.TemporaryDirectory(prefix="lastbyte-") as keys:
        profiles = issue_profiles(scenario.cells, Path(scenario.directory), keys=Path(keys))
        batches = min(10, max(3, 40 // max(1, len(profiles))))
        rows: dict[Profile, list[Message]] = {profile: [] for profile in profiles}
        for profile in profiles * PASSES:
            rows[profile] += _handshakes(profile, batches * BATCH)
    cells = [profile.cell for profile in profiles]
    return [_summary(profile.cell, cells, rows[profile]) for profile in profiles]


def _handshakes(profile: Profile, count: int) -> list[Message]:
    cell = profile.cell
    rows = connect(
        cell.stack, profile.client_options(), profile.server_options(), connections=count
    )
    for row in rows:
        _verify(profile, row)
    return rows


def _verify(profile: Profile, row: Message) -> None:
    cell = profile.cell
    resumed = cell.resumption != "none"
    asked = {
        "group": cell.group.base,
        "cipher": cell.cipher,
        "signature": "none" if resumed else profile.credentials.signature,
        "retried": int(cell.needs_retry),
        "resumed": int(resumed),
        "early_data_accepted": int(cell.resumption == "0rtt"),
        "client_authenticated": int(cell.client_chain is not None),
        "ocsp_stapled": int(cell.chain.ocsp and not resumed),
    }
    for fact, value in asked.items():
        if str(row[fact]).lower() != str(value).lower():
            raise LastbyteError(f"{cell.config}: asked for {fact} {value}, but got {row[fact]}")


def _summary(cell: Cell, cells: Sequence[Cell], rows: Sequence[Message]) -> dict[str, Any]:
    batches = [rows[start : start + BATCH] for start in range(0, len(rows), BATCH)]
    return {
        "name": _name(cell, cells),
        "stack": cell.stack,
        "stand_in": cell.stand_in,
        **{fact: rows[0][fact] for fact in ("group", "signature", "bytes_up", "bytes_down")},
        **{
            time: [round(fmean(row[time] for row in batch), 5) for batch in batches]
            for time in ("client_cpu_ms", "server_cpu_ms")
        },
    }


def _name(cell: Cell, cells: Sequence[Cell]) -> str:
    """The cell's config, and the keys that set it apart from that config's other handshakes."""
    own = cell.columns()
    others = [other.columns() for other in cells if other.config == cell.config]
    varying = [
        column
        for column in own
        if column not in _NOT_OF_TLS | selection.LABELS
        and any(other[column] != own[column] for other in others)
    ]
    implied = selection.followers(cell.derived, varying)
    shown = [column for column in varying if column not in implied and own[column] is not None]
    details = [f"{column} {own[column]}" for column in shown]
    is_only_config = len(others) == len(cells)
    return ", ".join(details if details and is_only_config else [cell.config, *details])
