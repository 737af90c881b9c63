"""The client of chromium.yaml: fetches one URL in a new Chromium, and prints its times as JSON.

Chromium takes a root only from a policy file in /etc. This script therefore runs in a mount
namespace of its own, where it hides that folder. The machine's policies stay as they are.
"""

import base64
import json
import os
import socket
import ssl
import subprocess
import sys
import time
from collections.abc import Iterator
from http import HTTPStatus
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

POLICIES = Path("/etc/chromium")
IN_NAMESPACE = "--in-namespace"
FLAGS = (
    *("--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--no-proxy-server"),
    *("--disable-background-networking", "--disable-component-update", "--disable-sync"),
    "--remote-debugging-pipe",
    "--no-sandbox",  # Chromium is root in the namespace.
    "--disable-web-security",  # A blank page may then read the response.
)
SETTLING_S = 1
"""Chromium is busy for a while after it has started."""


class DevTools:
    """Chromium reads JSON messages that end in NUL from descriptor 3, and writes its own to 4."""

    def __init__(self, command: list[str], home: Path) -> None:
        self._socket, theirs = socket.socketpair()
        pipes = [(os.POSIX_SPAWN_DUP2, theirs.fileno(), 3), (os.POSIX_SPAWN_DUP2, 3, 4)]
        environment = {"HOME": str(home), "TMPDIR": str(home), "PATH": os.environ["PATH"]}
        os.posix_spawnp(command[0], command, environment, file_actions=pipes)
        theirs.close()
        self._unread = b""
        self._session: dict[str, str] = {}
        tab = self.call("Target.createTarget", url="about:blank")
        self._session = self.call("Target.attachToTarget", **tab, flatten=True)

    def send(self, method: str, **parameters: object) -> None:
        message = {"id": 1, "method": method, "params": parameters, **self._session}
        self._socket.sendall(json.dumps(message).encode() + b"\0")

    def call(self, method: str, **parameters: object) -> Any:
        self.send(method, **parameters)
        return next(each["result"] for each in self._messages() if "id" in each)

    def event(self, name: str) -> Any:
        ends = (name, "Network.loadingFailed")
        message = next(each for each in self._messages() if each.get("method") in ends)
        if message["method"] != name:
            sys.exit(f"Chromium failed: {message['params']['errorText']}")
        return message["params"]

    def _messages(self) -> Iterator[Any]:
        while True:
            while b"\0" not in self._unread:
                self._unread += self._socket.recv(1 << 16) or sys.exit("Chromium ended early")
            message, _, self._unread = self._unread.partition(b"\0")
            yield json.loads(message)


def trust(root: Path) -> None:
    subprocess.run(["mount", "-n", "-t", "tmpfs", "policies", POLICIES], check=True)
    certificate = base64.b64encode(ssl.PEM_cert_to_DER_cert(root.read_text())).decode()
    (managed := POLICIES / "policies/managed").mkdir(parents=True)
    (managed / "lastbyte.json").write_text(json.dumps({"CACertificates": [certificate]}))


def fetch(url: str, address: str, directory: Path) -> dict[str, float]:
    names = f"--host-resolver-rules=MAP {urlsplit(url).hostname} {address},MAP * ~NOTFOUND"
    chromium = DevTools(["chromium", *FLAGS, names, f"--user-data-dir={directory}"], directory)
    chromium.call("Network.enable")
    time.sleep(SETTLING_S)
    chromium.send("Runtime.evaluate", expression=f"fetch({url!r}).then(each => each.arrayBuffer())")
    response = chromium.event("Network.responseReceived")["response"]
    if response["status"] != HTTPStatus.OK:
        sys.exit(f"the server answered with status {response['status']}")
    timing = response["timing"]
    end_s = chromium.event("Network.loadingFinished")["timestamp"] - timing["requestTime"]
    times = {
        "tcp_ms": timing["sslStart"],
        "handshake_ms": timing["sslEnd"],
        "ttfb_ms": timing["receiveHeadersStart"],
        "ttlb_ms": 1000 * end_s,
    }
    return {name: each - timing["connectStart"] for name, each in times.items()}


if __name__ == "__main__":
    if sys.argv[1] != IN_NAMESPACE:
        again = [sys.executable, __file__, IN_NAMESPACE, *sys.argv[1:]]
        os.execvp("unshare", ["unshare", "--map-root-user", "--mount", *again])
    url, address, root, directory = sys.argv[2:]
    trust(Path(root))
    print(json.dumps(fetch(url, address, Path(directory))))
