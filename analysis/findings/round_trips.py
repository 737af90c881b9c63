"""Where a result gains or loses whole round trips against its baseline, and what shows why."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from lastbyte.analysis.results import Result
from lastbyte.analysis.text import wording

_IP_AND_TCP_HEADERS = 52
_ETHERNET_HEADER = 14
_LIKE_FOR_LIKE = ("rtt_ms", "bandwidth_mbit", "uplink_mbit", "size_bytes")
_HELLO = ("group", "first_share", "resumption")
_LARGEST_SHARE = 1665
"""The bytes of SecP384r1MLKEM1024's key share."""
_RARE = 0.05
_TOLERANCE = 0.2
"""How far from a whole number of round trips still counts as one."""
_SHORTEST_RTT_MS = 3
"""Under this, a difference in computation could pass for a round trip."""


class Step(NamedTuple):
    """Round trips lost (above 0) or gained in one phase. The cause is blank where none shows."""

    trips: int
    phase: str
    cause: str


def _has_plain_link(result: Result) -> bool:
    """Loss and jitter blur round trips."""
    rtt, loss, jitter = result.values_of(("rtt_ms", "loss_pct", "jitter_ms"))
    return bool(rtt and rtt >= _SHORTEST_RTT_MS and not loss and not jitter)


def slower_share(result: Result) -> float:
    """Where p90 is one round trip over p10, the share of connections in the slower mode; or 0."""
    fast, slow = (result.estimate("ttlb", percentile).value for percentile in (10, 90))
    if not (_has_plain_link(result) and math.isfinite(slow)):
        return 0
    past_middle = result.measured("ttlb_ms") - (fast + slow) / 2
    has_gap = np.mean(abs(past_middle) < (slow - fast) / 4) < _RARE
    is_split = has_gap and _whole_trips(result, slow - fast, [0]) == 1
    return float(np.mean(past_middle > 0)) if is_split else 0


def is_steady(result: Result) -> bool:
    """Whether round trips can be counted from its medians and its baseline's."""
    baseline = result.baseline
    return bool(
        baseline
        and result.compared
        and baseline.values_of(_LIKE_FOR_LIKE) == result.values_of(_LIKE_FOR_LIKE)
        and _has_plain_link(result)
        and _has_plain_link(baseline)
        and math.isfinite(result.estimate("ttlb", 50, "increase_ms").value)
    )


def steps(result: Result) -> Iterator[Step]:
    baseline = result.baseline
    assert baseline
    in_handshake = result.estimate("handshake", 50, "increase_ms").value
    later = result.estimate("ttlb", 50, "increase_ms").value - in_handshake
    down, up = (_bytes(result, way) - _bytes(baseline, way) for way in ("down", "up"))
    # A client's certificates travel after its handshake has ended, and are counted with its hello.
    hellos = [up]
    if result.columns["client_chain"] or baseline.columns["client_chain"]:
        same_hello = result.values_of(_HELLO) == baseline.values_of(_HELLO)
        hellos = [0] if same_hello else [0, math.copysign(min(abs(up), _LARGEST_SHARE), up)]
    if trips := _whole_trips(result, in_handshake, [_sending_ms(result, down, h) for h in hellos]):
        yield Step(trips, "in the handshake", _handshake_cause(result, baseline, trips))
    if trips := _whole_trips(result, later, [_sending_ms(result, 0, up - h) for h in hellos]):
        yield Step(trips, "after the handshake", _later_cause(result, baseline, trips))


def _whole_trips(result: Result, change_ms: float, sending_ms: Sequence[float]) -> int:
    """The round trips in a change, if each possible time on the wire leaves that whole number."""
    counts = [(change_ms - sending) / result.columns["rtt_ms"] for sending in sending_ms]
    whole: int = round(counts[0])
    close = all(abs(count - whole) <= _TOLERANCE for count in counts)
    return whole if close and whole * change_ms > 0 else 0


def _bytes(result: Result, direction: str) -> float:
    return float(np.nanmedian(result.measured(f"handshake_bytes_{direction}")))


def _segment(result: Result) -> int:
    return int(result.columns["mtu"]) - _IP_AND_TCP_HEADERS


def _segments(result: Result, direction: str) -> int:
    return math.ceil(_bytes(result, direction) / _segment(result))


def _sending_ms(result: Result, bytes_down: float, bytes_up: float) -> float:
    """The time that bytes take on the wire, which is no round trip."""
    columns = result.columns
    bits_per_byte = 8 * (columns["mtu"] + _ETHERNET_HEADER) / _segment(result)
    microseconds = bytes_down / columns["bandwidth_mbit"] + bytes_up / columns["uplink_mbit"]
    return float(microseconds * bits_per_byte / 1000)


def _window(result: Result, direction: str) -> int:
    return int(result.columns["initcwnd" if direction == "down" else "client_initcwnd"])


def _flights(result: Result, direction: str) -> int:
    """The windows that slow start needs for the handshake's bytes, doubling each time."""
    return math.ceil(math.log2(_segments(result, direction) / _window(result, direction) + 1))


def _retries(result: Result) -> bool:
    return result.columns.get("first_share") not in (None, result.columns["group"])


def _handshake_cause(result: Result, baseline: Result, trips: int) -> str:
    slower, faster = (result, baseline) if trips > 0 else (baseline, result)
    whose = "its" if trips > 0 else "the baseline's"
    retry = _retries(slower) - _retries(faster)
    windows = _flights(slower, "down") - _flights(faster, "down")
    if retry + windows != abs(trips) or min(retry, windows) < 0:
        return ""
    causes = [f"{whose} first key share is refused with a HelloRetryRequest"] * retry
    causes += [_overflow(slower, "down", whose)] * bool(windows)
    return ", and ".join(causes)


def _later_cause(result: Result, baseline: Result, trips: int) -> str:
    slower, faster = (result, baseline) if trips > 0 else (baseline, result)
    whose, other = ("its", "the baseline's") if trips > 0 else ("the baseline's", "its")
    early = [r.columns.get("resumption") == "0rtt" for r in (faster, slower)]
    if early == [True, False] and abs(trips) == 1:
        return f"{other} request travels with the ClientHello, as early data"
    if slower.columns["client_chain"] and _flights(slower, "up") - _flights(faster, "up") == abs(
        trips
    ):
        return _overflow(slower, "up", whose)
    if _window(faster, "down") > _window(slower, "down"):
        return f"{other} initial window is larger"
    extra = _bytes(faster, "down") - _bytes(slower, "down")
    if _segments(faster, "down") > _segments(slower, "down"):
        return (
            f"{other} handshake brings about {round(extra, -1):,.0f} more bytes from the"
            " server, which has probably opened TCP's windows further when the response starts"
        )
    return ""


def _overflow(result: Result, direction: str, whose: str) -> str:
    window = _window(result, direction)
    return (
        f"{whose} {'server' if direction == 'down' else 'client'} sends about"
        f" {round(_bytes(result, direction), -1):,.0f} handshake bytes, and an initial window of"
        f" {wording.counted(window, 'segment')} holds {window * _segment(result):,}"
    )
