"""Reads the chain that `like` names: which certificate is the leaf, and what keys it has."""

import ssl
from collections.abc import Sequence

from cryptography.x509.oid import ExtensionOID

from lastbyte.scenario import algorithms, der
from lastbyte.scenario.certificate_file import certificates_in
from lastbyte.scenario.chains import Template
from lastbyte.scenario.document import Node

MAX_CERTIFICATES = 33
_MOST_SCTS = 16
_TRUE = b"\x01\x01\xff"


def read_template(content: bytes, path: str, node: Node) -> Template:
    """If the content is not a chain, the error points at `node`."""
    try:
        certificates = [der.Fields.of(each) for each in certificates_in(content)]
        if len(certificates) > MAX_CERTIFICATES:
            node.fail(
                f"{path} holds {len(certificates)} certificates, and a chain at most"
                f" {MAX_CERTIFICATES}; name the file that your server sends"
            )
        return _template(path, *_path_and_extras(certificates))
    except ValueError:
        node.fail(
            f"{path} holds no certificate, or one that is cut short or damaged; expected PEM, DER"
            " or PKCS#7 (`openssl pkcs12 -nokeys -in FILE` converts a .pfx or .p12)"
        )


def _template(path: str, chain: list[der.Fields], extras: list[der.Fields]) -> Template:
    keys = [algorithms.of_key(each, chain + extras) for each in chain]
    signatures = [algorithms.of_signature(each) for each in chain]
    return Template(
        path,
        certificates=_as_pem(chain),
        extras=_as_pem(extras),
        key_types=tuple(each.key_type for each in (*keys, signatures[-1])),
        scts=min(_count_scts(chain[0]), _MOST_SCTS),
        der_bytes=sum(len(each.encode()) for each in chain + extras),
        leaf_signature_bytes=keys[0].signature_bytes,
        foreign_leaf=_foreign(keys[:1]),
        foreign_issuers=_foreign(keys[1:] + signatures),
    )


def _path_and_extras(certificates: list[der.Fields]) -> tuple[list[der.Fields], list[der.Fields]]:
    """The certificates from the leaf up to the root but without it, and all the others."""
    path = [min(certificates, key=lambda each: _signs_of_a_ca(each, certificates))]
    extras = list(certificates)
    extras.remove(path[0])
    while above := [each for each in extras if path[-1].issuer == each.subject != each.issuer]:
        path.append(above[0])
        extras.remove(above[0])
    return path, extras


def _signs_of_a_ca(certificate: der.Fields, others: list[der.Fields]) -> int:
    """One point for being another certificate's issuer, and one for CA:TRUE. Neither is enough: an
    old root has no basicConstraints, and a leaf may have its CA's name."""
    named_as_issuer = any(
        each.issuer == certificate.subject for each in others if each != certificate
    )
    return named_as_issuer + (_TRUE in certificate.extension(ExtensionOID.BASIC_CONSTRAINTS))


def _as_pem(certificates: list[der.Fields]) -> tuple[str, ...]:
    return tuple(ssl.DER_cert_to_PEM_cert(each.encode()) for each in certificates)


def _foreign(found: Sequence[algorithms.Algorithm]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(each.name for each in found if each.name != each.key_type))


def _count_scts(leaf: der.Fields) -> int:
    """The list, and each SCT in it, begins with a length of two bytes (RFC 6962, section 3.3)."""
    extension = leaf.extension(ExtensionOID.PRECERT_SIGNED_CERTIFICATE_TIMESTAMPS)
    rest, count = der.content(extension)[2:] if extension else b"", 0
    while rest:
        rest, count = rest[2 + int.from_bytes(rest[:2]) :], count + 1
    return count
