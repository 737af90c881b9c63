"""Experiments for the guest. They do not import pytest, which is slow to load there."""

import time
from pathlib import Path
from statistics import median

import lane_sharing
from lanes import in_sandbox, start_crew, transfer

from lastbyte.scenario import Link
from lastbyte.testbed.host.namespace import tool
from lastbyte.testbed.links import veth
from lastbyte.testbed.links.netem import KERNEL, PROBE_DELAY_US
from lastbyte.testbed.sweep import trial


def reshaping_ms(links, counts):
    """For pools of each size, the median time to reshape one lane and to check that it is empty."""
    times, built = {}, 0
    for count in counts:
        links.prepare(dict.fromkeys(range(built + 1, count + 1), Link(rtt_ms=1)))
        built = count
        reshapes = [
            _time_ms(links.prepare, {lane: Link(rtt_ms=lane + count, bandwidth_mbit=lane)})
            for lane in range(1, 32)
        ]
        checks = []
        for lane in range(1, 6):
            links._checked_at = -float("inf")
            checks.append(_time_ms(links.drained, [lane]))
        times[count] = median(reshapes), median(checks)
    return times


def _time_ms(function, argument):
    start = time.perf_counter()
    function(argument)
    return 1000 * (time.perf_counter() - start)


def experiments(plan):
    results = {"choice": trial.choose_back_end(plan)}
    [results["sharing"]] = lane_sharing.experiments("netem")
    crew, profile = start_crew("netem")
    results["probe"] = _lag_with_faulty_probes(crew, profile)
    [lane] = crew.lanes.acquire(
        [Link(rtt_ms=50, jitter_ms=10, loss_pct=3, uplink_mbit=10, queue=77)]
    )
    router, _ = crew.links._sides["path"]
    listing = router.query("tc", "qdisc", "show", "dev", f"lane{lane.number}")
    results["real_time"] = KERNEL, crew.real_time
    results["tc"] = [qdisc["options"] for qdisc in listing]
    results["reshaping"] = reshaping_ms(crew.links, (20, 200))
    yield results


def _lag_with_faulty_probes(crew, profile):
    """A handshake's lag when all is well, after a probe was lost, and when probes are late."""

    def handshake_lag_after(*settings):
        for each in settings:
            tool("tc", "-n", "crew-client-probe", *f"qdisc change dev lo root netem {each}".split())
            time.sleep(0.05)
        return transfer(crew, profile, Link(rtt_ms=20), 2, 0, 0.1)[1]["handshake_lag_ms"]

    on_time = f"delay {PROBE_DELAY_US}us"
    late = handshake_lag_after(f"delay {PROBE_DELAY_US + 200}us")
    return handshake_lag_after(on_time), handshake_lag_after("loss 100%", on_time), late


def with_short_backlog():
    assert Path("/run/guest").exists(), "this changes a setting of the whole kernel"
    Path("/proc/sys/net/core/netdev_max_backlog").write_text("0")  # room for one packet
    return in_sandbox(one_transfer)


def one_transfer():
    """TCP sends at least two segments at once, so the second finds the backlog full."""
    crew, profile = start_crew("netem")
    crew.links._has_configured_drops = True  # as after a lossy cell, so that gaps prove nothing
    before = veth.backlog_drops([0])
    [row] = transfer(crew, profile, Link(rtt_ms=20), 1, 20_000)
    yield veth.backlog_drops([0]) - before, "disturbed" in row
