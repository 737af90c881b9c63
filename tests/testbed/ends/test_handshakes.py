"""The round trips and bytes of each kind of handshake, measured over a link on both stacks."""

import pytest
from scenario_text import need_stack
from sweeps import ANY_LAG, sweep

from lastbyte.scenario import Chain
from lastbyte.scenario.keys import STACK
from lastbyte.testbed.certificates.sizes import largest_bytes

RTT_MS = 200
KINDS = """
samples: 3
x-hybrid: &hybrid {group: X25519MLKEM768, chain: mldsa44}
configs:
  full: *hybrid
  retry: {<<: *hybrid, first_share: x25519}
  ticket: {<<: *hybrid, resumption: ticket}
  early: {<<: *hybrid, resumption: 0rtt}
  mutual: {<<: *hybrid, client_chain: mldsa44}
  mutual-large: {<<: *hybrid, client_chain: mldsa87}
  mutual-wide: {<<: *hybrid, client_chain: mldsa87, client_initcwnd: 20}
  small-records: {<<: *hybrid, record_size: 1000, cipher: TLS_CHACHA20_POLY1305_SHA256}
  stand-in:
    chain: mldsa44
    group: {base: X25519MLKEM768, client_bytes: 2241, server_bytes: 4433}
  stapled: {<<: *hybrid, chain.ocsp: true}
  stapled-by-root: {<<: *hybrid, chain.ocsp: true, chain.intermediates: 0}
  with-scts: {<<: *hybrid, chain.scts: 2}
  padded: {<<: *hybrid, chain.size: 12048}
"""


@pytest.fixture(scope="module", params=STACK.choices)
def kinds(request, tmp_path_factory):
    """The fastest sample of each config, with its times in round trips."""
    grid = f"grid: {{rtt: {RTT_MS}ms, size: 1, initcwnd: 20, stack: {need_stack(request.param)}}}"
    samples = sweep(tmp_path_factory.mktemp("kinds"), ANY_LAG + KINDS + grid)
    assert set(samples.status) == {"ok"}
    fastest = samples.sort_values("ttfb_ms").drop_duplicates("config").set_index("config")
    return fastest.assign(
        handshake=(fastest.handshake_ms / RTT_MS).round(), ttfb=(fastest.ttfb_ms / RTT_MS).round()
    )


def added(kinds, config, direction):
    sent = kinds[f"handshake_bytes_{direction}"]
    return sent[config] - sent["full"]


@pytest.mark.parametrize(
    ("config", "handshake", "ttfb"),
    [
        ("full", 2, 3),
        ("retry", 3, 4),
        ("ticket", 2, 3),
        ("mutual", 2, 3),
        ("mutual-large", 2, 4),
        ("mutual-wide", 2, 3),
        ("stand-in", 2, 3),
    ],
)
def test_round_trips(kinds, config, handshake, ttfb):
    assert (kinds.handshake[config], kinds.ttfb[config]) == (handshake, ttfb)


def test_early_data_saves_a_round_trip_only_where_the_library_answers_it_at_once(kinds):
    assert kinds.ttfb["early"] == {"s2n": 3, "openssl": 2}[kinds["stack"]["early"]]


@pytest.mark.parametrize("config", ["ticket", "early"])
def test_resumption_sends_a_key_share_and_no_chain(kinds, config):
    assert 1120 < kinds.handshake_bytes_down[config] < 1120 + 400
    assert kinds.negotiated_signature[config] == "none"


@pytest.mark.parametrize(
    ("config", "direction", "expected"),
    [
        ("stand-in", "up", 2241),
        ("stand-in", "down", 4433),
        ("padded", "down", 4000),
        ("with-scts", "down", 2 * (2420 + 49) + 28),
        ("stapled", "down", 2420 + 213 + 8),
        ("stapled-by-root", "down", 2420 + 213 + 8 - 4006),
        ("mutual", "up", 8048 + 2420 + 70),
    ],
)
def test_added_bytes(kinds, config, direction, expected):
    assert added(kinds, config, direction) == pytest.approx(expected, rel=0.01, abs=22)


def test_small_records_add_their_headers(kinds):
    assert 9 * 22 <= added(kinds, "small-records", "down") <= 12 * 22


def test_the_stacks_agree_on_a_slow_link(tmp_path):
    need_stack("openssl")
    text = """
samples: 5
configs:
  classical: {group: x25519, chain: rsa2048}
  pq: {group: X25519MLKEM768, chain: mldsa44}
grid: {rtt: 200ms, bandwidth: 1Mbit, stack: [s2n, openssl]}
"""
    times = sweep(tmp_path, ANY_LAG + text).groupby(["stack", "config"]).handshake_ms.min()
    assert times["openssl"].to_dict() == pytest.approx(times["s2n"].to_dict(), rel=0.02)


@pytest.mark.parametrize("stack", STACK.choices)
def test_the_largest_that_is_accepted_also_works(tmp_path, stack):
    stapled = Chain("p256", "mldsa87", ocsp=True)
    text = f"""
samples: 1
configs:
  chain: {{group: x25519, chain: {{key: p256, size: {largest_bytes(Chain("p256"))}}}}}
  stapled:
    group: x25519
    chain: {{key: p256, issuer_key: mldsa87, ocsp: true, size: {largest_bytes(stapled)}}}
  client: {{group: x25519, chain: p256, client_chain: {{key: p256, size: 65522}}}}
  stand-in:
    group: {{base: SecP384r1MLKEM1024, client_bytes: 60KB, server_bytes: 60KB}}
    chain: p256
  deep: {{group: x25519, chain: {{key: p256, intermediates: 32, scts: 16}}}}
grid: {{rtt: 10ms, size: 1, stack: {need_stack(stack)}}}
"""
    assert list(sweep(tmp_path, ANY_LAG + text).status) == ["ok"] * 5
