"""Run folders filled by a toy model of TCP, for testing the analysis without a testbed."""

import math
import random

from lastbyte import scenario as scenarios
from lastbyte.analysis.text.labels import Labels
from lastbyte.runfolder import RunWriter

SEGMENT = 1448
CHAIN_BYTES = {"mldsa44": 10_500, "mldsa65": 14_500, "mldsa87": 20_000}

PAIR = """
samples: 100
configs:
  old: {group: x25519, chain: rsa2048}
  new: {group: X25519MLKEM768, chain: mldsa65}
"""


def load(folder, text, **options):
    file = folder / "scenario.yaml"
    file.write_text(text)
    return scenarios.load(str(file), **options)


def labels_of(run):
    return Labels(run)


def record_of(scenario):
    return {
        "scenario": scenario.resolved(),
        "link": "tun",
        "finished": True,
        "started": "2027-01-02T09:00:00+00:00",
        "wall_s": 12.5,
        "versions": {"lastbyte": "0.1.0", "s2n-tls": "simulated"},
        "machine": {"host": "simulated", "kernel": "6.1.0", "cpu": "none", "cores": 2},
        "tcp": {"tcp_sack": "1"},
        "real_time": True,
        "lanes": None,
        "peak_lanes": 100,
        "remeasured": {},
        "redone_cells": [],
    }


def connection(cell, draw, timeout_ms, slower=1):
    """Slow start, time on the wire, and a round trip or a timeout for each lost packet."""
    hybrid = "MLKEM" in cell["group"]
    chain = cell["chain_size_bytes"] or CHAIN_BYTES.get(cell["chain_key"], 1800)
    up, down = 250 + 1184 * hybrid, chain + 550 + 1088 * hybrid

    def trips(count):
        delays = (cell["rtt_ms"] + abs(draw.gauss(0, cell["jitter_ms"])) for _ in range(count))
        return slower * sum(delays)

    def transfer(size, window):
        packets = math.ceil(size / SEGMENT)
        lost = sum(draw.random() < cell["loss_pct"] / 100 for _ in range(packets + 1))
        stalls = sum(draw.choice([cell["rtt_ms"], 200 + cell["rtt_ms"], 1000]) for _ in range(lost))
        wire = size * 8.365 / cell["bandwidth_mbit"] / 1000
        return trips(math.ceil(math.log2(packets / window + 1))) + wire + stalls

    tcp = trips(1)
    handshake = tcp + transfer(down, cell["initcwnd"]) + 1 + draw.expovariate(10)
    body = cell["size_bytes"] and transfer(cell["size_bytes"], cell["initcwnd"] + down // SEGMENT)
    times = {"tcp_ms": tcp, "handshake_ms": handshake}
    times |= {"ttfb_ms": handshake + min(body, trips(1)), "ttlb_ms": handshake + body}
    return {
        "status": "ok" if times["ttlb_ms"] < timeout_ms else "timeout",
        **{name: round(time, 3) for name, time in times.items() if time < timeout_ms},
        **dict.fromkeys(["lag_ms", "handshake_lag_ms"], round(draw.uniform(0.01, 0.2), 3)),
        "negotiated_group": cell["group"],
        "negotiated_signature": cell["chain_key"],
        "handshake_bytes_up": up,
        "handshake_bytes_down": down,
        **dict.fromkeys(["client_cpu_ms", "client_handshake_cpu_ms"], round(draw.uniform(1, 2), 3)),
        **dict.fromkeys(
            [] if cell["server"] else ["server_cpu_ms", "server_handshake_cpu_ms"], 0.9
        ),
        "host": "simulated",
    }


def simulate(path, scenario, *, seed=0, slower=1, change=None, **record):
    """`change(cell, sample)` gives columns to put in place of the model's."""
    draw = random.Random(seed)
    record = record_of(scenario) | record
    columns = [cell["columns"] for cell in record["scenario"]["cells"]]
    with RunWriter.create(path, record) as writer:
        for sample in range(scenario.samples):
            for planned in scenario.cells:
                if sample >= record.get("settled", {}).get(str(planned.number), scenario.samples):
                    continue
                cell = columns[planned.number]
                cell = scenario.visit(planned, sample).columns() if planned.drawn else cell
                measured = connection(cell, draw, scenario.timeout_ms, slower)
                measured |= {"sample": sample} | (change(cell, sample) if change else {})
                if measured.get("ttlb_ms") is None and measured["status"] == "ok":
                    measured["status"] = "timeout"
                writer.append(cell["cell"], measured)
    return path


def run_of(folder, text, **options):
    return simulate(folder / "run", load(folder, text), **options)


def row_of(summary, **columns):
    query = " and ".join(f"{name} == {value!r}" for name, value in columns.items())
    (row,) = summary.query(query).itertuples()
    return row
