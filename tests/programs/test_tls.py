"""Both implementations of tls/tls.h, over memory."""

import stat
import subprocess
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lastbyte import programs
from lastbyte.errors import LastbyteError
from lastbyte.scenario import Chain
from lastbyte.testbed.certificates import HOST_NAME, Issuer
from lastbyte.testbed.speed import capacity

# Key shares up and down, in bytes.
GROUPS = {
    "x25519": (32, 32),
    "secp256r1": (65, 65),
    "secp384r1": (97, 97),
    "X25519MLKEM768": (1216, 1120),
    "SecP256r1MLKEM768": (1249, 1153),
    "SecP384r1MLKEM1024": (1665, 1665),
    "MLKEM1024": (1568, 1568),
}
HYBRID = "X25519MLKEM768"
P256 = Chain("p256")
FEATURES = ("retried", "resumed", "early_data_accepted", "client_authenticated", "ocsp_stapled")


@pytest.fixture(scope="module")
def issuer(tmp_path_factory):
    return Issuer(tmp_path_factory.mktemp("keys"))


def need(stack):
    try:
        programs.find(capacity.PROGRAMS[stack])
    except LastbyteError as error:
        if stack == "openssl":
            pytest.skip(str(error))
    return stack


@pytest.fixture(scope="module", params=capacity.PROGRAMS)
def stack(request):
    return need(request.param)


@pytest.fixture(scope="module")
def connect_on(issuer):
    def connect(stack, chain=P256, *, both=None, client=None, server=None, **options):
        """The last of several connections, which shows that a config and its ticket last."""
        own = issuer.issue(chain)
        shared = {"group": HYBRID, "ocsp": own.ocsp, **(both or {})}
        client = {**shared, "root": own.root, "host": HOST_NAME, **(client or {})}
        server = {**shared, "chain": own.chain, "key": own.key, **(server or {})}
        return capacity.connect(stack, client, server, **{"connections": 2, **options})[-1]

    return connect


@pytest.fixture(scope="module")
def connect(connect_on, stack):
    return lambda *arguments, **options: connect_on(stack, *arguments, **options)


def features(row):
    return {feature for feature in FEATURES if row[feature]}


def round_trips(row):
    return row["handshake_round_trips"], row["first_byte_round_trips"]


def mutual(credentials):
    return {
        "client": {"chain": credentials.chain, "key": credentials.key},
        "server": {"root": credentials.root},
    }


@pytest.mark.parametrize("key", ["rsa2048", "p256", "p384", "mldsa44", "mldsa65", "mldsa87"])
def test_every_group_works_with_every_key(connect, issuer, key):
    for group in GROUPS:
        row = connect(Chain(key), both={"group": group.upper()}, size=1, connections=1)
        assert (row["group"], row["signature"]) == (group, issuer.issue(Chain(key)).signature)
        assert row["cipher"] == "TLS_AES_128_GCM_SHA256"
        assert (features(row), round_trips(row)) == (set(), (1, 2))


def test_groups_differ_by_exactly_one_key_share_each_way(connect):
    rows = {group: connect(Chain("mldsa44"), both={"group": group}) for group in GROUPS}
    assert len({rows[group]["bytes_down"] - down for group, (_, down) in GROUPS.items()}) == 1
    # OpenSSL lists point formats beside some curves. A second share would be 36 bytes or more.
    rest = [rows[group]["bytes_up"] - up for group, (up, _) in GROUPS.items()]
    assert max(rest) - min(rest) <= 8
    assert max(rest) < 300


def test_the_stacks_send_nearly_the_same_flights(connect_on):
    s2n, openssl = (connect_on(need(stack), Chain("mldsa44")) for stack in capacity.PROGRAMS)
    assert openssl["bytes_up"] == pytest.approx(s2n["bytes_up"], abs=32)
    assert openssl["bytes_down"] == pytest.approx(s2n["bytes_down"], abs=32)


@pytest.mark.parametrize(
    ("guess", "group"),
    [("x25519", HYBRID), (HYBRID, "x25519"), ("x25519", "secp384r1"), (HYBRID, "MLKEM1024")],
)
def test_a_wrong_guess_costs_a_round_trip_and_its_one_share(connect, guess, group):
    row = connect(both={"group": group}, client={"first-share": guess}, size=1)
    assert (row["group"], features(row), round_trips(row)) == (group, {"retried"}, (2, 3))
    hello = row["bytes_up"] - connect(both={"group": group})["bytes_up"] - GROUPS[guess][0]
    assert 130 < hello < 230


@pytest.mark.parametrize(
    ("guess", "group", "retries"),
    [
        (HYBRID, HYBRID, 0),
        (HYBRID, "x25519", 0),
        (HYBRID, "secp384r1", 1),
        (HYBRID, "MLKEM1024", 1),
    ],
)
def test_a_second_share_serves_its_own_group_without_a_retry(connect, guess, group, retries):
    row = connect(both={"group": group}, client={"first-share": guess, "second-share": "x25519"})
    assert (row["group"], row["retried"]) == (group, retries)
    if not retries:
        # OpenSSL also lists point formats.
        assert row["bytes_up"] - connect()["bytes_up"] - GROUPS["x25519"][0] in (6, 12)


def test_a_ticket_saves_the_chain_but_no_round_trip(connect):
    row = connect(Chain("mldsa44"), both={"resumption": "ticket"}, size=1, connections=5)
    assert (features(row), round_trips(row), row["signature"]) == ({"resumed"}, (1, 2), "none")
    assert GROUPS[HYBRID][1] < row["bytes_down"] < GROUPS[HYBRID][1] + 300


def test_a_ticket_survives_a_retry(connect):
    row = connect(both={"resumption": "ticket"}, client={"first-share": "x25519"})
    assert features(row) == {"resumed", "retried"}


def test_no_ticket_is_issued_unless_asked(connect):
    assert features(connect(client={"resumption": "ticket"})) == set()


@pytest.mark.parametrize(("stack", "to_first_byte"), [("s2n", 2), ("openssl", 1)])
def test_only_openssl_answers_early_data_before_the_clients_finished(
    connect_on, stack, to_first_byte
):
    row = connect_on(need(stack), both={"resumption": "0rtt"}, size=100_000, connections=5)
    assert features(row) == {"resumed", "early_data_accepted"}
    assert round_trips(row) == (1, to_first_byte)


def test_a_server_for_early_data_also_serves_other_clients(connect):
    for kind, expected in (("none", set()), ("ticket", {"resumed"})):
        row = connect(server={"resumption": "0rtt"}, client={"resumption": kind}, size=1)
        assert (features(row), round_trips(row)) == (expected, (1, 2))


@settings(max_examples=40)
@given(
    resumption=st.sampled_from(["none", "ticket", "0rtt", "0rtt"]),
    buffer=st.integers(2000, 20_000),  # in less, both ends can be stuck writing
    size=st.integers(1, 60_000),
    record=st.none() | st.integers(512, 16384),
)
def test_every_byte_arrives_through_any_buffer(connect, resumption, buffer, size, record):
    row = connect(both={"resumption": resumption, "record-size": record}, buffer=buffer, size=size)
    assert row["first_byte_round_trips"] >= 1
    assert row["early_data_accepted"] == (resumption == "0rtt")


def test_a_client_chain_is_sent_and_verified(connect, issuer):
    own = issuer.issue(Chain("mldsa65"), role="client")
    assert connect(**mutual(own), size=1, buffer=100)["client_authenticated"]
    row = connect(**mutual(own), size=1)
    assert (features(row), round_trips(row)) == ({"client_authenticated"}, (1, 2))
    assert row["bytes_up"] > connect()["bytes_up"] + own.der_bytes + 3309
    stranger = issuer.issue(Chain("p384"), role="client")
    with pytest.raises(LastbyteError, match=r"server failed.*untrusted"):
        connect(client=mutual(stranger)["client"], server=mutual(own)["server"])
    with pytest.raises(LastbyteError, match="failed"):
        connect(server=mutual(own)["server"])


@pytest.mark.parametrize("key", ["rsa2048", "p256", "mldsa44"])
def test_a_staple_is_sent_when_asked_for(connect, issuer, key):
    chain = Chain(key, ocsp=True)
    row, unasked = connect(chain), connect(chain, client={"ocsp": None})
    assert (features(row), features(unasked)) == ({"ocsp_stapled"}, set())
    staple_bytes = issuer.issue(chain).ocsp.stat().st_size
    assert row["bytes_down"] - unasked["bytes_down"] == pytest.approx(staple_bytes, abs=40)


def test_a_staple_with_a_bad_signature_fails(connect, issuer, tmp_path):
    chain = Chain("rsa2048", ocsp=True)
    *intact, last = issuer.issue(chain).ocsp.read_bytes()
    (tmp_path / "bad.der").write_bytes(bytes([*intact, last ^ 1]))
    with pytest.raises(LastbyteError, match="client failed"):
        connect(chain, server={"ocsp": tmp_path / "bad.der"})


@settings(max_examples=25)
@given(padding=st.integers(17, 600) | st.integers(17, 60_000))
def test_padding_is_exact_but_for_record_headers(connect, padding):
    plain, padded = (
        connect(client={"hello-padding": size, "record-size": 16384}) for size in (None, padding)
    )
    added = padded["bytes_up"] - plain["bytes_up"]
    assert added - padding in (5 * (padding // 16384), 5 * (padding // 16384 + 1))
    assert padding > 14_000 or added == padding


def test_small_records_add_their_headers(connect):
    chain = Chain("mldsa44", size_bytes=10_000)
    large, small = (connect(chain, both={"record-size": size}) for size in (16384, 1000))
    more_certificate, more_signature, more_hello = 10, 2, 1
    expected = 22 * (more_certificate + more_signature) + 5 * more_hello
    assert small["bytes_down"] - large["bytes_down"] == expected


@pytest.mark.parametrize("cipher", ["TLS_AES_256_GCM_SHA384", "TLS_CHACHA20_POLY1305_SHA256"])
def test_the_other_suites(connect, cipher):
    row = connect(both={"cipher": cipher, "resumption": "0rtt"}, size=1)
    assert (row["cipher"], row["early_data_accepted"]) == (cipher, True)


@pytest.mark.parametrize(
    "chain",
    [
        Chain("p256", intermediates=0),
        Chain("p256", intermediates=32),
        Chain("p256", size_bytes=65522),
    ],
)
def test_the_shortest_deepest_and_largest_chains(connect, issuer, chain):
    assert 1400 < connect(chain)["bytes_down"] - issuer.issue(chain).der_bytes < 1900


def test_both_ends_log_the_same_secrets_privately(connect, tmp_path):
    ends = {end: {"key-log": tmp_path / end} for end in ("client", "server")}
    connect(**ends)
    client, server = (set((tmp_path / end).read_text().splitlines()) for end in ends)
    assert client == server
    assert sum(line.startswith("SERVER_TRAFFIC_SECRET_0 ") for line in client) == 3
    assert stat.S_IMODE((tmp_path / "client").stat().st_mode) == 0o600


def test_a_wrong_root_or_host_name_fails(connect, issuer):
    for wrong in ({"root": issuer.issue(Chain("p384")).root}, {"host": "other.test"}):
        with pytest.raises(LastbyteError, match=r"client failed.*(untrusted|hostname)"):
            connect(client=wrong)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"server": {"group": "x25519"}}, "server failed.*(share no group|no suitable key share)"),
        ({"server": {"cipher": "TLS_AES_256_GCM_SHA384"}}, "server failed"),
        ({"both": {"group": "x25519:secp256r1"}}, "has no group x25519:secp256r1"),
        ({"both": {"cipher": "AES128-SHA"}}, "has no TLS 1.3 suite AES128-SHA"),
        ({"both": {"resumption": "often"}}, "not often"),
        ({"both": {"record-size": 100}}, "512 to 16384"),
        ({"both": {"providers": "absent"}}, "provider"),
        ({"client": {"hello-padding": 16}}, "17 to 61000"),
        ({"client": {"resumption": "0rtt", "first-share": "x25519"}}, "discards 0-RTT"),
        ({"client": {"root": "/nowhere.pem"}}, "/nowhere.pem"),
        ({"server": {"key": "/nowhere.pem"}}, "No such file"),
    ],
)
def test_bad_settings_name_their_cause(connect, options, message):
    with pytest.raises(LastbyteError, match=message):
        connect(**options)


def test_a_key_of_another_chain_is_refused(connect, issuer):
    with pytest.raises(LastbyteError, match="cannot load the chain and its key"):
        connect(server={"key": issuer.issue(Chain("p384")).key})


@pytest.mark.parametrize("group", ["MLKEM512", "MLKEM768"])
def test_what_only_openssl_has(connect_on, group):
    options = {"group": group, "providers": "base"}
    row = connect_on(need("openssl"), Chain("ed25519"), both=options)
    assert (row["group"], row["signature"]) == (group, "ed25519")


def test_a_provider_brings_its_group(connect_on, openssl, tmp_path):
    stack = need("openssl")
    provider, source = tmp_path / "toy.so", Path(__file__).parents[1] / "toy_provider.c"
    headers = f"-I{openssl.parent.parent}/include"
    subprocess.check_call(["cc", "-shared", "-fPIC", headers, source, "-o", provider])
    row = connect_on(stack, both={"group": "TOY512", "providers": f"base:{provider}"})
    assert row["group"] == "toy512"
    assert "toy512" in programs.groups("openssl", [str(provider)])
    assert "toy512" not in programs.groups("openssl")


def test_the_programs_are_clean_under_the_sanitizers(connect, issuer, sanitized):
    own = issuer.issue(P256, role="client")
    row = connect(Chain("mldsa44", ocsp=True), both={"first-share": "x25519"}, **mutual(own))
    assert features(row) == {"retried", "client_authenticated", "ocsp_stapled"}
    assert connect(both={"resumption": "0rtt"}, size=50_000, buffer=999)["early_data_accepted"]
