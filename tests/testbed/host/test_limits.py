"""The testbed keeps within what a small machine, or an ordinary user, is given."""

import fcntl
import os
from pathlib import Path

import pytest
from processes import await_true, background, count_samples, programs_of
from sweeps import ANY_LAG, sweep, write_scenario

from lastbyte.testbed.host import tcp
from lastbyte.testbed.sweep import pace

PLAIN = f"{ANY_LAG}configs: {{plain: {{group: x25519, chain: p256}}}}\n"
PIPE_ALLOWANCE = 64 << 20


def test_bytes_in_flight_stay_under_the_machines_tcp_mem(tmp_path):
    pages = 187_000_000 // os.sysconf("SC_PAGE_SIZE")  # as on a machine with 4 GB
    (tmp_path / "tcp_mem").write_text(f"{pages}\t{pages * 4 // 3}\t{pages * 2}\n")
    assert tcp.most_bytes_in_flight(tmp_path / "tcp_mem") == pytest.approx(93_500_000, rel=0.001)
    assert 0 < tcp.most_bytes_in_flight(tmp_path / "hidden") <= tcp.MOST_BYTES_IN_FLIGHT


def test_the_pipes_of_the_most_crews_fit_an_ordinary_users_allowance(tmp_path):
    run, scenario = tmp_path / "run", write_scenario(tmp_path, PLAIN + "grid: {rtt: 50ms}")
    with background("run", scenario, "--out", run, "--lanes", 5) as process:
        await_true(lambda: count_samples(run) > 0)
        pid, size = programs_of(process)["lastbyte-client"], 0
        for number in (0, 1):
            pipe = os.open(Path(f"/proc/{pid}/fd/{number}"), os.O_RDONLY | os.O_NONBLOCK)
            size += fcntl.fcntl(pipe, fcntl.F_GETPIPE_SZ)
            os.close(pipe)
    programs_in_a_crew = 6  # two stacks, and a probe on each core
    assert size * programs_in_a_crew * pace.MOST_CREWS < PIPE_ALLOWANCE / 2


def test_the_receive_buffer_is_fixed_unless_left_to_linux(tmp_path):
    def round_trips(line):
        text = f"{PLAIN}samples: 3\n{line}\ngrid: {{rtt: 30ms, size: 300KB}}"
        return sweep(tmp_path, text).ttlb_ms.min() / 30

    assert round_trips("receive_buffer: 32KiB") > round_trips("") + 4
    assert tcp.client_settings(6 << 20)["ipv4/tcp_rmem"] == "4096 6291456 6291456"
    assert tcp.client_settings(None) == tcp.SETTINGS


def test_no_time_is_over_the_timeout(tmp_path):
    grid = "grid: {rtt: {from: 17ms, to: 21ms, step: 0.25ms}}"
    rows = sweep(tmp_path, f"{PLAIN}samples: 10\ntimeout: 40.8ms\n{grid}")
    assert set(rows.status) == {"ok", "timeout"}
    assert rows.ttlb_ms.max() <= 40.8
