"""One entry of a HAR file, as the common recorders write it."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from typing import Any
from urllib.parse import urldefrag, urljoin, urlsplit

_DEFAULT_PORTS = {"https": 443, "http": 80}
_REDIRECTS = (301, 302, 303, 307, 308)
_NOT_MODIFIED = 304
_WITHOUT_BODY = (204, _NOT_MODIFIED, *_REDIRECTS)


class Omission(StrEnum):
    """Why an entry is not replayed."""

    CACHED = "cached"
    FAILED = "failed or blocked"
    NOT_HTTP = "not HTTP"
    PLAIN = "without TLS"


@dataclass(eq=False)
class Entry:
    url: str
    origin: tuple[str, str | None, int | None]
    start_ms: float
    end_ms: float
    size_bytes: int
    size_is_guessed: bool
    initiator: str | None
    redirects_to: str | None
    omission: Omission | None


def read_entry(entry: Mapping[str, Any], repeats_tls_time: bool) -> Entry:
    """Raises KeyError, TypeError, ValueError or AttributeError if the entry is malformed."""
    url, response = urldefrag(entry["request"]["url"]).url, entry["response"]
    parts, status = urlsplit(url), int(response["status"])
    origin = (parts.scheme, parts.hostname, parts.port or _DEFAULT_PORTS.get(parts.scheme))
    start_ms = started_ms(entry)
    target = status in _REDIRECTS and (response.get("redirectURL") or _header(response, "location"))
    size, is_guessed = _size(entry, status)
    return Entry(
        url,
        origin,
        start_ms,
        start_ms + _duration_ms(entry, repeats_tls_time),
        size,
        is_guessed,
        next(_initiators(entry.get("_initiator")), None),
        urldefrag(urljoin(url, target)).url if target else None,
        _omission(entry, parts.scheme, status),
    )


def started_ms(entry: Mapping[str, Any]) -> float:
    return datetime.fromisoformat(entry["startedDateTime"]).timestamp() * 1000


def _known(value: Any) -> float | None:
    """HAR writes -1 for a number that is not known. WebPageTest writes numbers as text."""
    number = -1 if value in (None, "") else float(value)
    if not math.isfinite(number):
        raise ValueError(f"{number} is no size or time")
    return number if number >= 0 else None


def _duration_ms(entry: Mapping[str, Any], repeats_tls_time: bool) -> float:
    timings = entry.get("timings") or {}
    total = _known(entry.get("time"))
    if total is None:
        phases = ("blocked", "dns", "connect", "send", "wait", "receive")
        return sum(_known(timings.get(phase)) or 0 for phase in phases)
    return total - (_known(timings.get("ssl")) or 0) if repeats_tls_time else total


def _header(response: Mapping[str, Any], name: str) -> str | None:
    headers = response.get("headers") or ()
    return next((each["value"] for each in headers if each["name"].lower() == name), None)


def _transferred(entry: Mapping[str, Any]) -> float | None:
    """The bytes on the wire with headers, which Chromium, Safari and WebPageTest record."""
    counted = _known(entry["response"].get("_transferSize"))
    return _known(entry.get("_bytesIn")) if counted is None else counted


def _size(entry: Mapping[str, Any], status: int) -> tuple[int, bool]:
    if transferred := _transferred(entry):
        return round(transferred), False
    response = entry["response"]
    headers = round(_known(response.get("headersSize")) or 0)
    body = _known(response.get("bodySize"))
    length = (_header(response, "content-length") or "").strip()
    if not body and status not in _WITHOUT_BODY and length.isdecimal():
        body = 0 if entry["request"].get("method") == "HEAD" else int(length)
    if body is not None or status in _WITHOUT_BODY:
        return headers + round(body or 0), False
    return headers + round(_content_bytes(response)), True


def _content_bytes(response: Mapping[str, Any]) -> float:
    content = response.get("content") or {}
    return max((_known(content.get("size")) or 0) - (_known(content.get("compression")) or 0), 0)


def _omission(entry: Mapping[str, Any], scheme: str, status: int) -> Omission | None:
    if scheme not in _DEFAULT_PORTS:
        return Omission.NOT_HTTP
    if status < 200:
        return Omission.FAILED
    return Omission.CACHED if status != _NOT_MODIFIED and _is_cached(entry) else None


def _is_cached(entry: Mapping[str, Any]) -> bool:
    transferred, response = _transferred(entry), entry["response"]
    if entry.get("_fromCache") or transferred is not None:
        return bool(entry.get("_fromCache")) or transferred == 0
    came_from_cache = (entry.get("cache") or {}).get("beforeRequest") or _content_bytes(response)
    return _known(response.get("bodySize")) == 0 and bool(came_from_cache)


def _initiators(initiator: Any) -> Iterator[str]:
    """The URLs in `_initiator`, which is a URL, or DevTools' object with a URL or a call stack."""
    if isinstance(initiator, str) and initiator:
        yield urldefrag(initiator).url
    elif isinstance(initiator, dict):
        inner = [initiator.get("url"), *initiator.get("callFrames", ())]
        for each in (*inner, initiator.get("stack"), initiator.get("parent")):
            yield from _initiators(each)
