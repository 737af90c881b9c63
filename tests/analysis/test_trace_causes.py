"""What a trace makes of real connections whose story is known."""

import json
import pickle
import sys
from itertools import count, pairwise

import pytest
from sweeps import write_scenario

from lastbyte.analysis.trace.causes import Cause
from lastbyte.analysis.trace.connection import Connection, length
from lastbyte.scenario import load
from lastbyte.testbed.trace.replay import Original, replay

RTT = 40
USUAL = {"group": "x25519", "chain": "p256", "rtt": f"{RTT}ms"}
LOSS = 0.2
CASES = {
    "plain": {"size": 1},
    "overflow": {"chain": "mldsa87"},
    "overflow at the sender": {"chain": "mldsa87", "placement": "sender"},
    "wide window": {"chain": "mldsa87", "initcwnd": 30},
    "slow link": {"bandwidth": "2Mbit", "size": "50KiB"},
    "receive window": {"initcwnd": 200, "size": "150KiB"},
    "retry": {"group": "X25519MLKEM768", "first_share": "x25519"},
    "mutual": {"client_chain": "p256", "size": 1, "cipher": "TLS_AES_256_GCM_SHA384"},
    "early": {"resumption": "0rtt", "size": 1, "cipher": "TLS_CHACHA20_POLY1305_SHA256"},
    "dead link": {"loss": "100%"},
    "lossy": {"chain": "rsa2048", "loss": f"{LOSS:.0%}"},
}
LOSSY_TRANSFERS = [
    {"rtt": "10ms", "loss": "4%", "size": "100KiB"} | keys
    for keys in (
        {},
        {"placement": "sender"},
        {"jitter": "2ms"},
        {"bandwidth": "20Mbit", "queue": 4},
    )
]


def scenario_of(folder, cases, timeout):
    grid = [USUAL | keys for keys in cases]
    text = json.dumps(
        {"timeout": timeout, "receive_buffer": "auto", "lag_budget": {"floor": "2ms"}, "grid": grid}
    )
    return load(str(write_scenario(folder, text)))


def explained(originals, replays):
    captures = [each.capture for each in replays]
    return [
        Connection(original.cell.columns(), seen.row, seen.at_client, seen.at_server, seen.secrets)
        for original, seen in zip(originals, captures, strict=True)
    ]


def losses(seed, packets):
    """Which of a direction's first packets the link loses, by the draws of link/model.c."""

    def draws(state):
        while True:
            value = state = (state + 0x9E3779B97F4A7C15) % 2**64
            value = (value ^ value >> 30) * 0xBF58476D1CE4E5B9 % 2**64
            value = (value ^ value >> 27) * 0x94D049BB133111EB % 2**64
            yield value ^ value >> 31

    stream = draws(next(draws(seed)))
    return [index for index in range(packets) if next(stream) % 10**9 < LOSS * 10**9]


@pytest.fixture(scope="module")
def traces(tmp_path_factory):
    scenario = scenario_of(tmp_path_factory.mktemp("causes"), CASES.values(), "1500ms")
    originals = {
        name: Original(cell, 0, None) for name, cell in zip(CASES, scenario.cells, strict=True)
    }
    lossy = originals.pop("lossy").cell

    def losing(up, down):
        seeds = ((n, lossy.link.seed(scenario.seed, n)) for n in count())
        sample = next(
            n for n, s in seeds if [losses(2 * s + way, 8) for way in (0, 1)] == [up, down]
        )
        return Original(lossy, sample, None)

    # The server sends its SYN-ACK, the ACK of the ClientHello, and a flight of two packets.
    originals |= {
        "lost SYN": losing([0], []),
        "lost last packet": losing([], [3]),
        "lost first packet": losing([], [2]),
    }
    wanted = list(originals.values())
    return dict(zip(originals, explained(wanted, replay(scenario, wanted, "tun")), strict=True))


def story(connection):
    return [run[0].cause for run in connection.long_waits]


def only(connection, cause):
    (run,) = [run for run in connection.long_waits if run[0].cause == cause]
    return run


def lost(connection):
    return [connection.contents(packet) for packet in connection.packets if packet.lost]


def test_a_plain_connection_is_three_round_trips(traces):
    plain = traces["plain"]
    assert [plain.describe(run) for run in plain.long_waits] == [
        "SYN → SYN-ACK",
        "ClientHello → ServerHello",
        "request → response",
    ]
    assert plain.time_by_cause[Cause.ROUND_TRIP] == pytest.approx(3 * RTT, rel=0.2)


@pytest.mark.parametrize("name", ["overflow", "overflow at the sender"])
def test_a_flight_that_overflows_the_window(traces, name):
    assert story(traces[name]) == [Cause.ROUND_TRIP, Cause.ROUND_TRIP, Cause.CONGESTION_WINDOW]
    assert length(only(traces[name], Cause.CONGESTION_WINDOW)) == pytest.approx(RTT, rel=0.3)
    assert story(traces["wide window"]) == [Cause.ROUND_TRIP, Cause.ROUND_TRIP]


def test_a_lost_syn(traces):
    trace = traces["lost SYN"]
    assert lost(trace) == [["SYN"]]
    assert story(trace) == [Cause.TIMEOUT, Cause.ROUND_TRIP, Cause.ROUND_TRIP]
    assert 990 < length(only(trace, Cause.TIMEOUT)) < 1200
    assert trace.describe(only(trace, Cause.TIMEOUT)).startswith("SYN was lost")


def test_a_lost_last_packet(traces):
    trace = traces["lost last packet"]
    assert [names[-1] for names in lost(trace)] == ["Finished"]
    assert story(trace) == [Cause.ROUND_TRIP, Cause.ROUND_TRIP, Cause.TIMEOUT]
    assert length(only(trace, Cause.TIMEOUT)) == pytest.approx(trace.end_ms - 2 * RTT, rel=0.2)


def test_a_loss_that_an_ack_reveals_is_no_timeout(traces):
    trace = traces["lost first packet"]
    assert [names[0] for names in lost(trace)] == ["ServerHello"]
    assert story(trace) == [Cause.ROUND_TRIP, Cause.ROUND_TRIP, Cause.RECOVERY]


def test_a_slow_link(traces):
    payload_ms = 50 * 1024 * 8 / 2000
    assert payload_ms < traces["slow link"].time_by_cause[Cause.BANDWIDTH] < payload_ms * 1.25
    assert Cause.CONGESTION_WINDOW not in story(traces["slow link"])


def test_a_full_receive_window(traces):
    assert Cause.RECEIVE_WINDOW in story(traces["receive window"])
    assert Cause.CONGESTION_WINDOW not in story(traces["receive window"])


def test_a_connection_that_fails(traces):
    assert story(traces["dead link"]) == [Cause.TIMEOUT, Cause.UNFINISHED]
    assert lost(traces["dead link"]) == [["SYN"], ["SYN"]]


@pytest.mark.parametrize(
    ("name", "end", "names"),
    [
        ("retry", "server", "HelloRetryRequest ServerHello EncryptedExtensions Certificate"),
        ("mutual", "server", "ServerHello EncryptedExtensions CertificateRequest Certificate"),
        ("mutual", "client", "ClientHello Certificate CertificateVerify Finished request"),
        ("early", "client", "ClientHello request EndOfEarlyData Finished"),
    ],
)
def test_the_messages_of_each_handshake(traces, name, end, names):
    assert " ".join(message.name for message in traces[name].messages[end]).startswith(names)


def check_accounts(trace):
    """The waits cover the time without gap or overlap, and the kernel saw the same repeats."""
    assert trace.waits[0].start == 0 and trace.waits[-1].stop == trace.end_ms
    assert all(earlier.stop == later.start for earlier, later in pairwise(trace.waits))
    assert all(trace.describe(run) for run in trace.long_waits)
    repeats = [packet for packet in trace.packets if packet.repeats and packet.sender == "client"]
    assert sum(packet.segments for packet in repeats) == trace.row["retransmissions_up"]


def test_every_moment_of_a_lossy_transfer_has_one_cause(tmp_path):
    scenario = scenario_of(tmp_path, LOSSY_TRANSFERS, "5s")
    originals = [Original(cell, sample, None) for cell in scenario.cells for sample in range(3)]
    traces = explained(originals, replay(scenario, originals, "tun"))
    for trace in traces:
        check_accounts(trace)
    assert sum(len(lost(trace)) for trace in traces) > len(traces)


IN_GUEST = """
import pickle, sys
from lastbyte.testbed.trace.replay import replay
with open(sys.argv[1], "rb") as order, open(sys.argv[2], "wb") as result:
    pickle.dump(replay(*pickle.load(order), "netem"), result)
"""


def test_on_netem(guest, tmp_path):
    overflows = [CASES["overflow"], CASES["overflow at the sender"]]
    lossy = [{"loss": "15%", "size": "200KiB", "placement": at} for at in ("path", "sender")]
    scenario = scenario_of(tmp_path, overflows + lossy, "60s")
    originals = [Original(cell, 0, None) for cell in scenario.cells]
    order, result = tmp_path / "order", tmp_path / "result"
    order.write_bytes(pickle.dumps((scenario, originals)))
    command = [sys.executable, "-c", IN_GUEST, order, result]
    process = guest.run(command, shared=tmp_path, timeout=300)
    assert process.returncode == 0, process.stderr
    replays = pickle.loads(result.read_bytes())
    traces = explained(originals, replays)
    assert [each.same_losses for each in replays] == [True, True, False, False]
    for trace in traces:
        check_accounts(trace)
    for trace in traces[:2]:
        assert trace.time_by_cause[Cause.CONGESTION_WINDOW] == pytest.approx(RTT, rel=0.2)
        assert not lost(trace)
    assert lost(traces[2]) and lost(traces[3])
