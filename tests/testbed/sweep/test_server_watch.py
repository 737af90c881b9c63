"""A queue at the user's server never reaches its times."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from processes import await_true, background, count_samples, stall
from sweeps import ANY_LAG, sweep, write_scenario

from lastbyte.testbed.host.usage import UsageMeter, family

RTT_MS = 50
# It serves argv[4] connections at once, with Python's own TLS.
POOL_SERVER = """
import contextlib, socket, ssl, sys, threading
_, port, chain, key, workers = sys.argv
context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
context.load_cert_chain(chain, key)
listener = socket.create_server(("", int(port)), backlog=500)

def serve():
    while True:
        with contextlib.suppress(OSError), listener.accept()[0] as plain:
            plain.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
            with context.wrap_socket(plain, server_side=True) as connection:
                connection.recv(1000)
                connection.sendall(b"HTTP/1.1 200 OK\\r\\nContent-Length: 1\\r\\n\\r\\nx")
                connection.recv(1)

for _ in range(int(workers)):
    threading.Thread(target=serve).start()
"""


def scenario(tmp_path, workers, samples, rtt_ms=RTT_MS):
    (tmp_path / "pool.py").write_text(POOL_SERVER)
    command = [sys.executable, "pool.py", "{port}", "{chain}", "{key}", str(workers)]
    return f"""{ANY_LAG}samples: {samples}
figures: {{one: {{kind: cdf, y: ttlb}}}}
configs: {{theirs: {{server: {json.dumps(command)}}}}}
grid: {{group: x25519, chain: p256, rtt: {rtt_ms}ms, size: 1}}
"""


@pytest.mark.parametrize(
    ("workers", "samples", "rtt_ms"),
    [(1, 10, RTT_MS), (5, 20, RTT_MS), (40, 150, 400)],
    ids=["one at a time", "a small pool", "a pool larger than the bursts that try it"],
)
def test_no_sample_waits_for_a_worker(tmp_path, workers, samples, rtt_ms):
    rows = sweep(tmp_path, scenario(tmp_path, workers, samples, rtt_ms))
    assert list(rows.status) == ["ok"] * samples
    assert rows.ttlb_ms.quantile(0.97) < 3 * rtt_ms + 45
    assert 0.1 < rows.server_cpu_ms.mean() < 20


def test_samples_that_the_server_stalled_are_measured_again(tmp_path):
    run, file = tmp_path / "run", write_scenario(tmp_path, scenario(tmp_path, 100, 200))
    with background("run", file, "--out", run, "--allow-exec", "--lanes", 20) as process:
        await_true(lambda: count_samples(run) > 20)
        stall([_server_of(process)], 0.6)
        process.communicate(timeout=120)
    assert process.returncode == 0
    assert pd.read_csv(run / "samples.csv").ttlb_ms.max() < 3 * RTT_MS + 200
    assert json.loads((run / "run.json").read_text())["remeasured"]["0"] > 0


def _server_of(process):
    [pid] = [pid for pid in family(process.pid) if b"pool.py\0" in _command_of(pid)]
    return pid


def _command_of(pid):
    return Path(f"/proc/{pid}/cmdline").read_bytes()


def test_the_meter_sees_cpu_time_and_waits_for_a_core():
    loop = "import time\nwhile time.process_time() < 0.3: pass\nprint(flush=True)\ninput()"
    on_one_core = ["taskset", "-c", str(min(os.sched_getaffinity(0))), "sh", "-c"]
    both = 'exec 3<&0; "$0" -c "$1" <&3 & "$0" -c "$1"; wait'
    command = [*on_one_core, both, sys.executable, loop]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as shell:
        meter = UsageMeter(shell.pid)
        assert shell.stdout.read(2) == b"\n\n"
        usage, later = meter.read(), meter.read()
    assert usage.cpu_ms == pytest.approx(600, rel=0.2)
    assert usage.wait_ms > 300
    assert later.cpu_ms < 20
