"""The guest kernel, on which the tests of netem rest."""

import re

import pytest

SCRIPT = """
set -e
cd "$0"
cat given >made
echo lost >../outside
ip link add one type veth peer name other
ip tuntap add mode tun
unshare --user --map-root-user --pid --fork --mount-proc --net true
tc qdisc add dev lo root netem delay 400ms
/run/guest/busybox ping -q -c 3 127.0.0.1
echo complaint >&2
exit 3
"""


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    folder = tmp_path_factory.mktemp("guest") / "a 'shared', folder"
    folder.mkdir()
    (folder / "given").write_text("text")
    return folder


@pytest.fixture(scope="module")
def result(guest, shared):
    return guest.run(["sh", "-c", SCRIPT, shared], shared=shared, timeout=300)


def test_status_and_errors_come_back(result):
    assert (result.returncode, result.stderr) == (3, "complaint\n")


def test_netem_is_exact_in_virtual_time(result):
    fastest, slowest = re.search(r"= ([\d.]+)/[\d.]+/([\d.]+) ms", result.stdout).groups()
    assert 800 <= float(fastest) <= float(slowest) < 801


def test_only_the_shared_folder_is_written(result, shared):
    assert {path.name: path.read_text() for path in shared.iterdir()} == {
        "given": "text",
        "made": "text",
    }
    assert not (shared.parent / "outside").exists()
