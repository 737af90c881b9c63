"""The model of a chain: the certificates that a real server would send, byte for byte.

A model is never sent: it gives the chain's size, plain or compressed. So its new keys and
signatures are pseudorandom bytes of the right length.
"""

import ssl
from dataclasses import replace
from datetime import UTC, datetime
from functools import cache

from cryptography import x509
from cryptography.hazmat import asn1
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat

from lastbyte.scenario import Chain, der
from lastbyte.testbed.certificates.contents import (
    SCT_LIST,
    Contents,
    Detail,
    Role,
    good_status,
    sct_list,
)
from lastbyte.testbed.certificates.key_types import KEY_TYPES, KeyType, noise

NOW = datetime(2026, 3, 14, 15, 9, 26, tzinfo=UTC)
"""Fixed, so that a chain compresses to the same length in every run."""
DRAFT_KEY = Ed25519PrivateKey.from_private_bytes(bytes(32))
_SUCCESSFUL, _BASIC_RESPONSE = b"\x0a\1\0", x509.ObjectIdentifier("1.3.6.1.5.5.7.48.1.1")


def certificates(chain: Chain, role: Role) -> list[bytes]:
    """As DER, leaf first, without the padding of `size`."""
    if not (chain.like and chain.like.keeps_size):
        return drafts(chain, role, Detail.FULL)
    path = [fields(text) for text in chain.like.certificates[: len(chain.key_types) - 1]]
    # `intermediates` may ask for more certificates than the file has.
    added = drafts(Chain(chain.key_types[-1], None, len(chain.key_types) - 2), role, Detail.FULL)
    changed = [_changed(each, chain, path[0]).encode() for each in path]
    extras = [_changed(fields(text), chain, path[0]).encode() for text in chain.extras]
    return changed + added[len(path) :] + extras


def drafts(chain: Chain, role: Role, detail: Detail) -> list[bytes]:
    """Certificates of the sizes that the issuer makes before it pads the leaf."""
    types = [KEY_TYPES[name] for name in chain.key_types]
    keys = [each.placeholder(depth) for depth, each in enumerate(types)]
    contents = Contents(chain, role, keys, detail, NOW)
    path = [draft(contents.builder(depth), types[depth + 1]) for depth in range(contents.root)]
    p256 = KEY_TYPES["p256"]
    return path + [draft(contents.extra(p256.placeholder(0)), p256) for _ in chain.extras]


def draft(builder: x509.CertificateBuilder, signer: KeyType) -> bytes:
    certificate = builder.sign(DRAFT_KEY, None).public_bytes(Encoding.DER)
    return _signed(der.Fields.of(certificate), signer).encode()


@cache
def staple(chain: Chain, detail: Detail) -> bytes:
    """The OCSP response, or no bytes if the chain has none."""
    if not chain.ocsp:
        return b""
    signer = KEY_TYPES[chain.key_types[1]]
    contents = Contents(Chain("ed25519"), "server", [DRAFT_KEY.public_key()] * 2, detail, NOW)
    leaf, issuer = (contents.builder(depth).sign(DRAFT_KEY, None) for depth in (0, 1))
    responder, _, statuses = der.members(
        good_status(leaf, issuer, NOW).sign(DRAFT_KEY, None).tbs_response_bytes
    )
    signed = der.element(
        der.SEQUENCE, responder, asn1.encode_der(asn1.GeneralizedTime(NOW)), statuses
    )
    signature = der.element(der.BIT_STRING, b"\0", noise("staple", signer.signature_bytes))
    basic = der.element(der.SEQUENCE, signed, bytes.fromhex(signer.algorithm), signature)
    typed = der.element(der.SEQUENCE, asn1.encode_der(_BASIC_RESPONSE), asn1.encode_der(basic))
    return der.element(der.SEQUENCE, _SUCCESSFUL, der.element(b"\xa0", typed))


def fields(pem: str) -> der.Fields:
    return der.Fields.of(ssl.PEM_cert_to_DER_cert(pem))


def _changed(certificate: der.Fields, chain: Chain, leaf: der.Fields) -> der.Fields:
    """A certificate of `like`, with the scenario's `key`, `issuer_key` and `scts` applied."""
    assert chain.like
    is_leaf = certificate == leaf
    leaf_key = None if chain.keeps_leaf_key else chain.key
    if key_type := leaf_key if is_leaf else chain.issuer_key:
        certificate = _with_key(certificate, KEY_TYPES[key_type])
    if is_leaf and (chain.issuer_key or chain.scts != chain.like.scts):
        certificate = _with_scts(certificate, chain)
    return _signed(certificate, KEY_TYPES[chain.issuer_key]) if chain.issuer_key else certificate


def _with_key(certificate: der.Fields, key_type: KeyType) -> der.Fields:
    """The old key seeds the new, so that a key that the file repeats is still repeated."""
    key = key_type.placeholder(certificate.public_key)
    encoded = key.public_bytes(Encoding.DER, PublicFormat.SubjectPublicKeyInfo)
    return replace(certificate, public_key=encoded)


def _signed(certificate: der.Fields, signer: KeyType) -> der.Fields:
    signature = noise(certificate.signature, signer.signature_bytes)
    return replace(certificate, algorithm=bytes.fromhex(signer.algorithm), signature=signature)


def _with_scts(leaf: der.Fields, chain: Chain) -> der.Fields:
    extensions = [each for each in leaf.extensions if der.first_oid(each) != SCT_LIST]
    if chain.scts:
        parts = asn1.encode_der(SCT_LIST), asn1.encode_der(sct_list(chain, NOW).value)
        extensions.append(der.element(der.SEQUENCE, *parts))
    return replace(leaf, extensions=tuple(extensions))
