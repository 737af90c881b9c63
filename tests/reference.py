"""Times of plain TCP on real netem, in virtual time, with TLS-sized flights and no computation.

To measure TTLB_MS again, after `make guest`: .venv/bin/python -m tests.reference
"""

from pprint import pprint

import pytest

from bench import in_guest, plain_tcp

TTLB_MS = {
    ("classical", 35): (100.4, 566.4, 1851.4),
    ("pq", 35): (235.8, 701.8, 1986.8),
    ("classical", 200): (430.4, 1061.4, 2346.3),
    ("pq", 200): (565.8, 1196.8, 2481.7),
}
SCENARIO = """
samples: 3
configs:
  classical: {group: x25519, chain: {key: rsa2048, size: 2451}}
  pq: {group: X25519MLKEM768, chain: {key: rsa2048, size: 16319}}
grid: {bandwidth: 1Mbit, rtt: [35ms, 200ms], initcwnd: 20, size: [0, 50KiB, 200KiB]}
"""


def assert_met(samples):
    flights = {name: down for name, (_, down) in plain_tcp.FLIGHTS.items()}
    assert samples.groupby("config").handshake_bytes_down.median().to_dict() == flights
    medians = samples.groupby(["config", "rtt_ms", "size_bytes"]).ttlb_ms.median()
    for (config, rtt), times in TTLB_MS.items():
        for size, expected in zip(plain_tcp.SIZES, times, strict=True):
            assert medians[config, rtt, size] == pytest.approx(expected, abs=expected / 100 + 2)


if __name__ == "__main__":
    pprint(*in_guest.call([plain_tcp.measure], timeout_s=600))
