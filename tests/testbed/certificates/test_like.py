"""`like` sends as many certificates and bytes as the file holds, however it was saved."""

import base64
import json
import subprocess
from dataclasses import asdict

import pytest
from cryptography import x509
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, pkcs7
from hypothesis import given, settings
from hypothesis import strategies as st
from scenario_text import load_grid, need_stack, refusal
from site_chains import (
    CA,
    INTERMEDIATE,
    LEAF,
    PSS,
    ROOT,
    SELF_SIGNED,
    WWW,
    certificate,
    edited,
    pem,
    signed_with,
    with_key,
)
from sweeps import ANY_LAG, lastbyte, sweep, write_scenario

from lastbyte.errors import UsageError
from lastbyte.scenario import Chain, der
from lastbyte.scenario.chains import chain_from_record
from lastbyte.testbed.certificates import HOST_NAME, Issuer

pytestmark = pytest.mark.filterwarnings("error")

SLHDSA_128S, COMPOSITE = "2.16.840.1.101.3.4.3.20", "1.3.6.1.5.5.7.6.40"
EXPLICIT_FALSE = bytes.fromhex("300c0603551d1301010004023000")
PLAIN = [LEAF, INTERMEDIATE]
ISSUABLE = {
    "plain": PLAIN,
    "with-root": [*PLAIN, SELF_SIGNED],
    "root-first": [SELF_SIGNED, INTERMEDIATE, LEAF],
    "leaf-twice": [LEAF, *PLAIN],
    "cross-signed": [*PLAIN, certificate(CA, ("Old root", 2048))],
    "unrelated": [*PLAIN, certificate(("Other", ec.SECP256R1), ROOT)],
    "named-as-ca": [certificate(("CA", ec.SECP256R1), CA, is_ca=False), INTERMEDIATE],
    "self-signed": [SELF_SIGNED],
    "serial-zero": [edited(LEAF, serial=b"\2\1\0"), INTERMEDIATE],
    "explicit-false": [edited(LEAF, extensions=(EXPLICIT_FALSE,)), INTERMEDIATE],
    "version-1": [edited(each, version=b"", extensions=()) for each in PLAIN],
}
# Each with the bytes by which its leaf's handshake signature exceeds that of the key issued.
FOREIGN = {
    "p521-root": ([LEAF, certificate(CA, ("Root", ec.SECP521R1))], 0),
    "p521-leaf": ([certificate(("www", ec.SECP521R1), CA, is_ca=False), INTERMEDIATE], 138 - 103),
    "brainpool": ([certificate(("www", ec.BrainpoolP256R1), CA, is_ca=False), INTERMEDIATE], 0),
    "rsa1024": ([certificate(("www", 1024), CA, is_ca=False), INTERMEDIATE], 128 - 71),
    "pss": ([LEAF, certificate(CA, ROOT, rsa_padding=PSS)], 0),
    "slhdsa-root": ([LEAF, signed_with(INTERMEDIATE, SLHDSA_128S, 7856)], 0),
    "slhdsa-leaf": ([with_key(LEAF, SLHDSA_128S, 32), INTERMEDIATE], 7856 - 71),
    "composite": (
        [with_key(LEAF, COMPOSITE, 1377), signed_with(INTERMEDIATE, COMPOSITE, 2491)],
        65,
    ),
    "unknown": ([LEAF, signed_with(with_key(INTERMEDIATE, "2.999.5", 900), "2.999.5", 700)], 0),
}
FILES = {name: (certificates, 0) for name, certificates in ISSUABLE.items()} | FOREIGN


@pytest.fixture(scope="module")
def issuer(tmp_path_factory):
    return Issuer(tmp_path_factory.mktemp("certificates"))


def like(folder, content, more=""):
    content = pem(*content) if isinstance(content, list) else content
    (folder / "site.pem").write_bytes(content.encode() if isinstance(content, str) else content)
    return load_grid(folder, {"chain": f"{{like: site.pem, {more}}}"}).cells[0].chain


def sent(credentials):
    return x509.load_pem_x509_certificates(credentials.chain.read_bytes())


def size(certificates):
    return sum(map(len, certificates))


def recorded(chain):
    return json.loads(json.dumps(asdict(chain)))


def verify(openssl, credentials):
    trust = ["-CAfile", credentials.root, "-untrusted", credentials.chain]
    demands = ["-purpose", "sslserver", "-verify_hostname", HOST_NAME]
    subprocess.run([openssl, "verify", *trust, *demands, credentials.chain], check=True)


@pytest.mark.parametrize("name", FILES)
def test_every_certificate_and_byte_is_issued(issuer, tmp_path, name):
    certificates, signature_bytes = FILES[name]
    chain = like(tmp_path, certificates)
    credentials = issuer.issue(chain)
    assert len(sent(credentials)) == len(certificates)
    assert credentials.der_bytes == pytest.approx(size(certificates) + signature_bytes, abs=1)
    assert chain.stand_in == chain.name.endswith("(stand-in)") == (name in FOREIGN)
    assert chain_from_record(recorded(chain)) == chain


@pytest.mark.parametrize("stack", ["s2n", "openssl"])
def test_every_file_crosses_the_wire_at_its_size(tmp_path, stack):
    for name, (certificates, _) in FILES.items():
        (tmp_path / name).write_text(pem(*certificates))
    grid = f"group: x25519, rtt: 1ms, stack: {need_stack(stack)}, chain.like: [{', '.join(FILES)}]"
    rows = sweep(tmp_path, f"{ANY_LAG}samples: 1\ngrid: {{{grid}}}").set_index("chain_like")
    assert set(rows.status) == {"ok"}
    signatures = {"p256": 71, "p384": 103, "rsa2048": 256, "mldsa44": 2420}
    rest = [
        rows.handshake_bytes_down[name]
        - (size(certificates) + 5 * len(certificates))
        - (signatures[rows.chain_key[name]] + signature_bytes)
        for name, (certificates, signature_bytes) in FILES.items()
    ]
    # A chain of over 8 KB may take one more record, of 22 bytes.
    assert max(rest) - min(rest) < 30


def bundle(encoding):
    return pkcs7.serialize_certificates(list(map(x509.load_der_x509_certificate, PLAIN)), encoding)


def trusted(encoded):
    trust_for_servers = bytes.fromhex("300c300a06082b06010505070301")
    return pem(encoded + trust_for_servers).replace(" CERT", " TRUSTED CERT")


SAVED = {
    "s_client": f"CONNECTED\n 0 s:CN=www\n{pem(LEAF)} 1 s:CN=CA\n{pem(INTERMEDIATE)}---\n",
    "crlf": pem(*PLAIN).replace("\n", "\r\n"),
    "cr": pem(*PLAIN).replace("\n", "\r"),
    "joined": pem(*PLAIN).replace("-----\n-----", "-" * 10),
    "commented-out": pem(*PLAIN) + "".join(f"# {line}\n" for line in pem(LEAF).splitlines()),
    "utf-8-bom": pem(*PLAIN).encode("utf-8-sig"),
    "utf-16": pem(*PLAIN).replace("\n", "\r\n").encode("utf-16"),
    "utf-16-be": pem(*PLAIN).encode("utf-16-be"),
    "trusted": pem(LEAF) + trusted(INTERMEDIATE),
    "der": LEAF + INTERMEDIATE,
    "base64": base64.b64encode(LEAF + INTERMEDIATE).decode().encode("utf-16"),
    "pkcs7-der": bundle(Encoding.DER),
    "pkcs7-pem": bundle(Encoding.PEM),
    "pkcs7-certutil": pem(bundle(Encoding.DER)),
}


@pytest.mark.parametrize("name", SAVED)
def test_any_way_of_saving_reads_as_the_clean_file(tmp_path, name):
    chain = like(tmp_path, SAVED[name])
    assert chain.like.certificates == (pem(LEAF), pem(INTERMEDIATE))
    assert (chain.key_types, chain.scts, chain.extras) == (("p256", "p384", "rsa2048"), 2, ())


@pytest.mark.parametrize(
    "content",
    [
        "",
        "hello",
        pem(*PLAIN)[:-40],
        pem(*PLAIN)[40:],
        pem(LEAF, INTERMEDIATE[:-9]),
        (LEAF + INTERMEDIATE)[:-9],
    ],
    ids=range(6),
)
def test_part_of_a_chain_is_refused(tmp_path, content):
    assert "like: site.pem holds no certificate, or one" in refusal(like, tmp_path, content)


def test_a_trust_store_is_refused(tmp_path):
    assert "holds 40 certificates" in refusal(like, tmp_path, [SELF_SIGNED] * 40)


def test_names_and_extensions_are_copied_but_no_key(issuer, openssl, tmp_path):
    credentials = issuer.issue(like(tmp_path, PLAIN))
    verify(openssl, credentials)
    (leaf, above), original = sent(credentials), x509.load_der_x509_certificate(LEAF)
    assert (leaf.subject, above.subject) == (original.subject, original.issuer)
    assert leaf.public_key() != original.public_key()
    assert len(leaf.extensions.get_extension_for_class(x509.SubjectAlternativeName).value) == 31


@pytest.mark.parametrize("name", ["plain", "with-root", "leaf-twice", "slhdsa-root", "p521-leaf"])
def test_another_key_changes_every_key_signature_and_sct(issuer, openssl, tmp_path, name):
    certificates, _ = FILES[name]
    chain = like(tmp_path, certificates, "key: mldsa44")
    credentials = issuer.issue(chain)
    verify(openssl, credentials)
    fields = list(map(der.Fields.of, certificates))
    old = sum(len(each.public_key + each.signature + 2 * each.algorithm) for each in fields)
    scts = chain.scts * certificates.count(LEAF) * (2420 - 71)
    expected = size(certificates) - old + len(fields) * (1334 + 2420 + 2 * 13) + scts
    assert credentials.der_bytes == pytest.approx(expected, abs=15)
    assert (credentials.signature, chain.stand_in) == ("mldsa44", False)


@pytest.mark.parametrize("intermediates", [0, 1, 2, 4])
def test_intermediates_counts_what_follows_the_leaf(issuer, openssl, tmp_path, intermediates):
    whole = ISSUABLE["with-root"]
    credentials = issuer.issue(like(tmp_path, whole, f"intermediates: {intermediates}"))
    verify(openssl, credentials)
    assert len(sent(credentials)) == intermediates + 1
    added = max(0, intermediates - 2) * 790
    assert credentials.der_bytes == pytest.approx(
        size(whole[: intermediates + 1]) + added, rel=0.02
    )


def test_the_command_says_what_it_read_in_one_line(tmp_path):
    certificates = [edited(LEAF, serial=b"\2\1\0"), INTERMEDIATE, SELF_SIGNED]
    (tmp_path / "site.pem").write_text(pem(*certificates))
    grid = "grid: {group: x25519, rtt: [1ms, 2ms], chain: {like: site.pem}}"
    (line,) = lastbyte("run", write_scenario(tmp_path, grid), "--dry-run").stderr.splitlines()
    assert f"site.pem: {size(certificates):,} bytes in 3 certificates" in line
    assert "2 SCTs, 1 intermediate, 1 extra" in line


def test_no_private_key_reaches_the_record(issuer, tmp_path):
    credentials = issuer.issue(Chain("p256"))
    key = credentials.key.read_text()
    record = json.dumps(asdict(like(tmp_path, key + credentials.chain.read_text())))
    assert "BEGIN CERTIFICATE" in record and key.splitlines()[1] not in record


def test_a_chain_of_format_1_is_sent_as_it_was_then(issuer):
    leaf = certificate(("www", ec.BrainpoolP256R1), WWW, is_ca=False)
    template = {"path": "a.pem", "certificates": [pem(leaf)], "key_types": ["p256"] * 2, "scts": 0}
    chain = chain_from_record(
        {"key": "p256", "issuer_key": None, "intermediates": 0, "size_bytes": None, "scts": 0}
        | {"ocsp": False, "like": template, "name": "like a.pem"}
    )
    # The size that the version which wrote format 1 issues for this record.
    assert (issuer.issue(chain).der_bytes, chain.stand_in) == (459, False)
    assert chain_from_record(recorded(chain)) == chain


@pytest.mark.parametrize(
    "change",
    [
        {"key": "p256\t--port=1"},
        {"key": None},
        {"issuer_key": ["p256"]},
        {"intermediates": 10**9},
        {"intermediates": 1.5},
        {"size_bytes": -1},
        {"scts": 17},
        {"ocsp": "maybe"},
        {"name": "two\nlines"},
        {"keeps_leaf_key": 7},
        {"like": "site.pem"},
        {"like": {"path": "a\nb", "certificates": [pem(LEAF)]}},
        {"like": {"path": "a", "certificates": ["text"]}},
        {"like": {"path": "a", "certificates": [pem(LEAF)] * 1000}},
    ],
)
def test_a_record_is_checked_as_a_scenario_is(tmp_path, change):
    assert "chains" in refusal(chain_from_record, recorded(like(tmp_path, PLAIN)) | change)


def test_a_record_cannot_misstate_its_certificates(tmp_path):
    chain = like(tmp_path, PLAIN)
    record = recorded(chain)
    record["like"] |= {"key_types": ["rsa62848"], "leaf_signature_bytes": 10**9}
    assert chain_from_record(record) == chain


@settings(max_examples=100)
@given(st.integers(0, len(LEAF) - 1), st.integers(0, 255))
def test_a_damaged_file_keeps_its_size_or_is_refused(issuer, tmp_path_factory, place, byte):
    damaged = LEAF[:place] + bytes([byte]) + LEAF[place + 1 :]
    try:
        chain = like(tmp_path_factory.getbasetemp(), [damaged])
    except UsageError as error:
        assert "site.pem holds" in str(error)
    else:
        assert issuer.issue(chain).der_bytes == pytest.approx(len(LEAF), abs=40)
