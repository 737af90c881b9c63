"""Makes the keys, signs the certificates and writes the files."""

import tempfile
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import TypeVar

from cryptography import x509
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat
from cryptography.x509 import ocsp

from lastbyte.scenario import Chain
from lastbyte.testbed.certificates import sizes
from lastbyte.testbed.certificates.contents import Contents, Role, good_status
from lastbyte.testbed.certificates.key_types import KEY_TYPES, KeyType, PrivateKey
from lastbyte.testbed.certificates.model import draft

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
    """The size of the certificates that are sent."""


@dataclass(frozen=True)
class _Signer:
    key: PrivateKey
    type: KeyType

    def certificate(self, builder: x509.CertificateBuilder) -> x509.Certificate:
        return self._at_usual_length(lambda: builder.sign(self.key, self.type.digest))

    def response(self, builder: ocsp.OCSPResponseBuilder) -> ocsp.OCSPResponse:
        return self._at_usual_length(lambda: builder.sign(self.key, self.type.digest))

    def _at_usual_length(self, sign: Callable[[], Signed]) -> Signed:
        """Signs until the length is the usual one, since ECDSA's varies and sizes must not."""
        while len((signed := sign()).signature) != self.type.signature_bytes:
            pass
        return signed


class Issuer:
    def __init__(self, directory: Path) -> None:
        self._directory = Path(directory)
        # RSA keys are slow to make, so chains share the key of each type at each depth.
        self._signer = cache(_new_signer)
        self._issued = cache(self._issue)

    def issue(
        self,
        chain: Chain,
        *,
        role: Role = "server",
        extra_bytes: int = 0,
        compression: str = "none",
    ) -> Credentials:
        """`extra_bytes` pads the chain further, to carry a stand-in KEM's ciphertext."""
        return self._issued(
            sizes.layout(replace(chain, name=""), role, extra_bytes, compression), role
        )

    def _issue(self, layout: sizes.Layout, role: Role) -> Credentials:
        signers = [self._signer(name, depth) for depth, name in enumerate(layout.chain.key_types)]
        keys = [signer.key.public_key() for signer in signers]
        contents = Contents(layout.chain, role, keys, layout.detail)
        *intermediates, root = [
            signers[min(depth + 1, contents.root)].certificate(contents.builder(depth))
            for depth in range(1, contents.root + 1)
        ]
        others = intermediates + [self._extra(contents, n) for n in range(len(layout.chain.extras))]
        leaf_bytes = layout.der_bytes - _der_bytes(others)
        leaf = signers[1].certificate(_leaf_of_size(contents, signers[1].type, leaf_bytes))
        status = good_status(leaf, [*intermediates, root][0], contents.now)
        staple = signers[1].response(status) if layout.chain.ocsp else None
        return self._write([leaf, *others, root], signers[0], staple)

    def _extra(self, contents: Contents, number: int) -> x509.Certificate:
        signer = self._signer("p256", -1 - number)
        return signer.certificate(contents.extra(signer.key.public_key()))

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
    by a byte at 128 and 256. A longer or shorter serial number makes up the difference."""
    padding: int | None = None
    for _ in range(4):
        shortfall = target - len(draft(contents.builder(0, padding=padding), signer))
        serial_bytes = contents.serial_bytes + shortfall
        if 0 < serial_bytes <= _LONGEST_SERIAL:
            builder = contents.builder(0, serial_bytes=serial_bytes, padding=padding)
            if len(draft(builder, signer)) == target:
                return builder
        # Pad two bytes too few, since a serial number of one byte cannot get shorter.
        padding = 0 if padding is None else max(0, padding + shortfall - 2)
    # No leaf has this size: it is skipped where the TBSCertificate's length field grows a byte.
    return _leaf_of_size(contents, signer, target + 1)


def _write_private(path: Path, content: bytes) -> Path:
    path.touch(mode=0o600, exist_ok=False)
    path.write_bytes(content)
    return path
