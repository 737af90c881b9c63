"""The measured columns of `samples.csv`, and how a line of any of our CSV files is written."""

import csv
import io
from collections.abc import Iterable, Mapping
from functools import lru_cache

SAMPLES = "samples.csv"
PERCENTILES = (50, 75, 90, 95, 99)
"""The percentiles in the summary. Lag must not move them past the budget."""

MEASURED: Mapping[str, type] = {
    "sample": int,
    "status": str,
    "tcp_ms": float,
    "handshake_ms": float,
    "ttfb_ms": float,
    "ttlb_ms": float,
    "lag_ms": float,
    "handshake_lag_ms": float,
    "negotiated_group": str,
    "negotiated_signature": str,
    "handshake_bytes_up": int,
    "handshake_bytes_down": int,
    "retransmissions_up": int,
    "retransmissions_down": int,
    "client_cpu_ms": float,
    "server_cpu_ms": float,
    "client_handshake_cpu_ms": float,
    "server_handshake_cpu_ms": float,
    "connections": int,
    "negotiated_protocol": str,
    "quic_flight_bytes": int,
    "quic_allowance_bytes": int,
    "host": str,
}
"""They follow the cell's columns. A new one goes before `host`, and is blank in older runs."""

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "'")


@lru_cache(maxsize=1000)  # Rows share most of their texts.
def escape(text: str) -> str:
    """Keep text on one line, and keep a spreadsheet from running it as a formula."""
    line = " ".join(text.splitlines())
    return f"'{line}" if line.startswith(_FORMULA_STARTS) else line


def unescape(text: str) -> str:
    return text.removeprefix("'")


def csv_line(values: Iterable[object]) -> bytes:
    line = io.StringIO()
    fields = [escape(value) if isinstance(value, str) else value for value in values]
    csv.writer(line, lineterminator="\n").writerow(fields)
    return line.getvalue().encode()


def csv_prefix(values: Iterable[object]) -> bytes:
    """The start that many lines share."""
    return csv_line(values)[:-1] + b","
