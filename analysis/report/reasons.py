"""The causes of a change, and the limits of a cell, in words."""

import numpy as np

from lastbyte.analysis.findings.causes import Cause
from lastbyte.analysis.findings.limits import Limit
from lastbyte.analysis.findings.quic import initial_window_bytes
from lastbyte.analysis.findings.round_trips import Effect, Explanations
from lastbyte.analysis.results import Result
from lastbyte.analysis.statistics.estimates import Estimate
from lastbyte.analysis.text import wording
from lastbyte.scenario import Link

UNKNOWN = "the samples do not show why"

# {slower} and {faster} become "its" or "the baseline's", according to which side is slower.
_SENTENCES = {
    Cause.SHORT_SEGMENTS: "{slower} server's handshake nearly fills the initial window, and"
    " probably overflows it because the server does not fill its segments",
    Cause.OTHER_HANDSHAKES: "the page also waits for further connections, where {slower}"
    " handshakes take as much longer as the first",
    Cause.TCP_HANDSHAKE: "{faster} connections use QUIC, which needs no TCP handshake first",
    Cause.RETRY: "{slower} first key share is refused with a HelloRetryRequest",
    Cause.QUIC_RETRY: "{slower} server first proves the client's address with QUIC's Retry",
    Cause.EARLY_DATA: "{faster} request travels with the ClientHello, as early data",
    Cause.LARGER_WINDOW: "{faster} initial window is larger",
    Cause.OPENED_WINDOW: "{faster} larger handshake has opened the congestion window further"
    " when the response starts, which helps only at some response sizes",
    Cause.LOSS: "{slower} connections lose more packets",
    Cause.QUEUE: "{slower} connections overflow the link's queue, which drops packets",
    Cause.TIMER: "{slower} connections send packets again although the link lost none",
    Cause.UNKNOWN: UNKNOWN,
}
_WHY_FASTER = {
    Cause.WINDOW: "the handshake fits the initial window",
    Cause.CLIENT_WINDOW: "the client's flight fits its window",
    Cause.SHORT_SEGMENTS: "the handshake fits the initial window",
    Cause.OTHER_HANDSHAKES: "faster handshakes on further connections",
    Cause.AMPLIFICATION: "the handshake is within QUIC's amplification limit",
    Cause.TCP_HANDSHAKE: "QUIC needs no TCP handshake",
    Cause.QUIC_RETRY: "no Retry",
    Cause.RETRY: "no HelloRetryRequest",
    Cause.EARLY_DATA: "the request is early data",
    Cause.LARGER_WINDOW: "a larger initial window",
    Cause.OPENED_WINDOW: "the larger handshake opens the congestion window",
    Cause.LOSS: "fewer lost packets",
    Cause.QUEUE: "fewer queue drops",
    Cause.TIMER: "fewer retransmissions",
    Cause.UNKNOWN: UNKNOWN,
    Cause.BYTES: "fewer handshake bytes",
    Cause.COMPUTATION: "less CPU time",
}
LIMITS = {
    Limit.QUEUE: "The link's queue overflowed and dropped packets, although no loss is set,",
    Limit.TIMER: "Packets were sent again although the link lost none, as when a timer runs out"
    " before a slow ACK,",
    Limit.FIRST_RECEIVE_WINDOW: "The client's receive window, which starts near 64 KB, limits the"
    " first flight and initcwnd does not,",
    Limit.RECEIVE_BUFFER: "The client's receive window limits the transfer, because receive_buffer"
    " holds less than a round trip of data,",
    Limit.LATE_ANSWER: "0-RTT saves no round trip, because s2n-tls answers only after the client's"
    " Finished (OpenSSL answers at once),",
    Limit.AMPLIFICATION: "The handshake waits for the client at QUIC's amplification limit, since"
    " the server may send only three times what it has received,",
}


def sentence(result: Result, effect: Effect | None) -> str:
    """A clause about the result, such as "its first key share is refused"."""
    if effect is None or result.baseline is None:
        return UNKNOWN
    is_slower = effect.mean_ms > 0
    slower, faster = ("its", "the baseline's") if is_slower else ("the baseline's", "its")
    if effect.cause in (Cause.WINDOW, Cause.CLIENT_WINDOW):
        return _overflow(result if is_slower else result.baseline, effect.cause, slower)
    if effect.cause == Cause.AMPLIFICATION:
        return _over_allowance(result if is_slower else result.baseline, slower)
    if effect.cause == Cause.BYTES:
        more = abs(handshake_bytes(result) - handshake_bytes(result.baseline))
        return f"its handshake has {_about(more)} {'more' if is_slower else 'fewer'} bytes to send"
    if effect.cause == Cause.COMPUTATION:
        time = wording.milliseconds(abs(effect.mean_ms))
        return f"its handshake takes {time} {'more' if is_slower else 'less'} CPU time"
    return _SENTENCES[effect.cause].format(slower=slower, faster=faster)


def why_faster(explanations: Explanations, result: Result, change_ms: Estimate, metric: str) -> str:
    """Returns a short reason why the result is faster, or "" unless it is significantly faster."""
    if not change_ms.high < 0:
        return ""
    effect = explanations.reason(result, change_ms.value, metric)
    return _WHY_FASTER[effect.cause] if effect else UNKNOWN


def handshake_bytes(result: Result) -> float:
    return result.mean("handshake_bytes_up") + result.mean("handshake_bytes_down")


def _overflow(result: Result, cause: Cause, whose: str) -> str:
    end, direction, key = (
        ("server", "down", "initcwnd")
        if cause == Cause.WINDOW
        else ("client", "up", "client_initcwnd")
    )
    sent = (
        f"{whose} {end} sends {_about(result.mean(f'handshake_bytes_{direction}'))} handshake bytes"
    )
    window, mtu, ip = result.values_of((key, "mtu", "ip"))
    if window is None or mtu is None or ip is None:
        return f"{sent}, which overflow the initial window"
    segment_bytes = Link(rtt_ms=0, mtu=mtu, ip=ip).segment_bytes
    if result.columns["protocol"] == "h3":
        window_bytes = initial_window_bytes(segment_bytes)
        return f"{sent}, which overflow QUIC's initial window of {window_bytes:,} bytes"
    holds = window * segment_bytes
    return f"{sent}, and an initial window of {wording.counted(window, 'segment')} holds {holds:,}"


def _over_allowance(result: Result, whose: str) -> str:
    flight, allowance = (
        np.nanmin(result.measured(f"quic_{name}_bytes")) for name in ("flight", "allowance")
    )
    return (
        f"{whose} server has {_about(flight)} bytes to send, and QUIC's amplification limit allows"
        f" {allowance:,.0f}, three times what the client has sent"
    )


def _about(count: float) -> str:
    return f"about {round(count, -1):,.0f}"
