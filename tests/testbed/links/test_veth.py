"""netem's lanes on this machine's own kernel and cores, with tbf in netem's place."""

import socket
import time

import lanes
import pytest
import tbf

from lastbyte.scenario import Link
from lastbyte.testbed.links import netem, veth
from lastbyte.testbed.links.base import SERVERS, address, route


def loss_free_transfers(count):
    tbf.replace_netem()
    crew, profile = lanes.start_crew("netem")
    rows = []
    for first in range(0, count, 250):
        link = Link(rtt_ms=0, placement="sender" if first % 1000 == 750 else "path")
        rows += lanes.transfer(crew, profile, link, 250)
    yield rows, crew.client.tcp_counters()["TCPOFOQueue"]


def test_loss_free_transfers_arrive_in_order(count=1000):
    """Without steering, two cores put about 40 segments of 1,000 transfers out of order."""
    rows, out_of_order = lanes.in_sandbox(loss_free_transfers, count)
    assert [row["status"] for row in rows] == ["ok"] * count
    assert (out_of_order, sum("disturbed" in row for row in rows)) == (0, 0)
    # With no delay on the link, TCP probes for loss after a stall of a few milliseconds.
    resent = [row for row in rows if row["retransmissions_down"] or row["retransmissions_up"]]
    assert [row for row in resent if row["lag_ms"] < 1] == []


def without_steering():
    tbf.replace_netem()
    veth.may_steer = lambda: False
    crew, profile = lanes.start_crew("netem")
    rows = lanes.transfer(crew, profile, Link(rtt_ms=0), 250, gap_s=0.004)
    yield len(rows), crew.links._cores, crew.client.tcp_counters()["TCPOFOQueue"]


def test_a_crew_that_may_not_steer_keeps_order_on_one_core():
    count, cores, out_of_order = lanes.in_sandbox(without_steering)
    assert (count, len(cores), out_of_order) == (250, 1, 0)


def gaps():
    tbf.replace_netem()
    crew, profile = lanes.start_crew("netem")
    [lane] = crew.lanes.acquire([Link(rtt_ms=0)])
    router, _ = crew.links._sides["path"]
    with lanes.listener(crew), lanes.client_socket(crew, lane) as client:
        before = crew.links.disturbed()
        client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
        server = address(SERVERS, lane.number)
        for _ in range(3):  # on a busy machine, TCP may resend the first before the second leaves
            router.batch("ip", [f"route replace blackhole {server}"])
            client.send(b"lost")
            time.sleep(0.005)
            router.batch("ip", [route(server, f"lane{lane.number}")])
            client.send(b"early")
            time.sleep(0.3)
    reports = [before, crew.links.disturbed(), crew.links.disturbed()]
    [row] = lanes.transfer(crew, profile, Link(rtt_ms=0, bandwidth_mbit=50, queue=5), 1)
    yield reports, row["retransmissions_down"], "disturbed" in row


def test_a_gap_is_reported_once_unless_a_full_queue_explains_it():
    reports, resent_past_full_queue, disturbed_by_full_queue = lanes.in_sandbox(gaps)
    assert reports == [set(), {1}, set()]
    assert resent_past_full_queue > 0
    assert not disturbed_by_full_queue


def drained_while_open_and_after(dual_stack):
    tbf.replace_netem()
    netem.DRAIN_CHECK_INTERVAL_S = 0
    crew, _ = lanes.start_crew("netem")
    used, _ = crew.lanes.acquire([Link(rtt_ms=0)] * 2)
    with lanes.listener(crew, dual_stack) as listener, lanes.client_socket(crew, used):
        accepted, _ = listener.accept()
        at_server = list(netem.connected(crew.server, ["198.18.0.1", "198.18.0.2"]))
        while_open = crew.links.drained([1, 2])
        accepted.close()
    time.sleep(0.2)
    yield at_server, while_open, crew.links.drained([1, 2])


@pytest.mark.parametrize("dual_stack", [False, True])
def test_a_lane_is_not_drained_while_the_server_has_a_socket_on_it(dual_stack):
    assert lanes.in_sandbox(drained_while_open_and_after, dual_stack) == (
        ["198.18.0.1"],
        {2},
        {1, 2},
    )
