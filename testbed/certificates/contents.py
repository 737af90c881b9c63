"""What each certificate of a chain says, apart from its signature."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import cached_property
from typing import Any, Literal, TypeVar

from cryptography import x509
from cryptography.hazmat import asn1
from cryptography.x509.oid import ExtendedKeyUsageOID, ExtensionOID, NameOID

from lastbyte.scenario import Chain
from lastbyte.testbed.certificates.key_types import KEY_TYPES, PublicKey

HOST_NAME = "lastbyte.test"
SERIAL_BYTES = 16
Role = Literal["server", "client"]
Member = TypeVar("Member")

_USAGE = {"server": ExtendedKeyUsageOID.SERVER_AUTH, "client": ExtendedKeyUsageOID.CLIENT_AUTH}
_EXAMPLE_ARC = "2.999"
"""Set aside for examples, so no verifier gives a meaning to anything under it."""
_PADDING = x509.ObjectIdentifier(f"{_EXAMPLE_ARC}.1")
_BINDING = {
    ExtensionOID.NAME_CONSTRAINTS,
    ExtensionOID.POLICY_CONSTRAINTS,
    ExtensionOID.INHIBIT_ANY_POLICY,
    ExtensionOID.TLS_FEATURE,
    ExtensionOID.PRECERT_POISON,
    x509.ObjectIdentifier("2.16.840.1.113730.1.1"),  # Netscape's certificate type
}
"""A template's extensions that could make a verifier refuse the copy; only their bytes are kept."""
_SCT_LIST = ExtensionOID.PRECERT_SIGNED_CERTIFICATE_TIMESTAMPS


def validity() -> tuple[datetime, datetime]:
    now = datetime.now(UTC)
    return now - timedelta(days=1), now + timedelta(days=90)


def serial_number(length: int) -> int:
    """Random, with the top bits set so that DER takes exactly `length` bytes for it."""
    return int.from_bytes(b"\x40" + os.urandom(length - 1))


@dataclass(frozen=True)
class Contents:
    """Certificates are numbered by depth: the leaf is 0, and the root is the last."""

    chain: Chain
    role: Role
    public_keys: Sequence[PublicKey]

    @property
    def root(self) -> int:
        return self.chain.intermediates + 1

    def builder(
        self, depth: int, *, serial_bytes: int = SERIAL_BYTES, padding: int | None = None
    ) -> x509.CertificateBuilder:
        start, end = validity()
        builder = x509.CertificateBuilder(
            subject_name=self._name(depth),
            issuer_name=self._name(min(depth + 1, self.root)),
            public_key=self.public_keys[depth],
            serial_number=serial_number(serial_bytes),
            not_valid_before=start,
            not_valid_after=end,
        )
        extensions = {each.oid: each for each in (*self._copied(depth), *self._own(depth))}
        if padding is not None:
            extensions[_PADDING] = x509.UnrecognizedExtension(_PADDING, os.urandom(padding))
        for extension in extensions.values():
            critical = isinstance(extension, x509.BasicConstraints | x509.KeyUsage)
            builder = builder.add_extension(extension, critical)
        return builder

    @cached_property
    def _templates(self) -> list[x509.Certificate]:
        texts = self.chain.like.certificates[: self.root] if self.chain.like else ()
        return [x509.load_pem_x509_certificate(text.encode()) for text in texts]

    def _name(self, depth: int) -> x509.Name:
        templates = self._templates
        names = [each.subject for each in templates] + [each.issuer for each in templates[-1:]]
        # A self-signed template has no second name to give to its issuer.
        if depth < len(names) and names[depth] not in names[:depth]:
            return names[depth]
        text = {0: HOST_NAME, self.root: "lastbyte root"}.get(depth, f"lastbyte CA {depth}")
        return x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, text)])

    def _extensions_of_template(self, depth: int) -> list[x509.ExtensionType]:
        templates = self._templates[depth : depth + 1]
        return [extension.value for each in templates for extension in each.extensions]

    def _copied(self, depth: int) -> Iterator[x509.ExtensionType]:
        for number, extension in enumerate(self._extensions_of_template(depth), start=2):
            if extension.oid in _BINDING:
                inert = x509.ObjectIdentifier(f"{_EXAMPLE_ARC}.{number}")
                yield x509.UnrecognizedExtension(inert, extension.public_bytes())
            elif extension.oid != _SCT_LIST:
                yield extension

    def _own(self, depth: int) -> Iterator[x509.ExtensionType]:
        is_leaf = depth == 0
        copied = {type(each): each for each in self._extensions_of_template(depth)}
        yield x509.BasicConstraints(ca=not is_leaf, path_length=None)
        yield _key_usage(signs_certificates=not is_leaf)
        yield x509.SubjectKeyIdentifier.from_public_key(self.public_keys[depth])
        issuer_key = self.public_keys[min(depth + 1, self.root)]
        yield x509.AuthorityKeyIdentifier.from_issuer_public_key(issuer_key)
        if is_leaf or x509.ExtendedKeyUsage in copied:
            yield x509.ExtendedKeyUsage(_with(copied.get(x509.ExtendedKeyUsage), _USAGE[self.role]))
        if is_leaf:
            names = _with(copied.get(x509.SubjectAlternativeName), x509.DNSName(HOST_NAME))
            yield x509.SubjectAlternativeName(names)
        if is_leaf and self.chain.scts:
            yield _sct_list(self.chain.scts, _sct_signature_bytes(self.chain))


def _with(extension: Any, member: Member) -> list[Member]:
    members = list(extension or [])
    return members if member in members else [*members, member]


def _key_usage(*, signs_certificates: bool) -> x509.KeyUsage:
    return x509.KeyUsage(
        digital_signature=True,
        key_cert_sign=signs_certificates,
        crl_sign=signs_certificates,
        content_commitment=False,
        key_encipherment=False,
        data_encipherment=False,
        key_agreement=False,
        encipher_only=False,
        decipher_only=False,
    )


def _sct_signature_bytes(chain: Chain) -> int:
    """Today's logs sign with P-256, so that is what a template has until its issuers change."""
    unchanged = chain.like and chain.like.scts and not chain.issuer_key
    return KEY_TYPES["p256" if unchanged else chain.key_types[1]].signature_bytes


def _sct_list(count: int, signature_bytes: int) -> x509.UnrecognizedExtension:
    """Well-formed SCTs (RFC 6962, section 3.3) of logs that do not exist."""

    def vector(content: bytes) -> bytes:
        return len(content).to_bytes(2) + content

    def sct() -> bytes:
        version, log_id, extensions, ecdsa_sha256 = b"\0", os.urandom(32), vector(b""), b"\4\3"
        timestamp = int(validity()[0].timestamp() * 1000).to_bytes(8)
        signature = vector(os.urandom(signature_bytes))
        return version + log_id + timestamp + extensions + ecdsa_sha256 + signature

    content = vector(b"".join(vector(sct()) for _ in range(count)))
    return x509.UnrecognizedExtension(_SCT_LIST, asn1.encode_der(content))
