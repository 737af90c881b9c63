"""What only the programs can refuse, and `lastbyte list`."""

import re

import pytest
from scenario_text import load_grid, need_stack, refusal
from sweeps import lastbyte, write_scenario

from lastbyte import programs
from lastbyte.scenario.loading import bundled
from lastbyte.testbed.ends import support


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        ({"group": "X25519MLKEM786"}, r"group: s2n has no .* did you mean X25519MLKEM768\?"),
        ({"group": "{base: x2519, server_bytes: 9}"}, r"group: .* did you mean x25519\?"),
        ({"first_share": "kyber"}, "first_share: s2n has no group kyber"),
        ({"chain.size": "100"}, r"chain.size: this chain takes \d+ bytes at least"),
        ({"chain": "{key: p256, size: 66KB}"}, "chain: .* only 65522 fit"),
        ({"chain.size": "60KB", "group": "hqc-3"}, "chain.size: .* 8978 of the stand-in group"),
        ({"client_chain": "{key: p256, size: 9}", "size": "1"}, "client_chain: .* at least"),
    ],
)
def test_refused_with_line_and_key(tmp_path, keys, expected):
    assert re.search(f"test.yaml:2: {expected}", refusal(support.check, load_grid(tmp_path, keys)))


def test_the_other_stack_is_offered(tmp_path):
    need_stack("openssl")
    scenario = load_grid(tmp_path, {"group": "ML-KEM-512"})
    assert "but `stack: openssl` has" in refusal(support.check, scenario)
    scenario = load_grid(tmp_path, {"providers": "absent", "stack": "openssl"})
    assert "test.yaml:2: providers: " in refusal(support.check, scenario)


def test_without_openssl_the_rest_works_and_asking_says_how(tmp_path, monkeypatch):
    (tmp_path / "lastbyte-client").symlink_to(programs.find("lastbyte-client"))
    monkeypatch.setenv(programs.FOLDER_VARIABLE, str(tmp_path))
    assert re.search(r"MLKEM512 +not built", lastbyte("list").stdout)
    message = lastbyte("run", "stacks", "--dry-run", status=2).stderr
    assert "stacks.yaml:" in message and "OPENSSL=" in message


def test_a_bad_scenario_ends_the_command_before_anything_starts(tmp_path):
    path = write_scenario(tmp_path, "grid:\n  rtt: '[red]'\n")
    result = lastbyte("run", path, "--out", tmp_path / "out", status=2)
    assert "scenario.yaml:2: rtt: [red] is not" in result.stderr
    assert not (tmp_path / "out").exists()


def test_list_shows_the_offer():
    output = lastbyte("list").stdout
    for row in (r"X25519MLKEM768 +s2n", r"hqc-1 \(stand-in\)", r"mldsa44 +10,4\d\d", "lte +70 ms"):
        assert re.search(f"^{row}", output, re.MULTILINE)
    assert {line.split()[0] for line in output.splitlines() if line.strip()} >= bundled().keys()


def test_list_prints_a_scenario_as_it_is():
    assert lastbyte("list", "web").stdout == bundled()["web"].read_text()
