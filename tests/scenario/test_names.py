"""The field's own names are accepted, and older ones point to ours."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from scenario_text import column, load_grid, load_text, refusal

from lastbyte.scenario.names import suggest
from lastbyte.testbed.ends import support


@pytest.mark.parametrize(
    ("key", "theirs", "ours"),
    [
        ("group", "prime256v1", "secp256r1"),
        ("group", "0x11EC", "X25519MLKEM768"),
        ("group", "4588", "X25519MLKEM768"),
        ("group", "0x1d", "x25519"),
        ("group", "mlkem768x25519", "X25519MLKEM768"),
        ("group", "P-521", "secp521r1"),
        ("first_share", "prime256v1", "secp256r1"),
        ("chain", "prime256v1", "p256"),
        ("chain", "SLH-DSA-SHA2-128s", "slhdsa128s (stand-in)"),
        ("chain.key", "secp384r1", "p384"),
        ("cipher", "0x1302", "TLS_AES_256_GCM_SHA384"),
        ("stack", "s2n-tls", "s2n"),
    ],
)
def test_another_name_for_the_same_thing_is_accepted(tmp_path, key, theirs, ours):
    scenario = load_grid(tmp_path, {key: theirs})
    support.check(scenario)
    assert column(scenario, key.replace(".", "_")) == [ours]


def test_a_selector_takes_the_same_names(tmp_path):
    grid = "grid: {rtt: 1ms, chain: p256, group: [0x11ec, prime256v1]}"
    scenario = load_text(tmp_path, f"baseline: {{group: prime256v1}}\n{grid}")
    assert scenario.view["baseline"] == {"group": "secp256r1"}


def test_a_scenario_may_still_define_such_a_name(tmp_path):
    catalog = "catalog: {chains: {ec256: {key: p256, scts: 3}}}"
    scenario = load_text(tmp_path, f"{catalog}\ngrid: {{rtt: 1ms, group: x25519, chain: ec256}}")
    assert column(scenario, "chain_scts") == [3]


@pytest.mark.parametrize(
    ("keys", "ours"),
    [
        ({"chain": "dilithium2"}, "mldsa44"),
        ({"chain.key": "Dilithium3"}, "mldsa65"),
        ({"chain": "falcon512"}, "fndsa512"),
        ({"chain.key": "falcon512"}, "fndsa512"),
        ({"chain": "sphincssha2128ssimple"}, "slhdsa128s"),
        ({"group": "kyber768"}, "MLKEM768"),
        ({"group": "X25519Kyber768Draft00"}, "X25519MLKEM768"),
        ({"group": "p256_kyber768"}, "SecP256r1MLKEM768"),
        ({"group": "hqc128"}, "hqc-1"),
        ({"delay": "5ms"}, "rtt"),
        ({"rate": "1Mbit"}, "bandwidth"),
        ({"limit": "10"}, "queue"),
    ],
)
def test_an_older_name_points_to_ours(tmp_path, keys, ours):
    assert f"did you mean {ours}?" in refusal(lambda: support.check(load_grid(tmp_path, keys)))


@given(
    st.sampled_from(["x25519", "p256", "secp384r1"]),
    st.sampled_from(["mlkem", "mlkem512", "kyber", "kem", "mlkm768", "sntrup761", "bikel1"]),
    st.booleans(),
)
def test_a_hybrid_is_never_pointed_to_half_of_one(curve, kem, curve_first):
    halves = ["x25519", "secp256r1", "secp384r1", "MLKEM512", "MLKEM1024"]
    hint = suggest(curve + kem if curve_first else kem + curve, [*halves, "X25519MLKEM768"])
    assert not any(f"did you mean {half}?" in hint for half in halves)
