"""A cell with `compression` sends as many bytes as a server that really compresses."""

import zlib

import brotli
import pytest
import zstandard
from cryptography import x509
from cryptography.hazmat.primitives.serialization import Encoding
from hypothesis import given, settings
from hypothesis import strategies as st
from scenario_text import load_grid, need_stack, refusal
from site_chains import INTERMEDIATE, LEAF, pem
from sweeps import ANY_LAG, sweep

from lastbyte.scenario import Chain
from lastbyte.testbed.certificates import Issuer, layout
from lastbyte.testbed.ends import support

COMPRESS = {"zlib": zlib.compress, "brotli": brotli.compress, "zstd": zstandard.compress}


@pytest.fixture(scope="module")
def issuer(tmp_path_factory):
    return Issuer(tmp_path_factory.mktemp("certificates"))


def message(certificates, staple=b""):
    """RFC 8446's Certificate, written apart from the code that is tested."""
    status = b"\0\5" + (len(staple) + 4).to_bytes(2) + b"\1" + len(staple).to_bytes(3) + staple
    entries = b""
    for number, each in enumerate(certificates):
        extensions = status if staple and number == 0 else b""
        entries += len(each).to_bytes(3) + each + len(extensions).to_bytes(2) + extensions
    return b"\0" + len(entries).to_bytes(3) + entries


def issued_message(credentials):
    sent = x509.load_pem_x509_certificates(credentials.chain.read_bytes())
    staple = credentials.ocsp.read_bytes() if credentials.ocsp else b""
    return message([each.public_bytes(Encoding.DER) for each in sent], staple)


def chain_of(folder, text):
    return load_grid(folder, {"chain": text}).cells[0].chain


@settings(max_examples=40)
@given(
    st.sampled_from(["rsa2048", "p256", "ed25519", "mldsa44", "mldsa87"]),
    st.sampled_from([None, "p384", "mldsa44"]),
    st.integers(0, 3),
    st.integers(0, 2),
    st.booleans(),
    st.sampled_from(list(COMPRESS)),
)
def test_the_stand_in_is_as_long_as_the_real_chain_compressed(
    issuer, key, issuer_key, intermediates, scts, ocsp, algorithm
):
    chain = Chain(key, issuer_key, intermediates, scts=scts, ocsp=ocsp)
    real, stand_in = issuer.issue(chain), issuer.issue(chain, compression=algorithm)
    expected = 8 + len(COMPRESS[algorithm](issued_message(real)))
    assert len(issued_message(stand_in)) == pytest.approx(expected, rel=0.01, abs=45)
    assert stand_in.signature == real.signature


@pytest.mark.parametrize("algorithm", COMPRESS)
@pytest.mark.parametrize(
    "certificates", [[LEAF, INTERMEDIATE], [LEAF, LEAF, INTERMEDIATE]], ids="ab"
)
def test_like_compresses_the_users_own_bytes(issuer, tmp_path, algorithm, certificates):
    (tmp_path / "site.pem").write_text(pem(*certificates))
    stand_in = issuer.issue(chain_of(tmp_path, "{like: site.pem}"), compression=algorithm)
    expected = 8 + len(COMPRESS[algorithm](message(certificates)))
    assert len(issued_message(stand_in)) == pytest.approx(expected, rel=0.01)


def test_like_on_another_key_saves_as_much_as_the_original(issuer, tmp_path):
    (tmp_path / "site.pem").write_text(pem(LEAF, INTERMEDIATE))

    def saved(more):
        chain = chain_of(tmp_path, f"{{like: site.pem, {more}}}")
        return layout(chain).flight_bytes - layout(chain, compression="zstd").flight_bytes

    assert saved("key: mldsa44") == pytest.approx(saved(""), abs=120)
    assert saved("") > 500


@pytest.mark.parametrize("algorithm", COMPRESS)
def test_web_today_compresses_as_the_webs_median_chain(issuer, tmp_path, algorithm):
    stand_in = issuer.issue(chain_of(tmp_path, "web-today"), compression=algorithm)
    assert len(issued_message(stand_in)) == pytest.approx(3243, rel=0.02)
    assert stand_in.signature == "rsa_pss_rsae_sha256"


def test_padding_for_keys_and_signatures_does_not_compress(tmp_path):
    chain = chain_of(tmp_path, "slhdsa128s")
    assert abs(layout(chain).flight_bytes - layout(chain, compression="zstd").flight_bytes) < 300


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        ({"chain": "{key: p256, size: 8KB}"}, "add `padding: keys`"),
        ({"chain": "web-today", "chain.size": "9KB"}, "known only from 2308 to 5609"),
        ({"chain": "{key: mldsa44, intermediates: 0, size: 4100, padding: web}"}, "small keys"),
        ({"chain": "{key: p256, padding: keys}"}, "give a `size` too"),
        ({"client_chain": "{key: p256, size: 8KB}", "size": "1"}, "add `padding: keys`"),
        ({"resumption": "ticket"}, "a resumed handshake sends no certificates"),
    ],
)
def test_what_cannot_be_right_is_refused(tmp_path, keys, expected):
    keys = keys | {"compression": "zstd"}
    assert expected in refusal(lambda: support.check(load_grid(tmp_path, keys)))


@pytest.mark.parametrize("stack", ["s2n", "openssl"])
def test_both_ends_send_less_in_a_real_sweep(tmp_path, stack):
    rows = sweep(
        tmp_path,
        f"""{ANY_LAG}
samples: 1
configs:
  server: {{group: x25519, chain: web-today}}
  kem: {{group: hqc-1, chain: web-today}}
  stapled: {{group: x25519, chain: {{key: mldsa44, scts: 2, ocsp: true}}}}
  client: {{group: x25519, chain: p256, client_chain: web-today}}
grid: {{rtt: 1ms, size: 1, stack: {need_stack(stack)}, compression: [none, zstd]}}
""",
    ).set_index(["compression", "config"])
    assert set(rows.status) == {"ok"} and rows.stand_in["zstd"].all()
    down, up = rows.handshake_bytes_down, rows.handshake_bytes_up
    saved = down["none"] - down["zstd"]
    assert list(saved[["server", "kem"]]) == pytest.approx([4032 - 3243] * 2, abs=40)
    assert up["none", "client"] - up["zstd", "client"] == pytest.approx(4032 - 3243, abs=20)
    assert 0 < saved["stapled"] < 400
    assert rows.negotiated_signature["zstd", "stapled"] == "mldsa44"
