"""How large a chain will be, and whether that is possible, without making its keys."""

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache

from cryptography import x509

from lastbyte.errors import UsageError
from lastbyte.scenario import Chain
from lastbyte.testbed.certificates import model
from lastbyte.testbed.certificates.compression import certificate_message, compressed_bytes
from lastbyte.testbed.certificates.contents import Detail, Role
from lastbyte.testbed.certificates.key_types import KEY_TYPES

MAX_MESSAGE_BYTES = 64 * 1024
"""s2n's limit on a handshake message. We apply it to OpenSSL too, so that a chain works on both."""
_CANNOT_COPY = (
    *(ValueError, TypeError, KeyError),
    *(x509.InvalidVersion, x509.DuplicateExtension, x509.UnsupportedGeneralNameType),
)


@dataclass(frozen=True)
class Layout:
    """The chain to issue, chosen to take as many bytes on the wire as its model (model.py)."""

    chain: Chain
    detail: Detail
    der_bytes: int

    @property
    def flight_bytes(self) -> int:
        """The chain's share of the server's flight: the certificate message and the signature."""
        return self.der_bytes + _overhead_bytes(self.chain, self.detail)


@cache
def layout(
    chain: Chain, role: Role = "server", extra_bytes: int = 0, compression: str = "none"
) -> Layout:
    """`extra_bytes` carry a stand-in KEM's ciphertext. Raises UsageError if it cannot be sent."""
    size = der_bytes(chain, role)
    _require_room(chain, size, extra_bytes)
    if compression == "none":
        return _uncompressed(chain, role, size + extra_bytes)
    flight = compressed_bytes(chain, role, size, compression) + _signature_bytes(chain)
    found = _stand_in(chain, role, flight + extra_bytes)
    _require_room(found.chain, found.der_bytes - extra_bytes, extra_bytes)
    return found


def _uncompressed(chain: Chain, role: Role, total: int) -> Layout:
    if not (chain.like and chain.like.keeps_size):
        return Layout(chain, Detail.FULL, total)
    with suppress(*_CANNOT_COPY):
        if _smallest(chain, role, Detail.COPY) <= total:
            return Layout(chain, Detail.COPY, total)
    return Layout(chain, Detail.BARE, max(total, _smallest(chain, role, Detail.BARE)))


def lone_leaf(chain: Chain) -> Chain:
    """The smallest chain that has the same leaf key."""
    return Chain(chain.key, "p256", 0, ocsp=chain.ocsp)


def _stand_in(chain: Chain, role: Role, flight_bytes: int) -> Layout:
    """An uncompressed chain of this length on the wire, with smaller keys if its own do not fit."""
    for each in (chain, lone_leaf(chain), lone_leaf(replace(chain, key="p256"))):
        size = flight_bytes - _overhead_bytes(each, Detail.BARE)
        if size >= (smallest := _smallest(each, role, Detail.BARE)):
            break
    return Layout(each, Detail.BARE, max(size, smallest))


def _require_room(chain: Chain, size: int, extra_bytes: int) -> None:
    if size + extra_bytes > largest_bytes(chain):
        with_group = f" with the {extra_bytes} of the stand-in group" if extra_bytes else ""
        raise UsageError(
            f"this chain takes {size + extra_bytes} bytes{with_group}, and only"
            f" {largest_bytes(chain)} fit a handshake message; use a smaller size or key, or fewer"
            " intermediates or SCTs"
        )


def der_bytes(chain: Chain, role: Role = "server") -> int:
    """The size of the certificates, as `chain.size` counts it."""
    smallest = unpadded_bytes(chain, role)
    if chain.size_bytes is not None and chain.size_bytes < smallest:
        raise UsageError(
            f"this chain takes {smallest} bytes at least, so it cannot be padded to"
            f" {chain.size_bytes}; raise the size, or try `issuer_key: p256` or `intermediates: 0`"
        )
    return chain.size_bytes or smallest


@cache
def approximate_bytes(chain: Chain) -> int:
    """The certificates, the staple and the handshake's signature."""
    return der_bytes(chain) + len(model.staple(chain, Detail.FULL)) + _signature_bytes(chain)


def largest_bytes(chain: Chain) -> int:
    message = _overhead_bytes(chain, Detail.FULL) - _signature_bytes(chain)
    # A staple holds the leaf's serial number, which padding may lengthen.
    return MAX_MESSAGE_BYTES - message - (4 if chain.ocsp else 0)


def unpadded_bytes(chain: Chain, role: Role = "server") -> int:
    return _model_bytes(_shape(chain), role) + _missing_signature_bytes(chain)


def _signature_bytes(chain: Chain) -> int:
    return KEY_TYPES[chain.key].signature_bytes


def _overhead_bytes(chain: Chain, detail: Detail) -> int:
    """All that a chain adds to the server's flight besides its certificates."""
    empty = certificate_message([b""] * (chain.intermediates + 1), model.staple(chain, detail))
    return len(empty) + _signature_bytes(chain)


def _missing_signature_bytes(chain: Chain) -> int:
    """How much longer the original algorithm's CertificateVerify and OCSP signatures are than the
    stand-in's. The chain is padded by this much."""
    missing = 0
    if chain.like and chain.like.foreign_leaf and chain.keeps_leaf_key:
        missing += chain.like.leaf_signature_bytes - _signature_bytes(chain)
    if chain.like and chain.like.foreign_issuers and chain.ocsp and not chain.issuer_key:
        real = model.fields(chain.like.certificates[0]).signature
        missing += len(real) - KEY_TYPES[chain.key_types[1]].signature_bytes
    return missing


def _shape(chain: Chain) -> Chain:
    """Clears the fields that do not affect the unpadded size, so chains share a cache entry."""
    return replace(chain, name="", size_bytes=None, padding=None, ocsp=False)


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
