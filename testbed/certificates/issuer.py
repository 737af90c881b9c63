"""Makes the keys, signs the certificates and writes the files."""

import tempfile
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import TypeVar

from cryptography import x509
from cryptography.hazmat.primitives.hashes import SHA1
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat
from cryptography.x509 import ocsp

from lastbyte.errors import LastbyteError
from lastbyte.scenario import Chain
from lastbyte.testbed.certificates import sizes
from lastbyte.testbed.certificates.contents import SERIAL_BYTES, Contents, Role, validity
from lastbyte.testbed.certificates.key_types import KEY_TYPES, KeyType, PrivateKey

Signed = TypeVar("Signed", x509.Certificate, ocsp.OCSPResponse)
_LONGEST_SERIAL = 20


@dataclass(frozen=True)
class Credentials:
    chain: Path
    """The certificates to send, leaf first."""
    key: Path
    root: Path
    ocsp: Path | None
    signature: str
    """The scheme that the leaf will sign the handshake with."""
    der_bytes: int
    """Of the certificates that are sent."""


@dataclass(frozen=True)
class _Signer:
    key: PrivateKey
    type: KeyType

    def certificate(self, builder: x509.CertificateBuilder) -> x509.Certificate:
        return self._at_usual_length(lambda: builder.sign(self.key, self.type.digest))

    def response(self, builder: ocsp.OCSPResponseBuilder) -> ocsp.OCSPResponse:
        return self._at_usual_length(lambda: builder.sign(self.key, self.type.digest))

    def _at_usual_length(self, sign: Callable[[], Signed]) -> Signed:
        """Every other ECDSA signature is a byte off, which would make sizes vary between runs."""
        while len((signed := sign()).signature) != self.type.signature_bytes:
            pass
        return signed


class Issuer:
    def __init__(self, directory: Path) -> None:
        self._directory = Path(directory)
        # RSA keys are slow to make, so chains share the key of each type at each depth.
        self._signer = cache(_new_signer)
        self._issued = cache(self._issue)

    def issue(self, chain: Chain, *, role: Role = "server", extra_bytes: int = 0) -> Credentials:
        """`extra_bytes` pads the chain further, to carry a stand-in KEM's ciphertext."""
        return self._issued(replace(chain, name=""), role, extra_bytes)

    def _issue(self, chain: Chain, role: Role, extra_bytes: int) -> Credentials:
        sizes.check(chain, extra_bytes, role)
        signers = [self._signer(name, depth) for depth, name in enumerate(chain.key_types)]
        contents = Contents(chain, role, [signer.key.public_key() for signer in signers])
        issuers = [
            signers[min(depth + 1, contents.root)].certificate(contents.builder(depth))
            for depth in range(1, contents.root + 1)
        ]
        total = (chain.size_bytes or sizes.unpadded_bytes(chain, role)) + extra_bytes
        leaf_bytes = total - _der_bytes(issuers[:-1])
        leaf = signers[1].certificate(_leaf_of_size(contents, signers[1].type, leaf_bytes))
        staple = signers[1].response(_good_status(leaf, issuers[0])) if chain.ocsp else None
        return self._write([leaf, *issuers], signers[0], staple)

    def _write(
        self, certificates: list[x509.Certificate], leaf: _Signer, staple: ocsp.OCSPResponse | None
    ) -> Credentials:
        self._directory.mkdir(parents=True, exist_ok=True)
        folder = Path(tempfile.mkdtemp(prefix="chain-", dir=self._directory))
        *sent, root = (certificate.public_bytes(Encoding.PEM) for certificate in certificates)
        key = leaf.key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())
        return Credentials(
            chain=_write_private(folder / "chain.pem", b"".join(sent)),
            key=_write_private(folder / "key.pem", key),
            root=_write_private(folder / "root.pem", root),
            ocsp=_write_private(folder / "ocsp.der", staple.public_bytes(Encoding.DER))
            if staple
            else None,
            signature=leaf.type.scheme,
            der_bytes=_der_bytes(certificates[:-1]),
        )


def _new_signer(key_type: str, _depth: int) -> _Signer:
    return _Signer(KEY_TYPES[key_type].generate(), KEY_TYPES[key_type])


def _der_bytes(certificates: list[x509.Certificate]) -> int:
    return sum(len(certificate.public_bytes(Encoding.DER)) for certificate in certificates)


def _leaf_of_size(contents: Contents, signer: KeyType, target: int) -> x509.CertificateBuilder:
    """Padding alone misses some sizes: its extension has a smallest length, and a DER header grows
    by a byte at 128 and 256. The serial number's length takes up what is left."""
    padding: int | None = None
    for _ in range(4):
        shortfall = target - sizes.signed_bytes(contents.builder(0, padding=padding), signer)
        serial_bytes = SERIAL_BYTES + shortfall
        if 0 < serial_bytes <= _LONGEST_SERIAL:
            builder = contents.builder(0, serial_bytes=serial_bytes, padding=padding)
            if sizes.signed_bytes(builder, signer) == target:
                return builder
        padding = 0 if padding is None else max(0, padding + shortfall)
    raise LastbyteError(f"DER has no such certificate of {target} bytes; try one byte more")


def _good_status(leaf: x509.Certificate, issuer: x509.Certificate) -> ocsp.OCSPResponseBuilder:
    start, end = validity()
    good = ocsp.OCSPCertStatus.GOOD
    # Verifiers look a response up by SHA-1 hashes (RFC 5019).
    builder = ocsp.OCSPResponseBuilder().add_response(
        leaf, issuer, SHA1(), good, start, end, revocation_time=None, revocation_reason=None
    )
    return builder.responder_id(ocsp.OCSPResponderEncoding.HASH, issuer)


def _write_private(path: Path, content: bytes) -> Path:
    path.touch(mode=0o600, exist_ok=False)
    path.write_bytes(content)
    return path
