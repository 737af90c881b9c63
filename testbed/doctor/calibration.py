"""Measures a link with real connections, and compares the result with the link's settings."""

import math
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import median
from typing import Any

from lastbyte.scenario import Cell, load
from lastbyte.testbed.doctor.finding import Finding, Verdict
from lastbyte.testbed.sweep.measuring import measure_rows
from lastbyte.testbed.sweep.plan import Plan

Rows = Sequence[dict[str, Any]]

TRANSFER_SAMPLES, NOISE_SAMPLES, LOSS_SAMPLES = 20, 500, 2000
# A full frame over its payload, and a full TLS record over its plaintext.
WIRE_OVERHEAD = 1514 / 1448 * (16384 + 22) / 16384


def measure(link: str) -> Iterator[Finding]:
    scenario = load(str(Path(__file__).with_name("calibration.yaml")))
    plan = Plan.whole(scenario, link)
    rows = measure_rows(plan.limited(_samples))
    steady = [row for row in rows if not row["loss_pct"] and not row["size_bytes"]]
    yield rate([row for row in rows if row["size_bytes"]])
    yield loss([row for row in rows if row["loss_pct"]])
    yield noise(steady)


def _samples(cell: Cell) -> int:
    if cell.size_bytes:
        return TRANSFER_SAMPLES
    return LOSS_SAMPLES if cell.is_random else NOISE_SAMPLES


def rate(rows: Rows) -> Finding:
    """Measures the rate from the time between two response sizes, so the handshake cancels out."""
    small, large = sorted({row["size_bytes"] for row in rows})
    extra_ms = _median(rows, "ttlb_ms", size_bytes=large) - _median(
        rows, "ttlb_ms", size_bytes=small
    )
    asked, got = rows[0]["bandwidth_mbit"], (large - small) * WIRE_OVERHEAD * 0.008 / extra_ms
    return _judged("Rate", abs(got / asked - 1) < 0.01, f"{got:.2f} Mbit for {asked} Mbit")


def loss(rows: Rows) -> Finding:
    """Measures loss from the share of connections whose first SYN and SYN-ACK both arrived."""
    asked = rows[0]["loss_pct"] / 100
    got = 1 - math.sqrt(sum("tcp_ms" in row for row in rows) / len(rows))
    margin = 3.5 * math.sqrt(asked * (2 - asked) / len(rows)) / 2
    detail = f"{got:.1%} for {asked:.0%} (chance allows ±{margin:.1%})"
    return _judged("Loss", abs(got - asked) < margin, detail)


def noise(rows: Rows) -> Finding:
    apart = abs(_median(rows, "ttlb_ms", config="one") - _median(rows, "ttlb_ms", config="twin"))
    return _judged("Noise", apart < 0.05, f"identical configs {apart:.3f} ms apart")


def _median(rows: Rows, column: str, **where: object) -> float:
    return float(median(row.get(column, math.inf) for row in rows if where.items() <= row.items()))


def _judged(subject: str, fine: bool, detail: str) -> Finding:
    return Finding(subject, Verdict.OK if fine else Verdict.FAULT, detail)
