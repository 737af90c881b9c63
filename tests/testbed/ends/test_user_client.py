"""`client:` runs the user's client in place of ours."""

import json
import sys

import pytest
import yaml
from scenario_text import load_grid, need_stack, refusal
from sweeps import lastbyte, sweep, write_scenario

from lastbyte import load
from lastbyte.commands import tracing
from lastbyte.errors import LastbyteError
from lastbyte.scenario.catalog import BUNDLED

CURL = yaml.safe_load((BUNDLED / "curl.yaml").read_text())["configs"]["curl"]["client"]
ONLY_TTLB = CURL.partition("'")[0] + """'{"ttlb_s": %{time_total}}'"""
NGINX = ["nginx", "-e", "stderr", "-c", f"{{template:{BUNDLED}/nginx.conf}}"]
GRID = {"group": "X25519MLKEM768", "chain": "mldsa44", "rtt": "100ms", "size": "50KiB"}


def scenario(client, top="samples: 3", theirs=None, **grid):
    configs = {"ours": {}, "theirs": {"client": client, **(theirs or {})}}
    text = f"configs: {json.dumps(configs)}\ngrid: {json.dumps(GRID | grid)}\n"
    return f"{top}\nlag_budget: {{floor: 1s}}\n{text}"


def shell(script):
    return ["sh", "-c", script]


@pytest.fixture(autouse=True)
def curl(nginx_on_path):
    """`make tools` puts curl beside nginx."""


def test_curl_agrees_with_our_client(tmp_path):
    samples = sweep(tmp_path, scenario(CURL, "samples: 5", protocol=["h1", "h2"]))
    assert set(samples.status) == {"ok"}
    assert list(samples.negotiated_protocol) == list(samples.protocol)
    assert set(samples.negotiated_group) == {"X25519MLKEM768"}
    fastest = samples.groupby(["config", "protocol"])[["handshake_ms", "ttfb_ms", "ttlb_ms"]].min()
    assert (fastest.loc["theirs"] - fastest.loc["ours"]).abs().max().max() < 25
    theirs = samples[samples.config == "theirs"]
    assert theirs.client_cpu_ms.isna().all()
    assert (theirs.server_cpu_ms > 0).all()


def test_it_meets_its_link_and_a_dead_one_is_a_timeout(tmp_path):
    text = scenario(CURL, "samples: 2\ntimeout: 1s", loss=["0%", "100%"], rtt="40ms", size=1, ip=6)
    samples = sweep(tmp_path, text).query("config == 'theirs'")
    assert list(samples.status) == ["ok", "ok", "timeout", "timeout"]
    assert list((samples.tcp_ms.dropna() / 40).round()) == [1, 1]


def test_both_ends_may_be_the_users_and_a_time_may_be_left_out(tmp_path):
    file = write_scenario(tmp_path, scenario(ONLY_TTLB, theirs={"server": NGINX}))
    assert "add --allow-exec" in lastbyte("run", file, cwd=tmp_path, status=2).stderr
    said = lastbyte("run", file, "--allow-exec", "--out", tmp_path / "run")
    assert "cannot check the group" in said.stderr
    samples, summary = (frame.query("config == 'theirs'") for frame in load(tmp_path / "run"))
    assert list(samples.status) == ["ok"] * 3
    assert samples[["handshake_ms", "negotiated_group"]].isna().all().all()
    assert set(summary.failed) == {0}
    assert "has `client`" in refusal(tracing.trace, tmp_path / "run", "1", 0, 50, None, True)


def test_a_heavy_client_runs_one_at_a_time_in_a_fresh_directory(tmp_path):
    burn = f"{sys.executable} -Sc 'import time\nwhile time.process_time() < 0.11: pass'"
    script = (
        f"set -ef; mkdir {{directory}}/mine busy; {burn}; {CURL.strip()}; rmdir busy; sleep 60 &"
    )
    samples = sweep(tmp_path, scenario(shell(script), "samples: 4", size=1))
    assert list(samples.status) == ["ok"] * 8


@pytest.mark.parametrize(
    ("client", "grid", "expected"),
    [
        (shell("echo stuck >&2; sleep 60"), {}, "hangs: it did not end within 1 s. It said: stuck"),
        (shell("echo broken >&2; exit 3"), {}, "failed with status 3. It said: broken"),
        (shell("echo hello"), {}, "must print one JSON object.*It said: hello"),
        (shell("yes"), {}, "printed more than 1 MiB"),
        (shell("""echo '{"ttlb_s": 250}'"""), {}, "but printed"),
        (shell("""echo '{"ttlb_ms": 5}'"""), {}, "made no handshake"),
        (CURL.replace('_s"', '_ms"'), {}, "within the RTT"),
        ("absent-program", {}, "No such file"),
        (CURL + " --http1.1", {"protocol": "h2"}, "negotiated the protocol h1"),
        (CURL.replace("{group}", "x25519:{group}"), {}, "needed a retry"),
        (CURL.replace("{group}", "x25519"), {}, "failed with status 35"),
        (CURL, {"chain.ocsp": "true"}, "did not ask for the chain's OCSP staple"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "",
)
def test_a_client_that_misbehaves_stops_the_run_with_its_output(tmp_path, client, grid, expected):
    timeout = "1s" if "hangs" in expected else "20s"
    with pytest.raises(LastbyteError, match=f"the client of config theirs.*{expected}"):
        sweep(tmp_path, scenario(client, f"samples: 1\ntimeout: {timeout}", **grid))


def test_under_sudo_it_runs_as_the_caller(callers_folder):
    script = "cat {root} > {directory}/copy && id -u; exit 1"
    with pytest.raises(LastbyteError, match=f"It said: {callers_folder.stat().st_uid}$"):
        sweep(callers_folder, scenario(shell(script)))


def test_a_client_that_asks_gets_the_staple_on_both_stacks(tmp_path):
    grid = {"chain.ocsp": "true", "stack": ["s2n", need_stack("openssl")], "rtt": "5ms"}
    assert set(sweep(tmp_path, scenario(CURL + " --cert-status", "samples: 1", **grid)).status) == {
        "ok"
    }


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        ({"size": "0"}, "size: your client makes a request"),
        ({"resumption": "ticket"}, "resumption: this value needs our client"),
        ({"client_chain": "p256"}, "client_chain: this value"),
        ({"first_share": "p256"}, "first_share: this value"),
        ({"hello": "browser"}, "hello: this value"),
        ({"protocol": "h3"}, "protocol: this value"),
        ({"requests": "2"}, "requests: this value"),
        ({"group": "hqc-1"}, "group: this value"),
        ({"client": "get {key}"}, "{key} is not a placeholder"),
    ],
)
def test_a_key_that_cannot_reach_it_is_refused(tmp_path, keys, expected):
    assert expected in refusal(load_grid, tmp_path, {"client": "get {url}", "size": "1"} | keys)
