"""Reads a user's own chain, for `like`. Only its certificates are looked at, never a key."""

from pathlib import Path

from cryptography import x509
from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives.asymmetric import ec, rsa
from cryptography.hazmat.primitives.serialization import Encoding

from lastbyte.scenario.chains import Template
from lastbyte.scenario.document import read_bytes
from lastbyte.scenario.keys import KEY_TYPE

# These name the key as well as the signature, in a certificate.
_KEY_TYPE_BY_OID = {
    "1.3.101.112": "ed25519",
    "2.16.840.1.101.3.4.3.17": "mldsa44",
    "2.16.840.1.101.3.4.3.18": "mldsa65",
    "2.16.840.1.101.3.4.3.19": "mldsa87",
}
_LONGEST_SIGNATURE = {"p256": 72, "p384": 104, "p521": 139}


def read_template(path: Path, shown: str) -> Template:
    """Raises ValueError, with the cause, if the file does not hold one chain."""
    try:
        certificates = list(dict.fromkeys(x509.load_pem_x509_certificates(read_bytes(path))))
        scts = {certificate: _count_scts(certificate) for certificate in certificates}
        sent = _in_order(certificates)
        key_types = (*map(_key_type, sent), _signer_key_type(sent[-1]))
    except _Unusable:
        raise
    except (
        ValueError,
        UnsupportedAlgorithm,
        x509.InvalidVersion,
        x509.DuplicateExtension,
        x509.UnsupportedGeneralNameType,
    ) as error:
        raise ValueError("holds no PEM certificate, or one that cannot be read") from error
    texts = tuple(certificate.public_bytes(Encoding.PEM).decode() for certificate in sent)
    return Template(shown, texts, key_types, scts[sent[0]])


class _Unusable(ValueError):
    """The certificates can be read, but are no chain that could be reissued."""


def _in_order(certificates: list[x509.Certificate]) -> list[x509.Certificate]:
    """From the leaf upwards, without the root."""
    issued = [each for each in certificates if each.subject != each.issuer] or certificates
    issuers = {each.issuer for each in issued if each.subject != each.issuer}
    chain = [each for each in issued if each.subject not in issuers][:1]
    rest = [each for each in issued if each not in chain]
    while chain and (above := [each for each in rest if each.subject == chain[-1].issuer]):
        chain.append(above[0])
        rest.remove(above[0])
    if rest:
        stray = rest[0].subject.rfc4514_string()
        raise _Unusable(f"holds more than one chain: {stray} is not part of the first")
    return chain


def _key_type(certificate: x509.Certificate) -> str:
    algorithm = certificate.public_key_algorithm_oid.dotted_string
    key = certificate.public_key()
    if isinstance(key, rsa.RSAPublicKey):
        return _supported(f"rsa{key.key_size}")
    if isinstance(key, ec.EllipticCurvePublicKey):
        return _supported(f"p{key.key_size}")
    return _supported(_KEY_TYPE_BY_OID.get(algorithm, algorithm))


def _signer_key_type(certificate: x509.Certificate) -> str:
    """The root is seldom in the file, but its signature gives its key away."""
    algorithm = certificate.signature_algorithm_oid.dotted_string
    size = len(certificate.signature)
    if isinstance(certificate.signature_algorithm_parameters, ec.ECDSA):
        curves = [curve for curve, longest in _LONGEST_SIGNATURE.items() if size <= longest]
        return _supported(curves[0] if curves else algorithm)
    return _supported(_KEY_TYPE_BY_OID.get(algorithm, f"rsa{size * 8}"))


def _supported(key_type: str) -> str:
    if key_type not in KEY_TYPE.choices:
        raise _Unusable(f"has a key of type {key_type}; each must be {KEY_TYPE.accepts}")
    return key_type


def _count_scts(certificate: x509.Certificate) -> int:
    return sum(
        len(extension.value)
        for extension in certificate.extensions
        if isinstance(extension.value, x509.PrecertificateSignedCertificateTimestamps)
    )
