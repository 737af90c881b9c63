"""Splits a certificate into its fields and joins them again, whatever its algorithms are.

cryptography's X.509 parser refuses or warns about some certificates that servers really send.
"""

from dataclasses import dataclass
from typing import Self

from cryptography import x509
from cryptography.hazmat import asn1

SEQUENCE, BIT_STRING, OID, _VERSION, _EXTENSIONS = b"\x30", b"\x03", b"\x06", b"\xa0", b"\xa3"


def element(tag: bytes, *parts: bytes) -> bytes:
    return tag + asn1.encode_der(b"".join(parts))[1:]


def content(encoded: bytes) -> bytes:
    return bytes(asn1.decode_der(asn1.TLV, encoded).data)


def split(joined: bytes) -> list[bytes]:
    found = asn1.decode_der(list[asn1.TLV], element(SEQUENCE, joined))
    return [element(each.tag_bytes, bytes(each.data)) for each in found]


def members(encoded: bytes) -> list[bytes]:
    return split(content(encoded))


def first_oid(encoded: bytes) -> x509.ObjectIdentifier:
    """The OID that an AlgorithmIdentifier or an extension begins with."""
    first, *_ = members(encoded)
    return asn1.decode_der(x509.ObjectIdentifier, first)


@dataclass(frozen=True)
class Fields:
    """A certificate's fields. Each is DER-encoded, except `signature`, which is the raw bytes."""

    version: bytes
    serial: bytes
    algorithm: bytes
    issuer: bytes
    validity: bytes
    subject: bytes
    public_key: bytes
    unique_ids: bytes
    extensions: tuple[bytes, ...]
    signature: bytes

    @classmethod
    def of(cls, certificate: bytes) -> Self:
        """Raises ValueError if it is not a certificate."""
        signed, _, signature = members(certificate)
        fields = members(signed)
        version = fields.pop(0) if content(signed).startswith(_VERSION) else b""
        serial, algorithm, issuer, validity, subject, key, *rest = fields
        has_extensions = rest and rest[-1].startswith(_EXTENSIONS)
        extensions = tuple(members(content(rest.pop()))) if has_extensions else ()
        required = (serial, algorithm, issuer, validity, subject, key)
        return cls(version, *required, b"".join(rest), extensions, content(signature)[1:])

    def encode(self) -> bytes:
        head = (self.version, self.serial, self.algorithm, self.issuer, self.validity, self.subject)
        extensions = element(_EXTENSIONS, element(SEQUENCE, *self.extensions))
        tail = (self.public_key, self.unique_ids, extensions if self.extensions else b"")
        signature = element(BIT_STRING, b"\0", self.signature)
        return element(SEQUENCE, element(SEQUENCE, *head, *tail), self.algorithm, signature)

    def extension(self, oid: x509.ObjectIdentifier) -> bytes:
        """The extension's value, or empty bytes if the certificate lacks it."""
        values = {first_oid(each): content(members(each)[-1]) for each in self.extensions}
        return values.get(oid, b"")
