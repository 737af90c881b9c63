"""Numbers and lists as a person reads them, the same in the terminal, the figures and the page."""

import math
from collections.abc import Callable, Sequence

from lastbyte.analysis.statistics.estimates import Estimate

TIMED_OUT = "over the timeout"
MOST_SAMPLES = 1_000_000
"""The report never advises taking more samples than this."""
METRIC_NAMES = {
    "handshake": "handshake time",
    "ttfb": "time to first byte",
    "ttlb": "time to last byte",
    "client_cpu": "client CPU time",
    "server_cpu": "server CPU time",
}


def number(value: float, sign: str = "") -> str:
    decimals = 2 if abs(value) < 10 else 1 if abs(value) < 1000 else 0
    return f"{value:{sign}z,.{decimals}f}".replace("-", "−")


def milliseconds(value: float) -> str:
    return f"{number(value)} ms"


def signed(value: float) -> str:
    return number(value, "+")


def signed_milliseconds(value: float) -> str:
    return f"{signed(value)} ms"


def percent(value: float) -> str:
    return signed_percent(value).removeprefix("+")


def share(value_pct: float) -> str:
    """Formats a percentage of connections, and never rounds it to 0% or 100%."""
    if 0 < value_pct < 1:
        return f"{value_pct:.1g}%"
    return "over 99%" if 99 < value_pct < 100 - 1e-6 else f"{value_pct:.0f}%"


def signed_percent(value: float) -> str:
    return f"{value:+z,.{1 if abs(value) < 100 else 0}f}%".replace("-", "−")


Format = Callable[[float], str]
FORMATS: dict[str, Format] = {
    "value_ms": milliseconds,
    "increase_pct": signed_percent,
    "increase_ms": signed_milliseconds,
}


def shown(value: float, form: Format) -> str:
    return "–" if math.isnan(value) else TIMED_OUT if math.isinf(value) else form(value)


def interval(estimate: Estimate, form: Format) -> str:
    if not estimate.known or estimate.low == math.inf:
        return ""
    if not estimate.supported:
        return "no interval"
    if math.isinf(estimate.high):
        return f"{form(estimate.low)} or more" if math.isfinite(estimate.low) else "no interval"
    return f"{form(estimate.low) if math.isfinite(estimate.low) else '?'} to {form(estimate.high)}"


def with_interval(estimate: Estimate, form: Format, remark: str = "") -> str:
    """Formats "value (low to high)". The interval is omitted if both ends round to the value."""
    exact = len({shown(part, form) for part in estimate}) == 1
    aside = ", ".join(filter(None, ["" if exact else interval(estimate, form), remark]))
    return shown(estimate.value, form) + (f" ({aside})" if aside else "")


def byte_size(size: float) -> str:
    for unit, factor in (("MiB", 2**20), ("MB", 10**6), ("KB", 1000), ("KiB", 1024)):
        if size and size % factor == 0 and (unit != "KB" or size % 25600):
            return f"{size // factor:,.0f} {unit}"
    return f"{size / 1000:g} KB" if size > 1000 and size % 100 == 0 else f"{size:,.0f} B"


def rate(mbit: float) -> str:
    if mbit >= 1000:
        return f"{mbit / 1000:g} Gbit"
    return f"{mbit:g} Mbit" if mbit >= 1 else f"{mbit * 1000:g} kbit"


def percentile_name(percentile: float) -> str:
    return f"p{percentile:g}"


def counted(count: float, noun: str) -> str:
    return f"{count:,.0f} {noun}{'' if count == 1 else 's'}"


def listed(items: Sequence[str], most: int = 6, separator: str = ", ") -> str:
    """Name the first few, and count the rest."""
    if len(items) > most:
        items = [*items[: most - 1], f"{len(items) - most + 1:,} more"]
    last = " and " if separator == ", " else f"{separator}and "
    return last.join(filter(None, [separator.join(items[:-1]), *items[-1:]]))


def sentence_case(text: str) -> str:
    return text[:1].upper() + text[1:]
