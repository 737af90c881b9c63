"""An independent HTTP/3 client and server, on aioquic.

As a program it is the server: http3.py ADDRESS PORT CHAIN KEY [retry]
"""

import asyncio
import sys

from aioquic.asyncio import QuicConnectionProtocol, connect, serve
from aioquic.h3.connection import H3Connection
from aioquic.h3.events import DataReceived, HeadersReceived
from aioquic.quic.configuration import QuicConfiguration


def need_quic():
    import pytest

    from lastbyte import programs

    if not programs.has_quic():
        pytest.skip("needs h3: make quic build sanitized")


class Server(QuicConnectionProtocol):
    http = None

    def quic_event_received(self, event):
        if self.http is None and self._quic._handshake_complete:
            self.http = H3Connection(self._quic)
        for request in self.http.handle_event(event) if self.http else ():
            if isinstance(request, HeadersReceived):
                size = int(dict(request.headers)[b":path"].rpartition(b"/")[2])
                self.http.send_headers(request.stream_id, [(b":status", b"200")])
                self.http.send_data(request.stream_id, bytes(size), end_stream=True)


class Client(QuicConnectionProtocol):
    def __init__(self, *arguments, **options):
        super().__init__(*arguments, **options)
        self.http, self.answers = H3Connection(self._quic), {}

    async def ask(self, method, path):
        """The status, and the size of the body."""
        stream = self._quic.get_next_available_stream_id()
        fields = {":method": method, ":scheme": "https", ":authority": "host", ":path": path}
        headers = [(name.encode(), value.encode()) for name, value in fields.items()]
        self.answers[stream] = answer = {"size": 0, "done": asyncio.Event()}
        self.http.send_headers(stream, headers, end_stream=True)
        self.transmit()
        await answer["done"].wait()
        return answer["status"], answer["size"]

    def quic_event_received(self, event):
        for part in self.http.handle_event(event):
            answer = self.answers[part.stream_id]
            if isinstance(part, DataReceived):
                answer["size"] += len(part.data)
            else:
                answer["status"] = int(dict(part.headers)[b":status"])
            if part.stream_ended:
                answer["done"].set()


def fetch(port, root, host, requests, **settings):
    """Makes the requests at once, and then one more after a key update."""

    async def converse():
        configuration = QuicConfiguration(alpn_protocols=["h3"], server_name=host, **settings)
        configuration.load_verify_locations(root)
        options = {"configuration": configuration, "create_protocol": Client}
        async with connect("127.0.0.1", port, **options) as client:
            answers = await asyncio.gather(*(client.ask(*request) for request in requests))
            client.request_key_update()
            return [*answers, await client.ask("GET", "/bytes/7")]

    return asyncio.run(asyncio.wait_for(converse(), 20))


async def main(address, port, chain, key, *flags):
    configuration = QuicConfiguration(is_client=False, alpn_protocols=["h3"])
    configuration.load_cert_chain(chain, key)
    options = {"configuration": configuration, "create_protocol": Server, "retry": bool(flags)}
    await serve(address, int(port), **options)
    await asyncio.Event().wait()


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
