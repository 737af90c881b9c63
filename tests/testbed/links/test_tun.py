"""Real connections over our own link."""

import socket
from pathlib import Path

import dpkt
import lane_sharing
import lanes
import link_keys
import pytest
import reference
from sweeps import ANY_LAG, sweep, write_scenario

from lastbyte.errors import LastbyteError
from lastbyte.scenario import Link, load
from lastbyte.testbed.ends.profiles import issue_profiles
from lastbyte.testbed.host import sandbox, tcp
from lastbyte.testbed.links import TunLinks
from lastbyte.testbed.links.tun import RING_PACKETS
from lastbyte.testbed.sweep import measuring as sweep_module
from lastbyte.testbed.sweep import pace
from lastbyte.testbed.sweep.crew import Crew
from lastbyte.testbed.sweep.job import Job
from lastbyte.testbed.sweep.plan import Plan, Sample

PLAIN = "configs: {plain: {group: x25519, chain: {key: p256, intermediates: 0}}}\n"


@pytest.fixture(scope="module")
def samples(tmp_path_factory):
    return sweep(tmp_path_factory.mktemp("keys"), link_keys.SCENARIO, link="tun")


class TestLinkKeys(link_keys.LinkKeys):
    pass


@pytest.fixture(scope="module")
def outcomes():
    return lanes.in_sandbox(lane_sharing.experiments, "tun")


class TestLaneSharing(link_keys.LaneSharing):
    pass


def test_meets_the_times_of_real_netem(tmp_path):
    reference.assert_met(sweep(tmp_path, reference.SCENARIO, link="tun"))


def test_loss_takes_its_share_each_way_and_repeats_by_seed(tmp_path):
    text = f"{PLAIN}{ANY_LAG}samples: 400\ntimeout: 500ms\ngrid: {{rtt: 10ms, loss: 20%}}\n"

    def connected(seed):
        samples = sweep(tmp_path, f"{text}seed: {seed}", link="tun")
        return set(samples[samples.tcp_ms.notna()]["sample"])

    first = connected(1)
    assert len(first) / 400 == pytest.approx(0.8 * 0.8, abs=0.08)
    assert connected(1) == first
    assert connected(2) != first


def test_jitter_has_the_spread_of_its_distribution(tmp_path):
    grid = "grid: {rtt: 200ms, jitter: 40ms, jitter_distribution: [uniform, normal, pareto]}"
    samples = sweep(tmp_path, f"{PLAIN}{ANY_LAG}samples: 300\n{grid}", link="tun")
    times = samples.groupby("jitter_distribution").tcp_ms
    both_ways = 20 * 2**0.5
    assert times.std()["normal"] == pytest.approx(both_ways, rel=0.15)
    assert times.std()["uniform"] == pytest.approx(both_ways / 3**0.5, rel=0.15)
    assert times.skew()["pareto"] > 1 > times.skew()["normal"]


def test_a_socket_that_uses_another_setting_is_an_error():
    tcp.verify({"server_tcp": ["cubic", 1500, 10]}, Link(rtt_ms=10))
    with pytest.raises(LastbyteError, match="did not take"):
        tcp.verify({"server_tcp": ["bbr", 1500, 10]}, Link(rtt_ms=10))


def test_an_unknown_congestion_control_is_refused_at_the_start(tmp_path):
    with pytest.raises(LastbyteError, match=r"scenario.yaml:2: congestion: .*cubic"):
        sweep(tmp_path, f"{PLAIN}grid: {{rtt: 10ms, congestion: nonesuch}}", link="tun")


def server_payloads(scenario):
    [profile] = issue_profiles(scenario.cells, Path())
    crew = Crew("crew", pace.crew_cores()[0], TunLinks, [profile])
    with crew.client.entered():
        tap = socket.socket(socket.AF_PACKET, socket.SOCK_RAW, socket.htons(0x0800))
    [row] = crew.complete([Job(profile, Link(rtt_ms=50), 0, 5000, 0)])
    tap.settimeout(0.1)
    sizes = []
    with tap, pytest.raises(TimeoutError):
        while True:
            sizes.append(len(dpkt.ethernet.Ethernet(tap.recv(65536)).ip.tcp.data))
    yield row["handshake_bytes_down"], [size for size in sizes if size]


def test_a_small_server_flight_is_one_packet(tmp_path, importable):
    scenario = load(str(write_scenario(tmp_path, f"{PLAIN}grid: {{rtt: 50ms}}")))
    [(flight, packets)] = sandbox.stream(server_payloads, scenario)
    assert packets == [flight]


def on_three_crews(order):
    cores = pace.crew_cores()[0]
    pace.crew_cores = lambda: [cores] * 3
    starts = []
    start = Crew.start
    Crew.start = lambda crew, jobs: (starts.extend([crew] * len(jobs)), start(crew, jobs))
    yield [event for event in sweep_module._sweep(order, 10**8) if isinstance(event, Sample)]
    yield len(set(starts))


def test_more_cores_share_the_samples_out(tmp_path, importable):
    text = f"{PLAIN}{ANY_LAG}samples: 1500\ngrid: {{rtt: 100ms}}"
    order = Plan.whole(load(str(write_scenario(tmp_path, text))), "tun")
    samples, crews_used = sandbox.stream(on_three_crews, order)
    assert sorted(sample.measured["sample"] for sample in samples) == list(range(1500))
    assert crews_used == 3


def test_a_sweep_is_clean_under_the_sanitizers(tmp_path, sanitized):
    samples = sweep(
        tmp_path,
        """
samples: 15
timeout: 1500ms
lag_budget: {floor: 200ms}
configs:
  plain: {group: X25519MLKEM768, chain: mldsa44}
  early: {group: x25519, chain: p256, resumption: 0rtt}
grid:
  {rtt: 20ms, loss: [0%, 15%], jitter: 5ms, queue: 8, placement: [path, sender], size: 200KB}
""",
        link="tun",
    )
    assert len(samples) == 8 * 15
    assert set(samples.status) == {"ok", "timeout"}


def with_a_short_ring():
    crew, profile = lanes.start_crew("tun")
    full_queue = Link(rtt_ms=10, queue=4, placement="sender")
    burst = Link(rtt_ms=10, initcwnd=40)
    reports = []
    for ring, link in ((RING_PACKETS, burst), (RING_PACKETS, full_queue), (1, burst)):
        crew.server.batch("ip", [f"link set path txqueuelen {ring}"])
        rows = lanes.transfer(crew, profile, link, 5, 60_000)
        reports.append(any("disturbed" in row for row in rows))
    yield reports


def test_a_drop_in_the_device_is_reported_and_a_full_queue_is_not():
    assert lanes.in_sandbox(with_a_short_ring) == [False, False, True]
