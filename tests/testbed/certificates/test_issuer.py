"""Chains have the keys and the sizes that were asked for, and OpenSSL verifies them."""

import subprocess
from dataclasses import replace

import pytest
from cryptography import x509
from cryptography.hazmat.primitives.serialization import Encoding
from hypothesis import given, settings
from hypothesis import strategies as st
from scenario_text import load_grid, refusal

from lastbyte.scenario import Chain
from lastbyte.scenario.keys import KEY_TYPE
from lastbyte.testbed.certificates import HOST_NAME, Issuer, approximate_bytes, layout, sizes


@pytest.fixture(scope="module")
def issuer(tmp_path_factory):
    return Issuer(tmp_path_factory.mktemp("certificates"))


def sent(credentials):
    return x509.load_pem_x509_certificates(credentials.chain.read_bytes())


def der_bytes(certificates):
    return sum(len(certificate.public_bytes(Encoding.DER)) for certificate in certificates)


def extension(certificate, kind):
    return certificate.extensions.get_extension_for_class(kind).value


def run(*command):
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout + result.stderr


def verify(openssl, credentials, purpose="sslserver"):
    trust = ["-CAfile", credentials.root, "-untrusted", credentials.chain]
    demands = ["-x509_strict", "-purpose", purpose, "-verify_hostname", HOST_NAME]
    assert ": OK" in run(openssl, "verify", *trust, *demands, credentials.chain)


@pytest.mark.parametrize("key", KEY_TYPE.choices)
def test_openssl_verifies_the_chain_and_its_staple(issuer, openssl, tmp_path, key):
    credentials = issuer.issue(Chain(key, scts=2, ocsp=True, size_bytes=30_000))
    verify(openssl, credentials)
    (tmp_path / "issuer.pem").write_bytes(sent(credentials)[1].public_bytes(Encoding.PEM))
    about = ["-issuer", tmp_path / "issuer.pem", "-cert", credentials.chain, "-no_nonce"]
    trust = ["-CAfile", credentials.root, "-verify_other", credentials.chain]
    output = run(openssl, "ocsp", "-respin", credentials.ocsp, *about, *trust)
    assert "Response verify OK" in output and ": good" in output


@pytest.mark.parametrize("intermediates", [0, 1, 5])
def test_depth_and_mixed_keys(issuer, openssl, intermediates):
    chain = Chain("p384", "mldsa44", intermediates=intermediates, scts=3)
    credentials = issuer.issue(chain, role="client")
    verify(openssl, credentials, "sslclient")
    leaf = sent(credentials)[0]
    assert [len(each.signature) for each in sent(credentials)] == [2420] * (intermediates + 1)
    assert (leaf.public_key().key_size, credentials.signature) == (384, "ecdsa_secp384r1_sha384")
    scts = extension(leaf, x509.PrecertificateSignedCertificateTimestamps)
    assert [len(sct.signature) for sct in scts] == [2420] * 3


@pytest.mark.parametrize("chain", [Chain("p256"), Chain("ed25519", intermediates=0)])
def test_every_size_across_the_der_length_boundaries(issuer, chain):
    smallest = issuer.issue(chain).der_bytes
    for size in range(smallest, smallest + 320):
        assert der_bytes(sent(issuer.issue(replace(chain, size_bytes=size)))) == size
    too_small = replace(chain, size_bytes=smallest - 1)
    assert f"takes {smallest} bytes at least" in refusal(layout, too_small)


KEYS = st.sampled_from(["rsa2048", "p256", "p384", "ed25519", "mldsa44", "mldsa65"])


@settings(max_examples=60)
@given(KEYS, KEYS, st.integers(0, 3), st.integers(0, 3), st.integers(0, 20_000), st.integers(0, 9))
def test_any_chain_is_padded_exactly(issuer, key, issuer_key, intermediates, scts, more, extra):
    chain = Chain(key, issuer_key, intermediates, scts=scts)
    size = sizes.unpadded_bytes(chain) + more
    credentials = issuer.issue(replace(chain, size_bytes=size), extra_bytes=extra)
    assert der_bytes(sent(credentials)) == credentials.der_bytes == size + extra


@pytest.mark.parametrize(("intermediates", "largest"), [(0, 65_527), (1, 65_522)])
def test_the_largest_chain(issuer, intermediates, largest):
    chain = Chain("p256", intermediates=intermediates, size_bytes=largest)
    assert der_bytes(sent(issuer.issue(chain))) == largest
    assert f"only {largest} fit" in refusal(layout, chain, "server", 1)


def test_too_many_scts_are_refused():
    assert "use fewer" in refusal(layout, Chain("mldsa87", scts=16))


def test_the_estimate_is_close(issuer):
    chain = Chain("mldsa44", scts=2, ocsp=True)
    credentials = issuer.issue(chain)
    real = credentials.der_bytes + credentials.ocsp.stat().st_size + 2420
    assert 0 <= approximate_bytes(chain) - real < 50


def test_files_are_private_and_made_once(issuer):
    credentials = issuer.issue(Chain("p256", ocsp=True))
    assert issuer.issue(Chain("p256", ocsp=True, name="other")) is credentials
    assert {path.stat().st_mode & 0o777 for path in credentials.key.parent.iterdir()} == {0o600}


@pytest.mark.parametrize(
    ("name", "shape", "parts"),
    [
        ("fndsa512", Chain("mldsa44"), 2 * 897 + 3 * 666),
        ("fndsa512-web", Chain("mldsa44", scts=2), 2 * 897 + 5 * 666),
        ("slhdsa128s", Chain("mldsa44"), 2 * 32 + 3 * 7856),
        ("mtc-landmark", Chain("mldsa44", intermediates=0), 1312 + 736 + 2420),
        ("mtc-standalone", Chain("mldsa44", intermediates=0), 1312 + 384 + 3 * 2420),
    ],
)
def test_a_catalog_stand_in_has_the_bytes_of_the_real_thing(tmp_path, name, shape, parts):
    certificates = shape.intermediates + 1
    overhead = (
        approximate_bytes(shape) - 1312 * certificates - 2420 * (certificates + shape.scts + 1)
    )
    (cell,) = load_grid(tmp_path, {"chain": name}).cells
    assert approximate_bytes(cell.chain) == parts + overhead
    assert cell.chain.name == f"{name} (stand-in)"
