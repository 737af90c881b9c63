"""Long transfers on `tun` are delivered in merged frames, and take the time that they would."""

import re
from pathlib import Path

import pytest
from sweeps import sweep, write_scenario

from lastbyte.errors import LastbyteError
from lastbyte.scenario import Link, load
from lastbyte.testbed.ends.profiles import issue_profiles
from lastbyte.testbed.host import sandbox
from lastbyte.testbed.links import TunLinks, tun
from lastbyte.testbed.sweep import pace
from lastbyte.testbed.sweep.crew import Crew
from lastbyte.testbed.sweep.job import Job

PLAIN = "configs: {plain: {group: x25519, chain: p256}}\n"


def downloads(scenario):
    """The fastest of three, and how many frames the client got, with and without merging."""
    [profile] = issue_profiles(scenario.cells, Path())
    for name, merges in (("merged", tun.MERGES_PER_ROUND_TRIP), ("single", 10**9)):
        tun.MERGES_PER_ROUND_TRIP = merges
        crew = Crew(name, pace.crew_cores()[0], TunLinks, [profile], scenario)
        rows = crew.complete([Job.of(profile, scenario, profile.cell, n, 1.0) for n in range(3)])
        [device] = crew.client.query("ip", "-statistics", "link", "show", "path")
        crew.close()
        yield min(row["ttlb_ms"] for row in rows), device["stats64"]["rx"]["packets"] / 3


def test_merging_saves_frames_and_keeps_the_time(tmp_path, importable):
    text = PLAIN + "grid: {rtt: 35ms, bandwidth: 100Mbit, size: 10MB}"
    scenario = load(str(write_scenario(tmp_path, text)))
    (merged_ms, merged), (single_ms, single) = sandbox.stream(downloads, scenario)
    assert single > 10e6 / 1448 > 3 * merged
    assert merged_ms == pytest.approx(single_ms, rel=0.02)


def test_a_slower_link_merges_nothing_until_it_has_a_queue(tmp_path, importable):
    text = PLAIN + "grid: {rtt: 20ms, bandwidth: 100Mbit, size: 400KB}"
    scenario = load(str(write_scenario(tmp_path, text)))
    (_, merged), (_, single) = sandbox.stream(downloads, scenario)
    assert merged == pytest.approx(single, abs=10)


def test_a_response_that_ends_with_a_full_segment_is_not_early(tmp_path):
    # With its header and records, the longer response is exactly 43 segments. Each takes 19 ms.
    link = "rtt: 640ms, bandwidth: 650kbit, initcwnd: 100"
    text = PLAIN + f"samples: 1\ngrid: {{{link}, size: [62045, 62046]}}"
    shorter, longer = sweep(tmp_path, text, link="tun").ttlb_ms
    assert longer == pytest.approx(shorter, abs=9)


@pytest.mark.parametrize(
    "keys",
    [{"loss_pct": 0.1}, {"jitter_ms": 1}, {"congestion": "bbr"}, {"uplink_mbit": 10}],
    ids=str,
)
def test_nothing_is_merged_where_each_ack_counts(keys):
    assert tun.merge_within_ms(Link(rtt_ms=32)) == 1
    assert tun.merge_within_ms(Link(rtt_ms=32, **keys)) == 0


def test_a_link_that_is_too_fast_is_refused_with_advice_that_works(tmp_path):
    text = PLAIN + "samples: 3\ngrid: {rtt: 0.2ms, bandwidth: 100Gbit, size: 30MB}\n"
    with pytest.raises(LastbyteError, match="faster than this machine can carry") as refusal:
        sweep(tmp_path, text, link="tun")
    [share] = re.findall(r"lag_budget.share=(\d+%)", str(refusal.value))
    assert len(sweep(tmp_path, f"{text}lag_budget: {{share: {share}}}", link="tun")) == 3
