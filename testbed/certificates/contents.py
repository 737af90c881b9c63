"""What each certificate of a chain and its OCSP response say, apart from their signatures."""

import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from enum import Enum, auto
from functools import cached_property
from typing import Any, Literal, TypeVar

from cryptography import x509
from cryptography.hazmat import asn1
from cryptography.hazmat.primitives.hashes import SHA1
from cryptography.x509 import ocsp
from cryptography.x509.oid import ExtendedKeyUsageOID, ExtensionOID, NameOID

from lastbyte.scenario import Chain
from lastbyte.testbed.certificates.key_types import KEY_TYPES, PublicKey, noise

HOST_NAME = "lastbyte.test"
Role = Literal["server", "client"]
Member = TypeVar("Member")

_USAGE = {"server": ExtendedKeyUsageOID.SERVER_AUTH, "client": ExtendedKeyUsageOID.CLIENT_AUTH}
_EXAMPLE_ARC = "2.999"
"""The OID arc reserved for examples, so no verifier interprets an extension under it."""
_PADDING = x509.ObjectIdentifier(f"{_EXAMPLE_ARC}.1")
_RESTRICTING = {
    ExtensionOID.NAME_CONSTRAINTS,
    ExtensionOID.POLICY_CONSTRAINTS,
    ExtensionOID.INHIBIT_ANY_POLICY,
    ExtensionOID.TLS_FEATURE,
    ExtensionOID.PRECERT_POISON,
    x509.ObjectIdentifier("2.16.840.1.113730.1.1"),  # Netscape's certificate type
    *(x509.ObjectIdentifier(f"1.3.6.1.5.5.7.1.{n}") for n in (7, 8, 14)),  # RFC 3779 and 3820
}
"""Extensions that could make a verifier refuse a copied certificate. They get a meaningless OID."""
SCT_LIST = ExtensionOID.PRECERT_SIGNED_CERTIFICATE_TIMESTAMPS


class Detail(Enum):
    """How much goes into a certificate. With less detail, a chain can reach a smaller size."""

    FULL = auto()
    """The extensions that a CA usually adds, and those of `like`."""
    COPY = auto()
    """The names and extensions of `like`, with short serial numbers and key identifiers."""
    BARE = auto()
    """Only what verification needs."""


def validity(now: datetime) -> tuple[datetime, datetime]:
    return now - timedelta(days=1), now + timedelta(days=90)


@dataclass(frozen=True)
class Contents:
    """Certificates are numbered by depth: the leaf is 0, and the root is the last."""

    chain: Chain
    role: Role
    public_keys: Sequence[PublicKey]
    detail: Detail = Detail.FULL
    now: datetime = field(default_factory=lambda: datetime.now(UTC))

    @property
    def root(self) -> int:
        return len(self.public_keys) - 1

    @property
    def serial_bytes(self) -> int:
        return 16 if self.detail is Detail.FULL else 1

    def builder(
        self, depth: int, *, serial_bytes: int = 0, padding: int | None = None
    ) -> x509.CertificateBuilder:
        # With 0x40 first, DER takes exactly this many bytes for the number.
        serial = b"\x40" + noise(("serial", depth), (serial_bytes or self.serial_bytes) - 1)
        names = self._name(min(depth + 1, self.root)), self._name(depth)
        builder = x509.CertificateBuilder(
            *names, self.public_keys[depth], int.from_bytes(serial), *validity(self.now)
        )
        extensions = {each.oid: each for each in (*self._copied(depth), *self._fresh(depth))}
        if padding is not None:
            extensions[_PADDING] = x509.UnrecognizedExtension(_PADDING, noise("padding", padding))
        for extension in extensions.values():
            critical = isinstance(extension, x509.BasicConstraints | x509.KeyUsage)
            builder = builder.add_extension(extension, critical)
        return builder

    def extra(self, public_key: PublicKey) -> x509.CertificateBuilder:
        """Replaces an extra certificate of `like`. Its name keeps it out of the verified path."""
        name = _common_name("extra")
        return x509.CertificateBuilder(name, name, public_key, 1, *validity(self.now))

    @cached_property
    def _template(self) -> tuple[list[x509.Name], list[list[x509.ExtensionType]]]:
        """The names and the extensions of `like`, by depth."""
        like = None if self.detail is Detail.BARE else self.chain.like
        texts = like.certificates[: self.root] if like else ()
        with warnings.catch_warnings(action="ignore"):
            loaded = [x509.load_pem_x509_certificate(text.encode()) for text in texts]
            names = [each.subject for each in loaded] + [each.issuer for each in loaded[-1:]]
            return names, [[extension.value for extension in each.extensions] for each in loaded]

    def _name(self, depth: int) -> x509.Name:
        names, _ = self._template
        # A certificate that has its issuer's name would be taken for a root.
        if depth < len(names) and names[depth] not in names[:depth]:
            return names[depth]
        if self.detail is not Detail.FULL:
            return _common_name(str(depth))
        usual = {0: HOST_NAME, self.root: "lastbyte root"}
        return _common_name(usual.get(depth, f"lastbyte CA {depth}"))

    def _extensions_of_template(self, depth: int) -> list[x509.ExtensionType]:
        _, extensions = self._template
        return extensions[depth] if depth < len(extensions) else []

    def _copied(self, depth: int) -> Iterator[x509.ExtensionType]:
        for number, extension in enumerate(self._extensions_of_template(depth), start=2):
            if extension.oid in _RESTRICTING:
                inert = x509.ObjectIdentifier(f"{_EXAMPLE_ARC}.{number}")
                yield x509.UnrecognizedExtension(inert, extension.public_bytes())
            elif extension.oid != SCT_LIST:
                yield extension

    def _fresh(self, depth: int) -> Iterator[x509.ExtensionType]:
        """The extensions that lastbyte makes. They replace the template's of the same type."""
        copied = {type(each): each for each in self._extensions_of_template(depth)}
        is_complete = self.detail is Detail.FULL or depth == self.root
        needed = x509.BasicConstraints if depth else x509.SubjectAlternativeName
        for extension in self._usual(depth, copied):
            if is_complete or type(extension) in (needed, *copied):
                yield extension
        if depth == 0 and self.chain.scts and self.detail is not Detail.BARE:
            yield sct_list(self.chain, self.now)

    def _usual(self, depth: int, copied: dict[Any, Any]) -> Iterator[x509.ExtensionType]:
        is_leaf = depth == 0
        yield x509.BasicConstraints(ca=not is_leaf, path_length=None)
        yield _key_usage(signs_certificates=not is_leaf)
        yield x509.SubjectKeyIdentifier(self._key_identifier(depth))
        issuer = self._key_identifier(min(depth + 1, self.root))
        yield x509.AuthorityKeyIdentifier(issuer, None, None)
        if is_leaf or x509.ExtendedKeyUsage in copied:
            yield x509.ExtendedKeyUsage(_with(copied.get(x509.ExtendedKeyUsage), _USAGE[self.role]))
        if is_leaf:
            names = _with(copied.get(x509.SubjectAlternativeName), x509.DNSName(HOST_NAME))
            yield x509.SubjectAlternativeName(names)

    def _key_identifier(self, depth: int) -> bytes:
        return noise(("key identifier", depth), 20 if self.detail is Detail.FULL else 4)


def _common_name(text: str) -> x509.Name:
    return x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, text)])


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


def sct_list(chain: Chain, now: datetime) -> x509.UnrecognizedExtension:
    """Well-formed SCTs (RFC 6962, section 3.3) of logs that do not exist."""
    # CT logs sign with P-256 today, so a template's SCTs do too, unless `issuer_key` is given.
    unchanged = chain.like and chain.like.scts and not chain.issuer_key
    signer = KEY_TYPES["p256" if unchanged else chain.key_types[1]]

    def vector(content: bytes) -> bytes:
        return len(content).to_bytes(2) + content

    def sct(log: int) -> bytes:
        version, log_id, extensions, ecdsa_sha256 = b"\0", noise(log, 32), vector(b""), b"\4\3"
        timestamp = int(validity(now)[0].timestamp() * 1000).to_bytes(8)
        signature = vector(noise(("SCT", log), signer.signature_bytes))
        return version + log_id + timestamp + extensions + ecdsa_sha256 + signature

    content = vector(b"".join(vector(sct(log)) for log in range(chain.scts)))
    return x509.UnrecognizedExtension(SCT_LIST, asn1.encode_der(content))


def good_status(
    leaf: x509.Certificate, issuer: x509.Certificate, now: datetime
) -> ocsp.OCSPResponseBuilder:
    good = ocsp.OCSPCertStatus.GOOD
    # Verifiers look a response up by SHA-1 hashes (RFC 5019).
    builder = ocsp.OCSPResponseBuilder().add_response(
        leaf, issuer, SHA1(), good, *validity(now), revocation_time=None, revocation_reason=None
    )
    return builder.responder_id(ocsp.OCSPResponderEncoding.HASH, issuer)
