"""`server:` runs the user's own server in place of ours."""

import json
import pwd
import re
import subprocess
import sys

import pandas as pd
import pytest
from sweeps import ANY_LAG, LASTBYTE, lastbyte, sweep, write_scenario

from lastbyte.errors import LastbyteError
from lastbyte.scenario.catalog import BUNDLED

NOBODY = pwd.getpwnam("nobody")
TEMPLATE = (BUNDLED / "nginx.conf").read_text()
NGINX = ["nginx", "-e", "stderr", "-c", "{template:nginx.conf}"]
SMALL_GRID = "{group: x25519, chain: p256, rtt: 10ms, size: 50KiB}"


def scenario(command, grid=SMALL_GRID, samples=2):
    configs = {"ours": {}, "theirs": {"server": list(map(str, command))}}
    return f"samples: {samples}\n{ANY_LAG}configs: {json.dumps(configs)}\ngrid: {grid}\n"


def python(code, *arguments):
    return [sys.executable, "-c", code, *arguments]


@pytest.fixture
def configure(tmp_path, nginx_on_path):
    """Writes the example's template, with some of its text replaced."""

    def write(old="", new=""):
        assert old in TEMPLATE
        (tmp_path / "nginx.conf").write_text(TEMPLATE.replace(old, new))

    write()
    return write


def test_nginx_agrees_with_our_server_on_a_slow_link(tmp_path, configure):
    grid = "{group: X25519MLKEM768, chain: mldsa44, rtt: 35ms, bandwidth: 1Mbit, size: 200KiB}"
    samples = sweep(tmp_path, scenario(NGINX, grid, samples=5))
    assert set(samples.status) == {"ok"}
    assert set(samples.negotiated_group) == {"X25519MLKEM768"}
    ours, theirs = (samples[samples.config == name] for name in ("ours", "theirs"))
    for column, margin in (("handshake_bytes_down", 0.01), ("ttlb_ms", 0.03)):
        assert theirs[column].median() == pytest.approx(ours[column].median(), rel=margin)
    assert 0.3 < theirs.server_cpu_ms.mean() < 50


@pytest.mark.parametrize(("chunks", "framing"), [("on", "chunked -"), ("off", "- -")])
def test_a_response_without_a_stated_length(tmp_path, configure, chunks, framing):
    log = tmp_path / "log"
    configure(
        "access_log off;",
        f"""ssi on; ssi_types *; chunked_transfer_encoding {chunks};
        log_format framing '$sent_http_transfer_encoding $sent_http_content_length';
        access_log {log} framing;""",
    )
    samples = sweep(tmp_path, scenario(NGINX))
    assert set(samples.status) == {"ok"}
    assert set(log.read_text().splitlines()) == {framing}


@pytest.mark.parametrize(
    ("directives", "keys"),
    [
        ("ssl_early_data on;", "chain: p256, resumption: [ticket, 0rtt]"),
        ("ssl_stapling on; ssl_stapling_file {ocsp};", "chain: {key: p256, ocsp: true}"),
        (
            "ssl_verify_client on; ssl_client_certificate {client_root};",
            "chain: p256, client_chain: p256",
        ),
    ],
)
def test_other_handshakes(tmp_path, configure, directives, keys):
    configure("ssl_session_tickets off;", directives)
    samples = sweep(tmp_path, scenario(NGINX, f"{{group: x25519, rtt: 10ms, size: 1, {keys}}}"))
    assert set(samples.status) == {"ok"}


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ("root {files};", "roots {files};", 'stopped: .*unknown directive "roots"'),
        ("daemon off;", "", "must stay in the foreground"),
        ("{group}", "secp384r1", "said: .*no suitable key share"),
        ("{cipher}", "TLS_AES_256_GCM_SHA384", "said: .*no shared cipher"),
        ("root {files};", "root /nowhere;", "status 404.*said: .*/nowhere/bytes/1"),
    ],
)
def test_a_misconfigured_nginx_stops_the_run(tmp_path, configure, old, new, said):
    configure(old, new)
    with pytest.raises(LastbyteError, match=f"(?s){said}"):
        sweep(tmp_path, scenario(NGINX))


@pytest.mark.parametrize(
    ("command", "said"),
    [
        (["no-such-server"], "no-such-server: No such file"),
        (["true", "{template:absent.conf}"], "absent.conf: No such file"),
        (python("raise SystemExit('out of luck')"), "config theirs stopped: out of luck"),
    ],
)
def test_a_server_that_cannot_start_leaves_no_run_folder(tmp_path, command, said):
    file = write_scenario(tmp_path, scenario(command))
    result = lastbyte("run", file, "--out", tmp_path / "run", "--allow-exec", status=1)
    assert said in result.stderr
    assert not (tmp_path / "run").exists()


# It serves with Python's own TLS, takes argv[4] seconds to answer, and exits after argv[5] answers.
SMALL_SERVER = """
import socket, ssl, sys, time
_, port, chain, key, delay, answers = sys.argv
context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
context.load_cert_chain(chain, key)
listener = socket.create_server(("", int(port)))
for _ in range(int(answers)):
    with context.wrap_socket(listener.accept()[0], server_side=True) as connection:
        connection.recv(1000)
        time.sleep(float(delay))
        connection.sendall(b"HTTP/1.1 200 OK\\r\\nContent-Length: 1\\r\\n\\r\\nx")
sys.exit("that will do")
"""
TINY_GRID = "{group: x25519, chain: p256, rtt: 4ms, size: 1}"


def small_server(tmp_path, delay_s, answers):
    (tmp_path / "server.py").write_text(SMALL_SERVER)
    return [sys.executable, "server.py", "{port}", "{chain}", "{key}", delay_s, answers]


def test_a_server_that_exits_midway_stops_the_run_and_its_resets_are_not_samples(tmp_path):
    text = scenario(small_server(tmp_path, 0, answers=30), TINY_GRID, samples=200)
    out = tmp_path / "run"
    result = lastbyte("run", write_scenario(tmp_path, text), "--out", out, "--allow-exec", status=1)
    assert "the server of config theirs stopped: that will do" in result.stderr
    assert set(pd.read_csv(out / "samples.csv").status) == {"ok"}


def test_a_slow_server_is_not_given_a_queue(tmp_path):
    samples = sweep(tmp_path, scenario(small_server(tmp_path, 0.03, 999), TINY_GRID, samples=12))
    assert 42 < samples[samples.config == "theirs"].ttlb_ms.median() < 70


def test_no_command_starts_it_without_consent(tmp_path):
    server = small_server(tmp_path, 0, answers=999)
    started = tmp_path / "started"
    (tmp_path / "server.py").write_text(f"open({str(started)!r}, 'w')\n{SMALL_SERVER}")
    file, run = write_scenario(tmp_path, scenario(server, TINY_GRID)), tmp_path / "run"

    def needs_consent(*arguments):
        refusal = lastbyte(*arguments, status=2).stderr
        assert "server.py '{port}'" in refusal and "--allow-exec" in refusal
        assert not started.exists()
        lastbyte(*arguments, "--allow-exec")
        started.unlink()

    needs_consent("run", file, "--out", run)
    needs_consent("trace", run, "--cell", 1)
    record = json.loads((run / "run.json").read_text())
    (run / "run.json").write_text(json.dumps(record | {"finished": False}))
    header, *_ = (run / "samples.csv").read_text().splitlines(keepends=True)
    (run / "samples.csv").write_text(header)
    needs_consent("resume", run)


def test_it_runs_as_the_caller_of_sudo(callers_folder):
    command = ["grep", "-E", "^(Uid|Gid|Groups|CapEff)", "/proc/self/status"]
    with pytest.raises(LastbyteError) as stopped:
        sweep(callers_folder, scenario(command))
    status = {name: ids.split() for name, ids in re.findall(r"(\w+):\t(.*)", str(stopped.value))}
    user, group = [str(NOBODY.pw_uid)], [str(NOBODY.pw_gid)]
    assert status == {"Uid": user * 4, "Gid": group * 4, "Groups": group, "CapEff": ["0" * 16]}


def test_nginx_serves_as_the_caller_of_sudo(callers_folder, nginx_on_path):
    (callers_folder / "nginx.conf").write_text(TEMPLATE)
    assert set(sweep(callers_folder, scenario(NGINX)).status) == {"ok"}


def test_a_template_is_read_as_the_caller_of_sudo(callers_folder):
    (callers_folder / "secret").touch(mode=0o600)
    with pytest.raises(LastbyteError, match="secret: Permission denied"):
        sweep(callers_folder, scenario(["cat", "{template:secret}"]))


def test_root_follows_no_link_that_the_server_plants(callers_folder):
    (callers_folder / "secret").touch(mode=0o600)
    (callers_folder / "secret").write_text("for root alone")
    plant = (
        f"rm -f {{directory}}/*put; ln -s {callers_folder}/secret {{directory}}/output; echo mine"
    )
    with pytest.raises(LastbyteError, match="stopped: mine") as stopped:
        sweep(callers_folder, scenario(["sh", "-c", plant]))
    assert "for root alone" not in str(stopped.value)


def test_it_does_not_start_in_a_folder_that_is_closed_to_the_caller(callers_folder):
    inner = callers_folder / "closed/open"
    inner.mkdir(parents=True)
    inner.parent.chmod(0o700)
    (inner / "secret").write_text("for root alone")
    with pytest.raises(LastbyteError, match="cannot enter"):
        sweep(inner, scenario(["cat", "secret"]))


def test_an_ordinary_user_runs_nginx_and_traces_it(tmp_path, configure, user_namespace):
    as_user = ["unshare", "--map-user=4321", "--map-group=4321", LASTBYTE]
    file, run = write_scenario(tmp_path, scenario(NGINX)), tmp_path / "run"
    subprocess.run([*as_user, "run", file, "--out", run, "--allow-exec"], check=True)
    subprocess.run([*as_user, "trace", run, "--cell=1", "--sample=0", "--allow-exec"], check=True)
    assert "Finished, request" in (run / "trace-1-0/trace.html").read_text()


def test_no_shell_reads_the_command(tmp_path):
    with pytest.raises(LastbyteError, match=r"stopped: \$HOME \* ; > made `id` 443\d\n"):
        sweep(tmp_path, scenario(["echo", "$HOME", "*", ";", ">", "made", "`id`", "{port}"]))
    assert not (tmp_path / "made").exists()
