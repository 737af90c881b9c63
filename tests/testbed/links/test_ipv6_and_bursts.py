"""`ip: 6` and `loss_burst` across the product. link_keys.py has what they do to a lane."""

import subprocess

import pandas as pd
import pytest
from scenario_text import load_grid, load_text, refusal
from sweeps import ANY_LAG, lastbyte, sweep, write_scenario

from lastbyte.commands.trace import trace
from lastbyte.scenario.catalog import BUNDLED
from lastbyte.testbed.headroom import answers

PLAIN = "configs: {plain: {group: x25519, chain: p256}}\n"


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"ip": 5}, "4 or 6"),
        ({"ip": 6, "mtu": 1279}, "at least 1280"),
        ({"ip": 6, "mtu": 1390, "protocol": "h3", "initial_datagram": 1350}, "MTU of 1398"),
        ({"loss_burst": 3}, "needs a `loss`"),
        ({"loss_burst": 0.5, "loss": "1%"}, "from 1 to 1000"),
        ({"loss_burst": 3, "loss": "80%"}, "at most 75%"),
    ],
)
def test_a_link_that_cannot_exist_is_refused(tmp_path, keys, words):
    assert words in refusal(load_grid, tmp_path, keys)


def test_bursts_change_the_seed_and_the_ip_version_does_not(tmp_path):
    grid = "grid: {rtt: 9ms, loss: 4%, loss_burst: [none, 2.5], ip: [4, 6]}"
    cells = load_text(tmp_path, PLAIN + grid).cells
    seeds = {(cell.loss_burst, cell.ip): cell.link.seed(1, 0) for cell in cells}
    assert seeds[None, 4] == seeds[None, 6] != seeds[2.5, 4] == seeds[2.5, 6]


def test_every_protocol_takes_longer_by_its_headers(tmp_path):
    grid = "grid: {rtt: 20ms, bandwidth: 2Mbit, size: 200KB, protocol: [h1, h2, h3], ip: [4, 6]}"
    samples = sweep(tmp_path, f"{PLAIN}{ANY_LAG}samples: 5\n{grid}", link="tun")
    assert set(samples.status) == {"ok"}
    times = samples.groupby(["protocol", "ip"]).ttlb_ms.min().unstack()
    # 140 packets down, each with 20 bytes more, take 11 ms more.
    assert (times[6] - times[4]).between(5, 25).all(), times


def test_the_users_server_listens_on_each_version(tmp_path, nginx):
    server = f"{nginx} -e stderr -c {{template:{BUNDLED / 'nginx.conf'}}}"
    config = f"{{group: x25519, chain: p256, server: '{server}'}}"
    text = f"{ANY_LAG}samples: 3\nconfigs: {{theirs: {config}}}\ngrid: {{rtt: 20ms, ip: [4, 6]}}"
    assert list(sweep(tmp_path, text, link="tun").status) == ["ok"] * 6


def test_ipv6_lowers_the_headroom_by_twenty_bytes_a_segment(tmp_path):
    scenario = load_text(tmp_path, f"{PLAIN}{ANY_LAG}grid: {{rtt: 100ms, ip: [4, 6]}}")
    limits = {answer.cell.ip: answer.limit_bytes for answer in answers.measure(scenario)}
    assert limits[4] - limits[6] == pytest.approx(200, abs=40)


def test_a_trace_shows_ipv6_and_what_a_burst_lost(tmp_path, tshark):
    grid = "grid: {rtt: 20ms, bandwidth: 2Mbit, ip: 6, loss: 8%, loss_burst: 3, size: 40KB}"
    scenario = write_scenario(tmp_path, f"{PLAIN}{ANY_LAG}samples: 20\ntimeout: 900ms\n{grid}")
    run = tmp_path / "run"
    lastbyte("run", scenario, "--link", "tun", "--out", run)
    samples = pd.read_csv(run / "samples.csv").query("status == 'ok' and retransmissions_down > 2")
    sample = int(samples["sample"].min())
    trace(run, cell="0", sample=sample)

    def count(where):
        command = ["-r", run / f"trace-0-{sample}/trace.pcapng", "-Y", where]
        return len(subprocess.check_output([tshark, *command], text=True).splitlines())

    assert count("ipv6") > 30 and count("not ipv6 or tcp.len > 1428") == 0
    assert 2 < count('frame.comment == "lost"') < count("ipv6") / 2
