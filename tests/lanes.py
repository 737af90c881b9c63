"""Experiments on lanes. Each is a generator that runs inside a sandbox, here or in the guest."""

import os
import socket
import sys
import time
from pathlib import Path
from statistics import median
from unittest import mock

from lastbyte.scenario import Link, load
from lastbyte.testbed.ends.profiles import issue_profiles
from lastbyte.testbed.host import sandbox
from lastbyte.testbed.links import BACK_ENDS
from lastbyte.testbed.links.base import CLIENTS, SERVERS, address
from lastbyte.testbed.sweep import pace, trial
from lastbyte.testbed.sweep.crew import Crew, Job

PORT = 9000


def in_sandbox(experiment, *arguments):
    """The sandbox imports the experiment's module, so it needs this process's path."""
    with mock.patch.dict(os.environ, PYTHONPATH=":".join(sys.path)):
        [result] = sandbox.stream(experiment, *arguments)
    return result


def start_crew(back_end, name="crew"):
    [profile] = issue_profiles(load(str(trial.SCENARIO)).cells, Path())
    return Crew(name, pace.crew_cores()[0], BACK_ENDS[back_end], [profile]), profile


def transfer(crew, profile, link, count, size=200 * 1024, gap_s=0.002):
    return crew.complete([Job(profile, link, size, 20_000, gap_s) for _ in range(count)])


def client_socket(crew, lane, kind=socket.SOCK_STREAM):
    with crew.client.entered():
        made = socket.socket(type=kind)
    made.settimeout(10)
    made.bind((address(CLIENTS, lane.number), 0))
    made.connect((address(SERVERS, lane.number), PORT))
    return made


def listener(crew, dual_stack=False):
    family = socket.AF_INET6 if dual_stack else socket.AF_INET
    with crew.server.entered():
        return socket.create_server(("", PORT), family=family, dualstack_ipv6=dual_stack)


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


def on_real_netem(plan):
    results = {"choice": trial.choose_back_end(plan)}
    crew, _ = start_crew("netem")
    [lane] = crew.lanes.acquire(
        [Link(rtt_ms=50, jitter_ms=10, loss_pct=3, uplink_mbit=10, queue=77)]
    )
    router, _ = crew.links._sides["path"]
    listing = router.query("tc", "qdisc", "show", "dev", f"lane{lane.number}")
    results["tc"] = [qdisc["options"] for qdisc in listing]
    results["reshaping"] = reshaping_ms(crew.links, (40, 400))
    yield results


def with_short_backlog():
    assert Path("/run/guest").exists(), "this changes a setting of the whole kernel"
    Path("/proc/sys/net/core/netdev_max_backlog").write_text("8")
    return in_sandbox(small_and_large_bursts)


def small_and_large_bursts():
    crew, profile = start_crew("netem")
    crew.links._has_configured_drops = True  # as after a lossy cell, so that gaps prove nothing
    outcomes = []
    for size in (0, 60_000):
        [row] = transfer(crew, profile, Link(rtt_ms=20, initcwnd=40), 1, size)
        outcomes.append((row["retransmissions_down"], crew.links.disturbed()))
    yield outcomes
