"""Times plain TCP over netem in the guest kernel, for tests/reference.py.

It uses none of the testbed's links or programs, so that it can serve as a check on them.
"""

import socket
import time
from concurrent.futures import ThreadPoolExecutor

from lastbyte.testbed.host.namespace import Namespace

FLIGHTS = {"classical": (250, 3000), "pq": (1450, 18000)}
"""The bytes of the client's hello, and of the server's answer."""
REQUEST_BYTES = 150  # the client's Finished and its request
RTTS_MS = (35, 200)
SIZES = (0, 50 * 1024, 200 * 1024)
SERVER = ("10.0.0.2", 4433)


def measure() -> dict[tuple[str, int], tuple[float, ...]]:
    client, server = Namespace("client"), Namespace("server")
    client.batch("ip", ["link add wire type veth peer wire netns server"])
    for end, own, peer in ((client, 1, 2), (server, 2, 1)):
        end.configure({"ipv4/tcp_no_metrics_save": "1"})
        route = f"route add 10.0.0.{peer} dev wire initcwnd 20 congctl cubic"
        end.batch("ip", [f"address add 10.0.0.{own} dev wire", "link set wire arp off up", route])
        end.batch("ip", ["link set wire address 02:00:00:00:00:01"])
    _time_ms(client, server, FLIGHTS["pq"], 1)  # the first connection also loads code
    times = {}
    for rtt_ms in RTTS_MS:
        for end in (client, server):
            end.batch("tc", [f"qdisc replace dev wire root netem rate 1mbit delay {rtt_ms / 2}ms"])
        for name, flights in FLIGHTS.items():
            times[name, rtt_ms] = tuple(_time_ms(client, server, flights, size) for size in SIZES)
    return times


def _time_ms(client: Namespace, server: Namespace, flights: tuple[int, int], size: int) -> float:
    """A size of 0 is the handshake alone."""
    exchanges = [flights, (REQUEST_BYTES, size)] if size else [flights]
    with server.entered():
        listener = socket.create_server(SERVER)
    with client.entered():
        connection = socket.socket()
    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
    with ThreadPoolExecutor() as pool, listener, connection, connection.makefile("rb") as stream:
        pool.submit(_serve, listener, exchanges)
        time.sleep(1)  # for the last connection's packets to leave the link
        start = time.perf_counter()
        connection.connect(SERVER)
        for up, down in exchanges:
            connection.sendall(bytes(up))
            stream.read(down)
        return round(1000 * (time.perf_counter() - start), 1)


def _serve(listener: socket.socket, exchanges: list[tuple[int, int]]) -> None:
    connection, _ = listener.accept()
    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
    with connection, connection.makefile("rb") as stream:
        for up, down in exchanges:
            stream.read(up)
            connection.sendall(bytes(down))
        stream.read()
