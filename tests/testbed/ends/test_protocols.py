"""HTTP/2, several requests and a browser's hello, over real links."""

from pathlib import Path

import pytest
from scenario_text import need_stack
from sweeps import ANY_LAG, sweep, write_scenario

from lastbyte.scenario import ScenarioError, load

RTT_MS = 100
NGINX = Path(__file__).parents[3] / "scenarios/nginx.conf"
HEAD = f"""{ANY_LAG}
samples: 3
grid: {{rtt: {RTT_MS}ms, chain: {{key: p256}}, protocol: [h1, h2]}}
"""


@pytest.fixture(scope="module")
def cells(tmp_path_factory):
    need_stack("openssl")
    configs = """
configs:
  plain: {group: x25519, size: 1KB}
  five: {group: x25519, size: 1KB, requests: 5}
  early: {group: x25519, size: 1KB, resumption: 0rtt, stack: openssl, hello: browser}
  large: {group: x25519, size: 3MB, initcwnd: 100}
  browser: {hello: browser, group: X25519MLKEM768}
  classical: {hello: browser, group: x25519}
  fallback: {hello: browser, group: x25519, first_share: X25519MLKEM768}
"""
    rows = sweep(tmp_path_factory.mktemp("protocols"), HEAD + configs)
    assert (rows["negotiated_protocol"] == rows["protocol"]).all()
    assert (rows["connections"] == 1).all()
    return rows.groupby(["config", "protocol"]).median(numeric_only=True)


def round_trips(times):
    return list((times / RTT_MS).round())


def test_each_further_request_costs_one_round_trip(cells):
    assert round_trips(cells.loc["plain", "ttlb_ms"]) == [3, 3]
    assert round_trips(cells.loc["five", "ttlb_ms"]) == [7, 7]
    assert round_trips(cells.loc["five", "ttfb_ms"]) == [3, 3]


def test_a_request_goes_as_early_data_in_both_protocols(cells):
    assert round_trips(cells.loc["early", "ttlb_ms"]) == [2, 2]


def test_flow_control_costs_a_large_response_no_round_trip(cells):
    h1, h2 = cells.loc["large", "ttlb_ms"]
    assert h2 < h1 + RTT_MS / 2


def test_a_browsers_hello_is_as_large_as_chromiums(cells):
    finished = 64
    assert (cells.loc["browser", "handshake_bytes_up"] - finished).between(1921, 2017).all()
    assert (cells.loc["classical", "handshake_bytes_up"] - finished).between(699, 795).all()


def test_a_classical_server_takes_a_browsers_second_share(cells):
    assert round_trips(cells.loc["fallback", "handshake_ms"]) == [2, 2]
    assert (cells.loc["fallback", "handshake_bytes_up"] > 1900).all()


def test_our_client_fetches_from_nginx_over_http2(tmp_path, nginx_on_path):
    shared = f"server: 'nginx -e stderr -c {{template:{NGINX}}}', group: x25519"
    configs = f"three: {{{shared}, size: 1, requests: 3}}, page: {{{shared}, page: three-origins}}"
    rows = sweep(tmp_path, f"{HEAD}configs: {{{configs}}}", link="tun")
    assert (rows["negotiated_protocol"] == rows["protocol"]).all()
    assert round_trips(rows.groupby(["config", "protocol"])["ttlb_ms"].median()) == [9, 9, 5, 5]


@pytest.mark.parametrize(
    ("keys", "cause"), [("requests: 2, size: 0", "no request is sent"), ("requests: 1001", "1000")]
)
def test_a_count_that_cannot_be_made_is_refused(tmp_path, keys, cause):
    text = f"{HEAD}configs: {{a: {{group: x25519, {keys}}}}}"
    with pytest.raises(ScenarioError, match=cause):
        load(str(write_scenario(tmp_path, text)))
