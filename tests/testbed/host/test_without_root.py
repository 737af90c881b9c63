"""An ordinary user's sweep. Root becomes one in a mount namespace, with a /dev/net of its own."""

import csv
import os
import shlex
import stat
import subprocess
import sys
from pathlib import Path

import pytest

CHECKOUT = Path(__file__).parents[3].resolve()
USER = 54321
SCENARIO = """
samples: 10
lag_budget: {share: 50%}
configs: {pq: {group: X25519MLKEM768, chain: mldsa44}}
grid: {rtt: 200ms, size: 1KB}
"""

pytestmark = pytest.mark.skipif(os.getuid() != 0, reason="only root can become another user")


def open_the_way(root, folders):
    """Commands that show `folders` under `root`, past any parent that is closed to the user."""
    parents = {parent for folder in folders for parent in folder.parents}
    for closed in sorted(path for path in parents if not path.stat().st_mode & stat.S_IXOTH):
        yield ["mkdir", "-p", f"{root}{closed}"]
        yield ["mount", "-t", "tmpfs", "-o", "mode=755", "open", f"{root}{closed}"]
    for folder in folders:
        yield ["mkdir", "-p", f"{root}{folder}"]
        yield ["mount", "--bind", str(folder), f"{root}{folder}"]


def run_as_user(tmp_path, *, tun_mode="666", user_namespaces=True):
    home, root = tmp_path / "home", tmp_path / "root"
    home.mkdir()
    root.mkdir()
    os.chown(home, USER, USER)
    (home / "scenario.yaml").write_text(SCENARIO)
    needed = sorted({CHECKOUT, Path(sys.prefix), Path(sys.base_prefix), home})
    # The kernel refuses user namespaces inside a chroot, but not after a pivot.
    pivot = [["cd", str(root)], ["pivot_root", ".", "."], ["umount", "--lazy", "."]]
    enter = [] if user_namespaces else ["chroot", str(root)]
    become = ["setpriv", f"--reuid={USER}", f"--regid={USER}", "--clear-groups"]
    clean = ["env", "-i", "-C", str(home), f"HOME={home}", "PATH=/usr/bin:/bin"]
    sweep = [f"{sys.prefix}/bin/lastbyte", "run", "scenario.yaml", "--link", "tun", "--out", "run"]
    commands = [
        ["mount", "--rbind", "/", str(root)],
        ["mount", "-t", "tmpfs", "-o", "mode=755", "net", f"{root}/dev/net"],
        ["mknod", "-m", tun_mode, f"{root}/dev/net/tun", "c", "10", "200"],
        *open_the_way(root, needed),
        *(pivot if user_namespaces else []),
        [*enter, *become, *clean, *sweep],
    ]
    script = "\n".join(map(shlex.join, commands))
    private = ["unshare", "--mount", "--propagation", "private", "sh", "-ec", script]
    return subprocess.run(private, capture_output=True, text=True, timeout=180), home / "run"


def test_an_ordinary_user_completes_a_sweep(tmp_path):
    result, run = run_as_user(tmp_path)
    assert result.returncode == 0, result.stderr
    rows = list(csv.DictReader((run / "samples.csv").read_text().splitlines()))
    assert [row["status"] for row in rows] == ["ok"] * 10
    assert all(600 <= float(row["ttlb_ms"]) < 1000 for row in rows)
    assert (run / "report.html").stat().st_uid == USER


@pytest.mark.parametrize("obstacle", [{"tun_mode": "600"}, {"user_namespaces": False}], ids=str)
def test_an_obstacle_gets_one_line_that_says_to_use_sudo(tmp_path, obstacle):
    result, run = run_as_user(tmp_path, **obstacle)
    assert result.returncode == 1
    (line,) = result.stderr.splitlines()
    assert "sudo" in line
    assert not run.exists()
