"""The client of chromium.yaml: fetches one URL in a new Chromium, and prints its times as JSON.

Chromium takes a root only from a policy file in /etc. This script therefore runs in a mount
namespace of its own, where it hides that folder. The machine's policies stay as they are.
"""

import base64
import json
import os
import re
import ssl
import subprocess
import sys
from pathlib import Path
from urllib.parse import urlsplit

POLICIES = Path("/etc/chromium")
IN_NAMESPACE = "--in-namespace"
FLAGS = (
    *("--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--no-proxy-server"),
    *("--disable-background-networking", "--disable-component-update", "--disable-sync"),
    "--no-sandbox",  # Chromium is root in the namespace.
    "--disable-web-security",  # A local page may then time another origin.
)
# The request is synchronous, so that Chromium prints the page only once it is done. The pause lets
# Chromium finish starting.
PAGE = """<!doctype html><body><script>
for (const start = Date.now(); Date.now() - start < 300;);
const request = new XMLHttpRequest();
request.open("GET", %s, false);
request.send();
const [times] = performance.getEntriesByType("resource");
document.body.textContent = request.status != 200 ? "" : JSON.stringify({
  tcp_ms: times.secureConnectionStart - times.connectStart,
  handshake_ms: times.connectEnd - times.connectStart,
  ttfb_ms: times.responseStart - times.connectStart,
  ttlb_ms: times.responseEnd - times.connectStart,
});
</script>"""


def trust(root: Path) -> None:
    subprocess.run(["mount", "-n", "-t", "tmpfs", "policies", POLICIES], check=True)
    certificate = base64.b64encode(ssl.PEM_cert_to_DER_cert(root.read_text())).decode()
    (managed := POLICIES / "policies/managed").mkdir(parents=True)
    (managed / "lastbyte.json").write_text(json.dumps({"CACertificates": [certificate]}))


def fetch(url: str, address: str, directory: Path) -> None:
    (page := directory / "page.html").write_text(PAGE % json.dumps(url))
    names = f"--host-resolver-rules=MAP {urlsplit(url).hostname} {address},MAP * ~NOTFOUND"
    command = ["chromium", *FLAGS, names, f"--user-data-dir={directory}", "--dump-dom", str(page)]
    home = {"HOME": str(directory), "TMPDIR": str(directory), "PATH": os.environ["PATH"]}
    result = subprocess.run(command, capture_output=True, text=True, env=home, check=False)
    if not (times := re.search(r'\{"tcp_ms".*?\}', result.stdout)):
        sys.exit(f"Chromium could not fetch {url}:\n{result.stderr}")
    print(times[0])


if __name__ == "__main__":
    if sys.argv[1] != IN_NAMESPACE:
        again = [sys.executable, __file__, IN_NAMESPACE, *sys.argv[1:]]
        os.execvp("unshare", ["unshare", "--map-root-user", "--mount", *again])
    url, address, root, directory = sys.argv[2:]
    trust(Path(root))
    fetch(url, address, Path(directory))
