"""Names the keys and signatures of a user's certificates, and picks a key type to issue each as."""

from collections.abc import Sequence
from dataclasses import dataclass

from lastbyte.scenario import der

_RSA_ARC, _RSA_PSS = "1.2.840.113549.1.1.", "1.2.840.113549.1.1.10"
_EC_KEY, _ECDSA_ARC = "1.2.840.10045.2.1", "1.2.840.10045.4."
_NIST_ARC = "2.16.840.1.101.3.4.3."
_COMPOSITES = {f"1.3.6.1.5.5.7.6.{number}" for number in range(37, 55)}
_CURVES = {"06082a8648ce3d030107": "p256", "06052b81040022": "p384", "06052b81040023": "p521"}
_BRAINPOOL = "06092b24030302080101"
_ECDSA_BYTES = {"p256": 71, "p384": 103, "p521": 138}
_MLDSA = {"mldsa44": (1312, 2420), "mldsa65": (1952, 3309), "mldsa87": (2592, 4627)}
"""The bytes of a key and of a signature."""
_SLHDSA = {"128s": 7856, "128f": 17088, "192s": 16224, "192f": 35664, "256s": 29792, "256f": 49856}
_FNDSA_SIGNATURE_BY_KEY_BYTES = {897: 666, 1793: 1280}


@dataclass(frozen=True)
class Algorithm:
    name: str
    signature_bytes: int
    key_type: str = "p256"
    """The closest key type lastbyte can issue. If it is not `name`, the chain is a stand-in."""


_BY_OID = {
    "1.3.101.112": Algorithm("ed25519", 64, "ed25519"),
    "1.3.101.113": Algorithm("ed448", 114),
    **{
        f"{_NIST_ARC}{number}": Algorithm(name, size, name)
        for number, (name, (_, size)) in enumerate(_MLDSA.items(), 17)
    },
    **{
        f"{_NIST_ARC}{number}": Algorithm(f"slhdsa{name}", size)
        for number, (name, size) in enumerate([*_SLHDSA.items()] * 2, 20)  # SHA-2, then SHAKE
    },
}


def of_key(certificate: der.Fields, chain: Sequence[der.Fields]) -> Algorithm:
    identifier, bits = der.members(certificate.public_key)
    oid, key = der.first_oid(identifier).dotted_string, der.content(bits)[1:]
    if oid.startswith(_RSA_ARC):
        modulus, _ = der.members(key)
        return _rsa(oid, len(der.content(modulus).lstrip(b"\0")))
    if oid == _EC_KEY:
        return _curve(der.members(identifier)[-1].hex(), key)
    if oid in _COMPOSITES:
        return _composite(len(key))
    if oid in _BY_OID:
        return _BY_OID[oid]
    # For an unknown key type, take the signature size from a certificate that it has signed.
    alike = [len(each.signature) for each in chain if each.algorithm == identifier]
    guess = _FNDSA_SIGNATURE_BY_KEY_BYTES.get(len(key), len(certificate.signature))
    return Algorithm(f"algorithm {oid}", max(alike, default=guess))


def of_signature(certificate: der.Fields) -> Algorithm:
    """The issuer's algorithm, told from the signature, since the root is seldom in the file."""
    oid, size = der.first_oid(certificate.algorithm).dotted_string, len(certificate.signature)
    if oid.startswith(_RSA_ARC):
        return _rsa(oid, size)
    if oid.startswith(_ECDSA_ARC):
        name = next((name for name, usual in _ECDSA_BYTES.items() if size <= usual + 1), "ecdsa")
        return Algorithm(name, size, "p256" if name == "p256" else "p384")
    name = "composite ML-DSA" if oid in _COMPOSITES else f"algorithm {oid}"
    return _BY_OID.get(oid, Algorithm(name, size))


def _rsa(oid: str, size: int) -> Algorithm:
    fitting = [f"rsa{bits}" for bits in (2048, 3072, 4096) if bits <= 8 * size]
    name = f"rsa{8 * size}{'-pss' if oid == _RSA_PSS else ''}"
    return Algorithm(name, size, max(fitting, default="p256"))


def _curve(parameters: str, point: bytes) -> Algorithm:
    size = len(point) // 2 if point.startswith(b"\4") else len(point) - 1
    family = "brainpool" if parameters.startswith(_BRAINPOOL) else "ecdsa"
    name = _CURVES.get(parameters, f"{family}{8 * size}")
    return Algorithm(name, _ECDSA_BYTES.get(name, 2 * size + 7), "p384" if size >= 48 else "p256")


def _composite(key_bytes: int) -> Algorithm:
    """Takes the classical signature to be as long as the classical key: true within 60 bytes."""
    fitting = [name for name, (size, _) in _MLDSA.items() if size < key_bytes]
    name = max(fitting, default="mldsa44")
    return Algorithm("composite ML-DSA", _MLDSA[name][1] + key_bytes - _MLDSA[name][0], name)
