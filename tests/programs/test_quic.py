"""Our HTTP/3 client and server under the sanitizers, against OpenSSL and aioquic, on loopback."""

import json
import random
import socket
import subprocess
import sys
from contextlib import ExitStack

import http3
import pytest
from processes import await_true

from lastbyte.scenario import Chain
from lastbyte.testbed.certificates import HOST_NAME, Issuer
from lastbyte.testbed.host.child import as_line, as_words

LOOPBACK = "127.0.0.1"
HYBRID = "X25519MLKEM768"
CIPHERS = ["TLS_AES_128_GCM_SHA256", "TLS_AES_256_GCM_SHA384", "TLS_CHACHA20_POLY1305_SHA256"]


@pytest.fixture(scope="module")
def chains(tmp_path_factory):
    http3.need_quic()
    issuer = Issuer(tmp_path_factory.mktemp("keys"))
    return {key: issuer.issue(Chain(key)) for key in ("mldsa44", "p256")}


def server_options(credentials, **more):
    files = {"chain": credentials.chain, "key": credentials.key}
    return {"protocol": "h3", "group": HYBRID, **files, **more}


def client_options(credentials, **more):
    return {"protocol": "h3", "group": HYBRID, "root": credentials.root, "host": HOST_NAME, **more}


def free_port():
    with socket.socket(type=socket.SOCK_DGRAM) as spare:
        spare.bind((LOOPBACK, 0))
        return spare.getsockname()[1]


@pytest.fixture
def start():
    """Starts `command(port)` for the length of the test, which it must survive."""

    def start_server(command):
        port = free_port()
        process = running.enter_context(subprocess.Popen(command(port)))
        running.callback(process.kill)
        processes.append(process)
        await_true(lambda: subprocess.check_output(["ss", "-Hlun", f"sport = :{port}"]), 20)
        return port

    processes = []
    with ExitStack() as running:
        yield start_server
        assert [process.poll() for process in processes] == [None] * len(processes)


@pytest.fixture
def our_server(start, sanitized):
    return lambda credentials, **more: start(
        lambda port: [
            sanitized / "lastbyte-server",
            *as_words(server_options(credentials, port=port, **more)),
        ]
    )


@pytest.fixture
def our_client(sanitized):
    def run_ours(port, credentials, **more):
        words = as_words(client_options(credentials, port=port, **more))
        command = [sanitized / "lastbyte-client", *words]
        return subprocess.run(command, capture_output=True, text=True, timeout=30, check=False)

    return run_ours


def last_row(result):
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout.splitlines()[-1])


@pytest.mark.parametrize(("cipher", "retry"), [(CIPHERS[1], True), (CIPHERS[2], False)])
def test_s_client_completes_a_hybrid_mldsa_handshake(our_server, openssl, chains, cipher, retry):
    own = chains["mldsa44"]
    port = our_server(own, cipher=cipher, **{"quic-retry": retry})
    command = [openssl, "s_client", "-quic", "-alpn", "h3", "-connect", f"{LOOPBACK}:{port}"]
    # It does not print the group over QUIC, so it may offer no other.
    command += ["-groups", HYBRID, "-CAfile", own.root, "-verify_hostname", HOST_NAME]
    said = subprocess.run(command, input=b"", capture_output=True, timeout=20, check=False).stdout
    for text in ("ALPN protocol: h3", "Peer signature type: mldsa44", "code: 0 (ok)", cipher):
        assert text.encode() in said


def test_aioquic_fetches_from_our_server(our_server, chains):
    own = chains["p256"]
    requests = [("GET", "/bytes/300000"), ("HEAD", "/bytes/0"), ("GET", "/"), ("PUT", "/bytes/1")]
    more_than_the_limit = [("GET", "/bytes/10")] * 120
    port = our_server(own, group="x25519")
    answers = http3.fetch(port, own.root, HOST_NAME, requests + more_than_the_limit)
    assert answers == [(200, 300000), (200, 0), (404, 0), (501, 0), *[(200, 10)] * 120, (200, 7)]


@pytest.mark.parametrize("retry", [False, True])
def test_our_client_fetches_from_aioquic(start, our_client, chains, retry):
    own = chains["p256"]
    peer = [sys.executable, http3.__file__, LOOPBACK]
    port = start(lambda port: [*peer, str(port), own.chain, own.key, *["retry"] * retry])
    asked = {"group": "x25519", "size": 200_000, "requests": 2, "initial-datagram": 1350}
    row = last_row(our_client(port, own, **asked, **{"quic-retry": retry}))
    assert (row["status"], row["negotiated_protocol"]) == ("ok", "h3")
    assert row.get("quic_allowance_bytes") == (None if retry else 3 * 1350)
    assert "QUIC's Retry" in our_client(port, own, **asked, **{"quic-retry": not retry}).stderr


def test_a_wrong_root_name_or_group_fails_and_the_server_goes_on(our_server, our_client, chains):
    own = chains["mldsa44"]
    port = our_server(own)
    for wrong, words in (
        ({"root": chains["p256"].root}, "untrusted"),
        ({"host": "other.test"}, "hostname"),
        ({"group": "x25519"}, "TLS alert 40"),
        ({"signature": "mldsa65"}, "asked for signature mldsa65"),
    ):
        result = our_client(port, own, **wrong)
        assert (result.returncode, result.stdout) == (1, "")
        assert words in result.stderr
    assert last_row(our_client(port, own, size=1))["status"] == "ok"


def test_a_response_larger_than_the_flow_window_arrives(our_server, our_client, chains):
    own = chains["p256"]
    assert last_row(our_client(our_server(own), own, size=8 << 20))["status"] == "ok"


def test_a_closed_port_is_a_refusal(our_client, chains):
    assert json.loads(our_client(free_port(), chains["p256"]).stdout)["status"] == "refused"


@pytest.mark.parametrize(
    "option", [{"initial-datagram": 1473}, {"resumption": "0rtt"}, {"congestion": "vegas"}]
)
def test_an_option_that_quic_lacks_is_refused(our_client, chains, option):
    assert our_client(free_port(), chains["p256"], **option).returncode == 2


@pytest.mark.parametrize("retry", [False, True])
def test_the_server_survives_garbled_datagrams(our_server, our_client, chains, retry):
    own, more = chains["p256"], {"quic-retry": retry}
    with socket.socket(type=socket.SOCK_DGRAM) as catcher:
        catcher.bind((LOOPBACK, 0))
        our_client(catcher.getsockname()[1], own, timeout=1)
        hello = catcher.recv(2000)
    port, draw = our_server(own, **more), random.Random(1)
    for _ in range(300):
        garbled = bytearray(draw.choice([hello, hello[: draw.randrange(1, 1200)], hello * 3]))
        garbled[draw.randrange(min(30, len(garbled)))] = draw.randrange(256)
        with socket.socket(type=socket.SOCK_DGRAM) as sender:
            sender.sendto(garbled, (LOOPBACK, port))
    assert last_row(our_client(port, own, size=1, **more))["status"] == "ok"


@pytest.mark.parametrize(
    "more", [{}, {"quic-retry": True, "cipher": CIPHERS[2]}, {"resumption": "ticket"}], ids=str
)
def test_the_packet_path_under_the_fuzzer(sanitized, chains, more):
    own = chains["mldsa44"]
    profiles = [as_line(options(own, **more)) for options in (client_options, server_options)]
    command = [sanitized / "fuzz_quic", *profiles, "1", "200"]
    completed = json.loads(subprocess.check_output(command, timeout=120))
    assert completed["harmed"] == 100
    assert 0 < completed["mutated"] < 100
