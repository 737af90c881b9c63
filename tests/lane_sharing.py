"""What a lane promises, on either back end: all its flows share it, and it starts empty."""

import socket
import time
from contextlib import suppress
from itertools import pairwise

from lanes import PORT, client_socket, listener, start_crew

from lastbyte.scenario import Link
from lastbyte.testbed.links.base import CLIENTS, SERVERS, address
from lastbyte.testbed.sweep.crew import Job

PLACEMENTS = ("path", "sender")
RTT_MS, BYTES_PER_S = 40, 500_000
DATAGRAM, DATAGRAMS = bytes(1000), 50
FLOW_BYTES = len(DATAGRAM) * DATAGRAMS


def experiments(back_end):
    crew, profile = start_crew(back_end, "sharing")
    outcomes = {
        placement: {
            "shared": _share(crew, profile, placement),
            "left": _leave_datagrams_behind(crew, profile, placement),
            "bursts": _lose_in_bursts(crew, profile, placement),
        }
        for placement in PLACEMENTS
    }
    crew.close()
    yield outcomes


def _hold(crew, profile, lane, seconds):
    crew.start_on([lane], [Job(profile, lane.link, 0, 1000 * seconds, 0, only_holds=True)])
    time.sleep(0.1)


def _await_release(crew):
    while not list(crew.collect()):
        time.sleep(0.01)


def _bound(end, network, lane):
    with end.entered():
        made = socket.socket(type=socket.SOCK_DGRAM)
    made.bind((address(network, lane.number), PORT))
    made.settimeout(10)
    return made


def _share(crew, profile, placement):
    """The round trip of each of four flows, and the time in which all four get 50 KB."""
    link = Link(rtt_ms=RTT_MS, bandwidth_mbit=4, initcwnd=50, placement=placement)
    [lane] = crew.lanes.acquire([link])
    _hold(crew, profile, lane, 1.2)
    with listener(crew) as accepting, _bound(crew.server, SERVERS, lane) as udp_server:
        marks, clients = [time.monotonic()], []
        for _ in range(3):
            clients.append(client_socket(crew, lane))
            marks.append(time.monotonic())
        udp_client = client_socket(crew, lane, socket.SOCK_DGRAM)
        udp_client.send(b"ping")
        udp_server.sendto(*udp_server.recvfrom(4))
        udp_client.recv(4)
        marks.append(time.monotonic())

        servers = [accepting.accept()[0] for _ in clients]
        for server in servers:
            server.sendall(bytes(FLOW_BYTES))
        for _ in range(DATAGRAMS):
            udp_server.sendto(DATAGRAM, udp_client.getsockname())
        for client in [*clients, udp_client]:
            with client, client.makefile("rb") as stream:
                assert len(stream.read(FLOW_BYTES)) == FLOW_BYTES
        marks.append(time.monotonic())
    _await_release(crew)
    return [1000 * (later - earlier) for earlier, later in pairwise(marks)]


def _leave_datagrams_behind(crew, profile, placement):
    """How many datagrams had arrived when their sample ended, and how many reached the next."""
    link = Link(rtt_ms=RTT_MS, bandwidth_mbit=0.3, placement=placement)
    [lane] = crew.lanes.acquire([link])
    with _bound(crew.client, CLIENTS, lane) as client, _bound(crew.server, SERVERS, lane) as server:
        _hold(crew, profile, lane, 0.4)
        for _ in range(DATAGRAMS):  # 1.4 seconds' worth
            server.sendto(DATAGRAM, client.getsockname())
        _await_release(crew)
        in_time = len(_waiting(client))
        for _ in range(100):
            if crew.lanes.acquire([link]) == [lane]:
                break
            time.sleep(0.1)
        else:
            raise AssertionError("the lane never came back")
        _waiting(client)
        _hold(crew, profile, lane, 0.3)
        _await_release(crew)
        return in_time, len(_waiting(client))


def _lose_in_bursts(crew, profile, placement):
    """For each of 60 samples, a character for each of its datagrams: x if it was lost."""
    link = Link(rtt_ms=2, loss_pct=20, loss_burst=4, placement=placement)
    held = crew.lanes.acquire([link] * 60)
    jobs = [Job(profile, link, 0, 1500, 0, seed, only_holds=True) for seed in range(len(held))]
    crew.start_on(held, jobs)
    time.sleep(0.2)
    clients = [_bound(crew.client, CLIENTS, lane) for lane in held]
    for lane, client in zip(held, clients, strict=True):
        with _bound(crew.server, SERVERS, lane) as server:
            for number in range(DATAGRAMS):
                server.sendto(bytes([number]), client.getsockname())
    finished = 0
    while (finished := finished + len(crew.collect())) < len(held):
        time.sleep(0.05)
    arrivals = [_waiting(client) for client in clients]
    return ["".join(".x"[bytes([n]) not in each] for n in range(DATAGRAMS)) for each in arrivals]


def _waiting(receiver):
    receiver.setblocking(False)
    datagrams = []
    with suppress(BlockingIOError):
        while True:
            datagrams.append(receiver.recv(len(DATAGRAM)))
    return datagrams
