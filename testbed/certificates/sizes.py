"""How large a chain will be, and whether that is possible, without making its keys."""

from dataclasses import replace
from functools import cache

from cryptography import x509
from cryptography.hazmat import asn1
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from lastbyte.errors import UsageError
from lastbyte.scenario import Chain
from lastbyte.testbed.certificates.contents import Contents, Role
from lastbyte.testbed.certificates.key_types import KEY_TYPES, KeyType

MAX_MESSAGE_BYTES = 64 * 1024
"""s2n's limit on a handshake message. It holds on both stacks, so that either can be chosen."""
_MESSAGE_HEADER_BYTES = 4
_ENTRY_HEADER_BYTES = 5
_STAPLE_BYTES = 240
"""At most this much of a stapled response, with its TLS extension, is not its signature."""


def check(chain: Chain, extra_bytes: int = 0, role: Role = "server") -> None:
    smallest = unpadded_bytes(chain, role)
    if chain.size_bytes is not None and chain.size_bytes < smallest:
        raise UsageError(
            f"this chain takes {smallest} bytes at least, so it cannot be padded to"
            f" {chain.size_bytes}; raise the size, or try `issuer_key: p256` or `intermediates: 0`"
        )
    total = (chain.size_bytes or smallest) + extra_bytes
    if total > largest_bytes(chain):
        riding = f" with the {extra_bytes} of the stand-in group" if extra_bytes else ""
        raise UsageError(
            f"this chain takes {total} bytes{riding}, and only {largest_bytes(chain)} fit a"
            " handshake message; use a smaller size or key, or fewer intermediates or SCTs"
        )


def approximate_bytes(chain: Chain) -> int:
    """The certificates, the staple and the handshake's signature."""
    certificates = chain.size_bytes or unpadded_bytes(chain)
    return certificates + _staple_bytes(chain) + KEY_TYPES[chain.key].signature_bytes


def largest_bytes(chain: Chain) -> int:
    headers = _MESSAGE_HEADER_BYTES + _ENTRY_HEADER_BYTES * (chain.intermediates + 1)
    return MAX_MESSAGE_BYTES - headers - _staple_bytes(chain)


def unpadded_bytes(chain: Chain, role: Role = "server") -> int:
    return _unpadded_bytes(replace(chain, name="", size_bytes=None, ocsp=False), role)


@cache
def _unpadded_bytes(chain: Chain, role: Role) -> int:
    types = [KEY_TYPES[name] for name in chain.key_types]
    contents = Contents(chain, role, [each.placeholder() for each in types])
    try:
        return sum(
            signed_bytes(contents.builder(depth), types[depth + 1])
            for depth in range(contents.root)
        )
    except OverflowError:
        raise UsageError(f"{chain.scts} SCTs of this size do not fit one list; use fewer") from None


def signed_bytes(builder: x509.CertificateBuilder, signer: KeyType) -> int:
    """The length that a certificate will have once a key of that type has signed it."""
    draft = builder.sign(Ed25519PrivateKey.generate(), None).tbs_certificate_bytes
    header = 2 if draft[1] < 0x80 else 2 + draft[1] - 0x80
    content = len(draft) - header + signer.algorithm_bytes - KEY_TYPES["ed25519"].algorithm_bytes
    signature = _with_header(1 + signer.signature_bytes)
    return _with_header(_with_header(content) + signer.algorithm_bytes + signature)


def _with_header(length: int) -> int:
    return len(asn1.encode_der(bytes(length)))


def _staple_bytes(chain: Chain) -> int:
    return _STAPLE_BYTES + KEY_TYPES[chain.key_types[1]].signature_bytes if chain.ocsp else 0
