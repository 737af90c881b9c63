"""Finds the certificates in a PEM, DER or PKCS#7 file. A private key in it is never decoded."""

import base64
import re
import warnings

from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives.serialization import Encoding, pkcs7

from lastbyte.scenario import der

_LABEL = r"(?:(?:TRUSTED |X509 )?CERTIFICATE(?! REQUEST)|PKCS7|PKCS #7 SIGNED DATA|CMS)"
_LONG_SEQUENCE = re.compile(rb"\x30[\x80-\x83]")


def certificates_in(content: bytes) -> list[bytes]:
    """The certificates as DER, in the file's order. Raises ValueError if one is incomplete."""
    if _LONG_SEQUENCE.match(content):
        return _unpack(content)
    # PEM is ASCII, so without its zero bytes and byte-order mark UTF-16 reads the same.
    text = content.replace(b"\0", b"").decode("ascii", "ignore")
    text = "\n".join(line for line in text.splitlines() if not line.startswith("#"))
    blocks = re.findall(f"BEGIN {_LABEL}(.*?)END {_LABEL}", text, re.DOTALL)
    if len(re.findall(f"(?:BEGIN|END) {_LABEL}", text)) != 2 * len(blocks):
        raise ValueError("a BEGIN or END line is missing")
    # PowerShell's ToBase64String writes no BEGIN line.
    return [each for block in blocks or [text] for each in _unpack(base64.b64decode(block))]


def _unpack(encoded: bytes) -> list[bytes]:
    """Detects PKCS#7 from the bytes, since Windows gives it the PEM label CERTIFICATE."""
    try:
        with warnings.catch_warnings(action="ignore"):
            bundle = pkcs7.load_der_pkcs7_certificates(encoded)
        return [each.public_bytes(Encoding.DER) for each in bundle]
    except (ValueError, UnsupportedAlgorithm):
        first, *rest = der.split(encoded)
    # OpenSSL's trust settings may follow a certificate. They are not signed, and not sent.
    return [first, *(each for each in rest if _is_signed(each))]


def _is_signed(encoded: bytes) -> bool:
    return any(member.startswith(der.BIT_STRING) for member in der.members(encoded))
