"""Chains have the keys and the sizes that were asked for, and OpenSSL verifies them."""

import json
import ssl
import subprocess
from contextlib import suppress
from dataclasses import replace

import pytest
from cryptography import x509
from cryptography.hazmat.primitives.asymmetric import ec, rsa
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.serialization import Encoding
from hypothesis import given, settings
from hypothesis import strategies as st
from scenario_text import load_grid, refusal

from lastbyte.errors import UsageError
from lastbyte.scenario import Chain, Scenario
from lastbyte.scenario.keys import KEY_TYPE
from lastbyte.testbed.certificates import HOST_NAME, Issuer, approximate_bytes, check, sizes
from lastbyte.testbed.certificates.contents import _sct_list, validity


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
    assert f"takes {smallest} bytes at least" in refusal(check, too_small)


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
    assert f"only {largest} fit" in refusal(check, chain, 1)


def test_too_many_scts_are_refused():
    assert "use fewer" in refusal(check, Chain("mldsa87", scts=16))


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


@pytest.fixture(scope="module")
def site():
    """A chain as a public CA issues it, from leaf to root: P-256 under P-384 under RSA."""
    keys = [ec.generate_private_key(curve) for curve in (ec.SECP256R1(), ec.SECP384R1())]
    keys.append(rsa.generate_private_key(65537, 2048))
    names = [
        x509.Name.from_rfc4514_string(f"CN={name},O=Example") for name in ("www", "CA", "Root")
    ]
    hosts = [x509.DNSName(f"host{number}.example.com") for number in range(30)]
    extensions = [
        [x509.SubjectAlternativeName(hosts), _sct_list(2, 71)],
        [x509.NameConstraints([x509.DNSName("example.com")], None)],
        [],
    ]

    def certificate(depth, above):
        builder = x509.CertificateBuilder(
            names[above], names[depth], keys[depth].public_key(), 2**126, *validity()
        )
        for each in [x509.BasicConstraints(depth > 0, None), *extensions[depth]]:
            builder = builder.add_extension(each, critical=False)
        return builder.sign(keys[above], SHA256())

    return [certificate(0, 1), certificate(1, 2), certificate(2, 2)]


def like(folder, certificates, more=""):
    blocks = [each.public_bytes(Encoding.PEM).decode() for each in certificates]
    (folder / "site.pem").write_text("Saved by hand\n" + " 1 s:CN=x\n".join(blocks), newline="\r\n")
    return load_grid(folder, {"chain": f"{{like: site.pem, {more}}}"})


@pytest.mark.parametrize("order", [(0, 1), (1, 0), (2, 0, 1, 0)])
def test_like_keeps_the_shape_of_a_chain(issuer, openssl, tmp_path, site, order):
    scenario = like(tmp_path, [site[index] for index in order])
    (tmp_path / "site.pem").unlink()
    chain = Scenario.from_resolved(json.loads(json.dumps(scenario.resolved()))).cells[0].chain
    assert (chain.key_types, chain.scts) == (("p256", "p384", "rsa2048"), 2)
    credentials = issuer.issue(chain)
    verify(openssl, credentials)
    copies = sent(credentials)
    assert [each.subject for each in copies] == [each.subject for each in site[:2]]
    assert copies[0].public_key() != site[0].public_key()
    assert len(extension(copies[0], x509.SubjectAlternativeName)) == 31
    # The copies gain the key identifiers and usages that these originals lack.
    assert 0 < credentials.der_bytes - der_bytes(site[:2]) < 250


def test_like_with_another_key_grows_keys_signatures_and_scts(issuer, openssl, tmp_path, site):
    before = issuer.issue(like(tmp_path, site).cells[0].chain)
    after = issuer.issue(like(tmp_path, site, "key: mldsa44").cells[0].chain)
    verify(openssl, after)
    growth = 2 * 1312 + 4 * 2420 - (65 + 97) - (103 + 256 + 2 * 71)
    assert after.der_bytes - before.der_bytes == pytest.approx(growth, abs=30)


@pytest.mark.parametrize("intermediates", [0, 3])
def test_like_with_another_depth(issuer, openssl, tmp_path, site, intermediates):
    scenario = like(tmp_path, site, f"intermediates: {intermediates}")
    credentials = issuer.issue(scenario.cells[0].chain)
    verify(openssl, credentials)
    assert len(sent(credentials)) == intermediates + 1


def test_like_a_self_signed_certificate(issuer, openssl, tmp_path, site):
    verify(openssl, issuer.issue(like(tmp_path, site[2:]).cells[0].chain))


def test_like_refuses_what_is_not_one_chain(issuer, tmp_path, site):
    stranger = sent(issuer.issue(Chain("p256")))
    assert "more than one chain" in refusal(like, tmp_path, site + stranger)
    assert "like: site.pem holds no PEM certificate" in refusal(like, tmp_path, [])


def test_like_takes_no_key_into_the_run(issuer, tmp_path):
    credentials = issuer.issue(Chain("p256"))
    (tmp_path / "both.pem").write_text(credentials.key.read_text() + credentials.chain.read_text())
    recorded = json.dumps(load_grid(tmp_path, {"chain": "{like: both.pem}"}).resolved())
    assert "BEGIN CERTIFICATE" in recorded
    assert credentials.key.read_text().splitlines()[1] not in recorded


@settings(max_examples=150)
@given(st.data())
def test_a_damaged_template_is_reissued_or_refused(issuer, tmp_path_factory, site, data):
    der = bytearray(site[0].public_bytes(Encoding.DER))
    der[data.draw(st.integers(0, len(der) - 1))] = data.draw(st.integers(0, 255))
    folder = tmp_path_factory.getbasetemp()
    (folder / "damaged.pem").write_text(ssl.DER_cert_to_PEM_cert(der))
    with suppress(UsageError):
        assert issuer.issue(load_grid(folder, {"chain": "{like: damaged.pem}"}).cells[0].chain)
