"""Our client and server against OpenSSL's tools and a stock HTTP client, on loopback."""

import http.client
import json
import socket
import ssl
import subprocess
import sys
import time
from contextlib import ExitStack

import pytest

from lastbyte import programs
from lastbyte.errors import LastbyteError
from lastbyte.scenario import Chain
from lastbyte.scenario.catalog import BUNDLED
from lastbyte.testbed.certificates import HOST_NAME, Issuer
from lastbyte.testbed.host.child import as_words

LOOPBACK = "127.0.0.1"
HYBRID = "X25519MLKEM768"
SIZE = 50_000
REQUEST = f"GET /bytes/{SIZE} HTTP/1.1\r\nHost: {HOST_NAME}\r\nConnection: close\r\n\r\n".encode()


@pytest.fixture(scope="module")
def issuer(tmp_path_factory):
    return Issuer(tmp_path_factory.mktemp("keys"))


@pytest.fixture(scope="module")
def own(issuer):
    return issuer.issue(Chain("mldsa44", ocsp=True))


@pytest.fixture(params=["", "-openssl"], ids=["s2n", "openssl"])
def ours(request):
    """The command line of our client or server, on each stack in turn."""
    if request.param:
        try:
            programs.find("lastbyte-client-openssl")
        except LastbyteError as error:
            pytest.skip(str(error))
    return lambda end, options: [
        programs.find(f"lastbyte-{end}{request.param}"),
        *as_words({"group": HYBRID, **options}),
    ]


@pytest.fixture
def start(tmp_path):
    """Starts `command(port)` for the length of the test, and gives the port once it listens."""

    def start_server(command):
        with socket.create_server((LOOPBACK, 0)) as spare:
            port = spare.getsockname()[1]
        process = running.enter_context(
            subprocess.Popen(command(port), cwd=tmp_path, stdin=subprocess.PIPE)
        )
        running.callback(process.kill)
        for _ in range(1000):
            with socket.socket() as probe:
                if probe.connect_ex((LOOPBACK, port)) == 0:
                    return port
            assert process.poll() is None
            time.sleep(0.01)
        pytest.fail("the server never listened")

    with ExitStack() as running:
        yield start_server


@pytest.fixture
def our_server(ours, start, own):
    def start_ours(credentials=own, **options):
        files = {"chain": credentials.chain, "key": credentials.key, "ocsp": credentials.ocsp}
        return start(lambda port: ours("server", {"port": port, **files, **options}))

    return start_ours


@pytest.fixture
def s_server(openssl, start, own, tmp_path):
    (tmp_path / "bytes").mkdir()
    header = f"HTTP/1.1 200 OK\r\nContent-Length: {SIZE}\r\n\r\n".encode()
    for size, response in (
        (SIZE, header + bytes(SIZE)),
        (1, header.replace(b"50000", b"1") + b"x"),
    ):
        (tmp_path / f"bytes/{size}").write_bytes(response)
    issuers = own.chain.read_text().split("-----END CERTIFICATE-----\n", 1)[1]
    (tmp_path / "issuers.pem").write_text(issuers)
    command = [openssl, "s_server", "-HTTP", "-groups", HYBRID, "-status_file", own.ocsp]
    command += ["-cert", own.chain, "-cert_chain", "issuers.pem", "-key", own.key]
    return lambda *more: start(lambda port: [*command, "-accept", f"{LOOPBACK}:{port}", *more])


@pytest.fixture
def our_client(ours, own):
    def run_ours(port, **options):
        given = {"port": port, "root": own.root, "host": HOST_NAME, "size": SIZE, **options}
        command = ours("client", {name.replace("_", "-"): given[name] for name in given})
        return subprocess.run(command, capture_output=True, text=True, timeout=20, check=False)

    return run_ours


@pytest.fixture
def s_client(openssl, own):
    def run_s_client(port, *more, group=HYBRID, root=own.root, host=HOST_NAME, request=REQUEST):
        command = [openssl, "s_client", "-connect", f"{LOOPBACK}:{port}", "-groups", group]
        command += ["-CAfile", root, "-verify_hostname", host, "-verify_return_error", "-ign_eof"]
        return subprocess.run(
            [*command, *more], input=request, capture_output=True, timeout=20, check=False
        )

    return run_s_client


def last_row(result):
    assert result.returncode == 0, result.stderr
    row = json.loads(result.stdout.splitlines()[-1])
    assert (row["status"], row["negotiated_group"]) == ("ok", HYBRID)
    return row


def assert_served(result, *said):
    assert result.returncode == 0, result.stderr
    for text in (f"Content-Length: {SIZE}", "Verify return code: 0 (ok)", *said):
        assert text.encode() in result.stdout
    assert len(result.stdout) > SIZE


def test_s_client_fetches_from_our_server(our_server, s_client):
    result = s_client(our_server(), "-status")
    group, signature = f"Negotiated TLS1.3 group: {HYBRID}", "Peer signature type: mldsa44"
    assert_served(result, group, signature, "Cert Status: good")


def test_s_client_is_asked_to_retry_and_for_its_chain(our_server, s_client, issuer):
    client = issuer.issue(Chain("mldsa44", intermediates=0), role="client")
    port = our_server(root=client.root)
    identity = ["-cert", client.chain, "-key", client.key]
    result = s_client(port, "-msg", *identity, group=f"x25519:{HYBRID}")
    assert_served(result, "CertificateRequest")
    assert result.stdout.count(b"], ClientHello") == 2
    assert b"HTTP/1.1 200" not in s_client(port).stdout


def test_s_client_gets_an_answer_to_early_data(our_server, s_client, tmp_path):
    port, ticket, early = our_server(resumption="0rtt"), tmp_path / "ticket", tmp_path / "early"
    assert_served(s_client(port, "-sess_out", ticket))
    early.write_bytes(REQUEST.replace(b"Connection: close\r\n", b""))
    closing = REQUEST.replace(str(SIZE).encode(), b"1")
    result = s_client(port, "-sess_in", ticket, "-early_data", early, request=closing)
    assert_served(result, "Early data was accepted", "Content-Length: 1\r\n")


def test_s_client_fails_with_a_wrong_root_host_name_or_group(our_server, s_client, issuer):
    port = our_server()
    for wrong, cause in (
        ({"root": issuer.issue(Chain("p256")).root}, b"unable to get local issuer"),
        ({"host": "other.test"}, b"hostname mismatch"),
        ({"group": "x25519"}, b"handshake failure"),
    ):
        result = s_client(port, **wrong)
        assert result.returncode != 0
        assert cause in result.stderr
        assert b"HTTP/1.1 200" not in result.stdout
    assert_served(s_client(port))


@pytest.mark.parametrize(
    "options",
    [{}, {"first_share": "x25519"}, {"resumption": "ticket"}, {"hello_padding": 20_000}],
    ids=str,
)
def test_our_client_fetches_from_s_server(s_server, our_client, own, options):
    row = last_row(our_client(s_server("-alpn", "http/1.1"), ocsp=own.ocsp, **options))
    assert row["negotiated_signature"] == ("none" if "resumption" in options else "mldsa44")


def test_our_client_proves_its_identity_to_s_server(s_server, our_client, issuer):
    client = issuer.issue(Chain("mldsa44"), role="client")
    port = s_server("-Verify", "2", "-verify_return_error", "-CAfile", client.root)
    row = last_row(our_client(port, chain=client.chain, key=client.key))
    assert row["handshake_bytes_up"] > client.der_bytes


def test_our_client_fails_with_a_wrong_root_host_name_or_group(s_server, our_client, issuer):
    port = s_server()
    for wrong, causes in (
        ({"root": issuer.issue(Chain("p256")).root}, ["untrusted"]),
        ({"host": "other.test"}, ["hostname"]),
        ({"group": "x25519"}, ["alert 40", "handshake failure"]),
    ):
        result = our_client(port, **wrong)
        assert (result.returncode, result.stdout) == (1, "")
        assert any(cause in result.stderr for cause in causes), result.stderr
    last_row(our_client(port))


@pytest.mark.parametrize(
    ("guess", "group"),
    [("x25519", HYBRID), (HYBRID, "x25519"), ("x25519", "secp384r1"), (HYBRID, "MLKEM1024")],
)
def test_a_server_that_takes_the_guess_is_named_as_the_cause(s_server, our_client, guess, group):
    result = our_client(s_server("-groups", f"{guess}:{group}"), group=group, first_share=guess)
    assert f"asked for group {group}, but the server chose {guess}" in result.stderr


def test_a_server_is_held_to_the_protocol(s_server, our_client):
    result = our_client(s_server(), protocol="h2")
    assert "asked for protocol h2, but the server chose h1" in result.stderr
    assert (result.returncode, result.stdout) == (1, "")


@pytest.mark.parametrize("resumption", ["none", "ticket", "0rtt"])
@pytest.mark.parametrize("protocol", ["h1", "h2"])
def test_requests_share_a_connection(sanitized, our_server, our_client, protocol, resumption):
    options = {"protocol": protocol, "resumption": resumption}
    row = last_row(our_client(our_server(**options), requests=200, size=70_000, **options))
    assert (row["negotiated_protocol"], row["connections"]) == (protocol, 1)


def test_curl_fetches_several_bodies_at_once_over_http2(sanitized, our_server, issuer, tmp_path):
    classical = issuer.issue(Chain("rsa2048"))
    port = our_server(classical, group="x25519", protocol="h2")
    command = ["curl", "-s", "--http2", "--parallel", "--noproxy", "*", "--cacert", classical.root]
    command += ["--resolve", f"{HOST_NAME}:{port}:{LOOPBACK}", "-o", tmp_path / "#1"]
    command += ["-w", "%{http_version} %{http_code} %{size_download} %{num_connects}\n"]
    url = f"https://{HOST_NAME}:{port}/bytes/{{0,1,5000000,x}}"
    lines = subprocess.check_output([*command, url], text=True, timeout=20).splitlines()
    assert sorted(lines) == ["2 200 0 1", "2 200 1 0", "2 200 5000000 0", "2 404 0 0"]


def test_our_client_fails_at_our_server_of_another_group(our_server, our_client):
    result = our_client(our_server(), group="x25519")
    assert (result.returncode, result.stdout) == (1, "")
    assert "alert" in result.stderr


def test_a_stock_http_client_keeps_its_connection_alive(our_server, issuer):
    classical = issuer.issue(Chain("rsa2048"))
    address = (LOOPBACK, our_server(classical, group="x25519"))
    context = ssl.create_default_context(cafile=classical.root)
    client = http.client.HTTPConnection(*address)
    plain = socket.create_connection(address, timeout=20)
    with context.wrap_socket(plain, server_hostname=HOST_NAME) as client.sock:
        for size in (0, 1, 1_000_000):
            client.request("GET", f"/bytes/{size}")
            response = client.getresponse()
            assert (response.status, len(response.read())) == (200, size)
        assert client.sock.version() == "TLSv1.3"


@pytest.mark.parametrize("ours", [""], indirect=True)
def test_chromium_verifies_our_server(
    our_server, issuer, chromium, user_namespace, tmp_path_factory
):
    served = issuer.issue(Chain("mldsa44"))
    url = f"https://{HOST_NAME}:{our_server(served, protocol='h2')}/bytes/{SIZE}"

    def fetch(root):
        command = [sys.executable, BUNDLED / "chromium_client.py", url, LOOPBACK, root]
        command.append(tmp_path_factory.mktemp("profile"))
        return subprocess.run(command, capture_output=True, text=True, timeout=60, check=False)

    times = json.loads(fetch(served.root).stdout)
    assert 0 < times["tcp_ms"] < times["handshake_ms"] < times["ttfb_ms"] < times["ttlb_ms"]
    assert "ERR_CERT_AUTHORITY_INVALID" in fetch(issuer.issue(Chain("p256")).root).stderr


def test_tls_1_2_is_refused(our_server, s_client, issuer):
    classical = issuer.issue(Chain("rsa2048"))
    port = our_server(classical, group="x25519")
    assert_served(s_client(port, group="x25519", root=classical.root))
    assert s_client(port, "-tls1_2", group="x25519", root=classical.root).returncode != 0
