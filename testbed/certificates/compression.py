"""Compresses the certificate message of a chain's model, as RFC 8879 does, to learn its length."""

import zlib
from collections.abc import Callable

import brotli
import numpy as np
import zstandard

from lastbyte.errors import UsageError
from lastbyte.scenario import Chain
from lastbyte.testbed.certificates import model
from lastbyte.testbed.certificates.contents import Detail, Role
from lastbyte.testbed.certificates.key_types import noise

# Each at its library's default level.
COMPRESSORS: dict[str, Callable[[bytes], bytes]] = {
    "zlib": zlib.compress,
    "brotli": brotli.compress,
    "zstd": zstandard.compress,
}
_FRAMING_BYTES = 8
"""CompressedCertificate's fields: the algorithm, the uncompressed and the compressed length."""
_WEB_SIZES, _WEB_SIZES_WITH_ZSTD = (2308, 4032, 5609), (1619, 3243, 3821)
"""Web chain sizes at p5, p50 and p95, plain and with zstd (draft-ietf-tls-cert-abridge)."""


def compressed_bytes(chain: Chain, role: Role, der_bytes: int, algorithm: str) -> int:
    """The length of the CompressedCertificate message, without its handshake header."""
    certificates = model.certificates(chain, role)
    certificates[0] += _padding(chain, certificates, der_bytes - sum(map(len, certificates)))
    message = certificate_message(certificates, model.staple(chain, Detail.FULL))
    return _FRAMING_BYTES + len(COMPRESSORS[algorithm](message))


def certificate_message(certificates: list[bytes], staple: bytes = b"") -> bytes:
    """The Certificate message, without its handshake header (RFC 8446, section 4.4.2)."""
    status_request = b"\0\5" + _vector(2, b"\1" + _vector(3, staple)) if staple else b""
    entries = [
        _vector(3, certificate) + _vector(2, b"" if number else status_request)
        for number, certificate in enumerate(certificates)
    ]
    return _vector(1, b"") + _vector(3, b"".join(entries))


def _vector(length_bytes: int, content: bytes) -> bytes:
    return len(content).to_bytes(length_bytes) + content


def _padding(chain: Chain, certificates: list[bytes], length: int) -> bytes:
    """Padding that compresses like the data it replaces: keys not at all, `web` like web chains."""
    if chain.size_bytes and not chain.padding:
        raise UsageError(
            "how far a chain with a `size` compresses depends on what its padding stands for; in"
            " the chain, add `padding: keys` (keys and signatures) or `padding: web` (names and"
            " extensions, as on the web today)"
        )
    random = noise("padding", max(0, length))
    if chain.padding != "web":
        return random
    size = sum(map(len, certificates)) + length
    wanted = int(np.interp(size, _WEB_SIZES, _WEB_SIZES_WITH_ZSTD))
    repeated = len(zstandard.compress(certificate_message([*certificates, random]))) - wanted
    if not (_WEB_SIZES[0] <= size <= _WEB_SIZES[-1] and 0 <= repeated < length - 16):
        raise UsageError(
            f"how the web's chains compress is known only from {_WEB_SIZES[0]} to {_WEB_SIZES[-1]}"
            " bytes and with small keys; use `like` with a real chain, or `padding: keys`"
        )
    return (random[: length - repeated] * length)[:length]
