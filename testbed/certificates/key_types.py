"""The kinds of key that a certificate can have."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from hashlib import shake_128

from cryptography.hazmat.primitives.asymmetric import ec, ed25519, mldsa, rsa
from cryptography.hazmat.primitives.asymmetric.types import (
    CertificateIssuerPrivateKeyTypes,
    CertificateIssuerPublicKeyTypes,
)
from cryptography.hazmat.primitives.hashes import SHA256, SHA384

PrivateKey = CertificateIssuerPrivateKeyTypes
PublicKey = CertificateIssuerPublicKeyTypes
_RSA_EXPONENT = 65537


def noise(seed: object, length: int) -> bytes:
    """Bytes that do not compress, and are the same in every run."""
    return shake_128(repr(seed).encode()).digest(length)


@dataclass(frozen=True)
class KeyType:
    generate: Callable[[], PrivateKey]
    placeholder: Callable[[object], PublicKey]
    """Quickly makes a public key from a seed, for a certificate of which only the size matters."""
    scheme: str
    """The IANA name of this key's TLS 1.3 signature scheme."""
    signature_bytes: int
    """For ECDSA, whose signatures vary, the commonest length."""
    algorithm: str
    """The AlgorithmIdentifier of its signatures, in hexadecimal."""
    digest: SHA256 | SHA384 | None = None


def _rsa(bits: int) -> KeyType:
    def placeholder(seed: object) -> PublicKey:
        modulus = int.from_bytes(noise(seed, bits // 8)) | 1 << bits - 1 | 1
        return rsa.RSAPublicNumbers(_RSA_EXPONENT, modulus).public_key()

    generate = partial(rsa.generate_private_key, _RSA_EXPONENT, bits)
    algorithm = "300d06092a864886f70d01010b0500"
    return KeyType(generate, placeholder, "rsa_pss_rsae_sha256", bits // 8, algorithm, SHA256())


def _ecdsa(curve: ec.EllipticCurve, digest: SHA256 | SHA384, algorithm: str) -> KeyType:
    return KeyType(
        partial(ec.generate_private_key, curve),
        lambda seed: ec.derive_private_key(int.from_bytes(noise(seed, 31)), curve).public_key(),
        f"ecdsa_{curve.name}_{digest.name}",
        2 * curve.key_size // 8 + 7,
        algorithm,
        digest,
    )


def _seeded(make: Callable[[bytes], PrivateKey], scheme: str, size: int, algorithm: str) -> KeyType:
    return KeyType(
        lambda: make(os.urandom(32)),
        lambda seed: make(noise(seed, 32)).public_key(),
        scheme,
        size,
        algorithm,
    )


_MLDSA = "300b06096086480165030403"
KEY_TYPES = {
    "rsa2048": _rsa(2048),
    "rsa3072": _rsa(3072),
    "rsa4096": _rsa(4096),
    "p256": _ecdsa(ec.SECP256R1(), SHA256(), "300a06082a8648ce3d040302"),
    "p384": _ecdsa(ec.SECP384R1(), SHA384(), "300a06082a8648ce3d040303"),
    "ed25519": _seeded(
        ed25519.Ed25519PrivateKey.from_private_bytes, "ed25519", 64, "300506032b6570"
    ),
    "mldsa44": _seeded(mldsa.MLDSA44PrivateKey.from_seed_bytes, "mldsa44", 2420, f"{_MLDSA}11"),
    "mldsa65": _seeded(mldsa.MLDSA65PrivateKey.from_seed_bytes, "mldsa65", 3309, f"{_MLDSA}12"),
    "mldsa87": _seeded(mldsa.MLDSA87PrivateKey.from_seed_bytes, "mldsa87", 4627, f"{_MLDSA}13"),
}
