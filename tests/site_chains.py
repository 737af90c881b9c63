"""Chains as sites have them, made for the tests of `like`."""

import ssl
from dataclasses import replace
from datetime import UTC, datetime
from functools import cache
from random import Random

from cryptography import x509
from cryptography.hazmat import asn1
from cryptography.hazmat.primitives.asymmetric import ec, padding, rsa
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.serialization import Encoding

from lastbyte.scenario import Chain, der
from lastbyte.testbed.certificates.contents import sct_list, validity

NOW = datetime.now(UTC)
PSS = padding.PSS(padding.MGF1(SHA256()), 32)


@cache
def key(name, kind):
    if isinstance(kind, int):
        return rsa.generate_private_key(65537, kind)
    return ec.generate_private_key(kind())


def certificate(subject, issuer, extensions=(), *, is_ca=True, **signing):
    """`subject` and `issuer` are each a name, and a curve or a number of RSA bits."""
    names = [x509.Name.from_rfc4514_string(f"CN={name},O=Example") for name, _ in (issuer, subject)]
    builder = x509.CertificateBuilder(*names, key(*subject).public_key(), 2**126, *validity(NOW))
    for each in [x509.BasicConstraints(is_ca, None), *extensions]:
        builder = builder.add_extension(each, critical=False)
    return builder.sign(key(*issuer), SHA256(), **signing).public_bytes(Encoding.DER)


WWW, CA, ROOT = ("www", ec.SECP256R1), ("CA", ec.SECP384R1), ("Root", 2048)
HOSTS = x509.SubjectAlternativeName(x509.DNSName(f"host{n}.example.com") for n in range(30))
LEAF = certificate(WWW, CA, [HOSTS, sct_list(Chain("p256", scts=2), NOW)], is_ca=False)
INTERMEDIATE = certificate(CA, ROOT, [x509.NameConstraints([x509.DNSName("example.com")], None)])
SELF_SIGNED = certificate(ROOT, ROOT)


def edited(encoded, **fields):
    return replace(der.Fields.of(encoded), **fields).encode()


def algorithm(oid):
    return der.element(der.SEQUENCE, asn1.encode_der(x509.ObjectIdentifier(oid)))


def signed_with(encoded, oid, size):
    return edited(encoded, algorithm=algorithm(oid), signature=Random(size).randbytes(size))


def with_key(encoded, oid, size):
    bits = der.element(der.BIT_STRING, b"\0", Random(size).randbytes(size))
    return edited(encoded, public_key=der.element(der.SEQUENCE, algorithm(oid), bits))


def pem(*certificates):
    return "".join(map(ssl.DER_cert_to_PEM_cert, certificates))
