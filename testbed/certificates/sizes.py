"""How large a chain will be, and whether that is possible, without making its keys."""

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache

from cryptography import x509

from lastbyte.errors import UsageError
from lastbyte.scenario import Chain
from lastbyte.testbed.certificates import model
from lastbyte.testbed.certificates.contents import Detail, Role
from lastbyte.testbed.certificates.key_types import KEY_TYPES

MAX_MESSAGE_BYTES = 64 * 1024
"""s2n's limit on a handshake message. It holds on both stacks, so that either can be chosen."""
_MESSAGE_HEADER_BYTES = 4
_ENTRY_HEADER_BYTES = 5
_STAPLE_BYTES = 240
"""The most that a stapled response and its TLS extension take, without the signature."""
_CANNOT_COPY = (
    *(ValueError, TypeError, KeyError),
    *(x509.InvalidVersion, x509.DuplicateExtension, x509.UnsupportedGeneralNameType),
)


@dataclass(frozen=True)
class Layout:
    """What the issuer makes, so that a chain takes as many bytes as its model."""

    chain: Chain
    detail: Detail
    der_bytes: int


def layout(chain: Chain, role: Role = "server", extra_bytes: int = 0) -> Layout:
    """Raises UsageError if the chain cannot be sent."""
    total = der_bytes(chain, role) + extra_bytes
    if total > largest_bytes(chain):
        with_group = f" with the {extra_bytes} of the stand-in group" if extra_bytes else ""
        raise UsageError(
            f"this chain takes {total} bytes{with_group}, and only {largest_bytes(chain)} fit a"
            " handshake message; use a smaller size or key, or fewer intermediates or SCTs"
        )
    if not (chain.like and chain.like.keeps_size):
        return Layout(chain, Detail.FULL, total)
    with suppress(*_CANNOT_COPY):
        if _smallest(chain, role, Detail.COPY) <= total:
            return Layout(chain, Detail.COPY, total)
    return Layout(chain, Detail.BARE, max(total, _smallest(chain, role, Detail.BARE)))


def der_bytes(chain: Chain, role: Role = "server") -> int:
    """The size of the certificates, as `chain.size` counts it."""
    smallest = unpadded_bytes(chain, role)
    if chain.size_bytes is not None and chain.size_bytes < smallest:
        raise UsageError(
            f"this chain takes {smallest} bytes at least, so it cannot be padded to"
            f" {chain.size_bytes}; raise the size, or try `issuer_key: p256` or `intermediates: 0`"
        )
    return chain.size_bytes or smallest


def approximate_bytes(chain: Chain) -> int:
    """The certificates, the staple and the handshake's signature."""
    certificates = chain.size_bytes or unpadded_bytes(chain)
    return certificates + _staple_bytes(chain) + KEY_TYPES[chain.key].signature_bytes


def largest_bytes(chain: Chain) -> int:
    headers = _MESSAGE_HEADER_BYTES + _ENTRY_HEADER_BYTES * (chain.intermediates + 1)
    return MAX_MESSAGE_BYTES - headers - _staple_bytes(chain)


def unpadded_bytes(chain: Chain, role: Role = "server") -> int:
    return _model_bytes(_shape(chain), role) + _missing_signature_bytes(chain)


def _missing_signature_bytes(chain: Chain) -> int:
    """A stand-in's leaf signs the handshake in fewer bytes than the real one. Padding adds them."""
    if chain.like and chain.like.foreign_leaf and chain.keeps_leaf_key:
        return chain.like.leaf_signature_bytes - KEY_TYPES[chain.key].signature_bytes
    return 0


def _shape(chain: Chain) -> Chain:
    """Without what does not change the unpadded certificates, so that results can be shared."""
    return replace(chain, name="", size_bytes=None, ocsp=False)


@cache
def _model_bytes(chain: Chain, role: Role) -> int:
    try:
        return sum(map(len, model.certificates(chain, role)))
    except OverflowError:
        raise UsageError(f"{chain.scts} SCTs of this size do not fit one list; use fewer") from None
    except _CANNOT_COPY as error:
        raise UsageError(f"a certificate of `like` is damaged: {error}") from None


@cache
def _smallest(chain: Chain, role: Role, detail: Detail) -> int:
    return sum(map(len, model.drafts(chain, role, detail)))


def _staple_bytes(chain: Chain) -> int:
    return _STAPLE_BYTES + KEY_TYPES[chain.key_types[1]].signature_bytes if chain.ocsp else 0
