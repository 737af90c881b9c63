"""The set-up scripts, the record of a build, and CI's rule on skips."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from lastbyte import programs
from lastbyte.errors import LastbyteError

ROOT = Path(__file__).parents[2]


@pytest.fixture
def script(tmp_path):
    """Runs one of scripts/ with some commands replaced by lines of shell."""

    def run(name, *arguments, commands, **environment):
        for command, line in commands.items():
            (tmp_path / command).write_text(f"#!/bin/sh\n{line}\n")
            (tmp_path / command).chmod(0o755)
        return subprocess.run(
            [ROOT / "scripts" / name, *arguments],
            env={"PATH": f"{tmp_path}:/usr/bin:/bin", **environment},
            capture_output=True,
            text=True,
        )

    return run


@pytest.fixture
def copied_programs(tmp_path, monkeypatch):
    for name in ("lastbyte-client", "lastbyte-link", "origins.json"):
        shutil.copy(programs.folder() / name, tmp_path)
    monkeypatch.setenv(programs.FOLDER_VARIABLE, str(tmp_path))
    return tmp_path


def test_a_user_is_told_how_to_get_a_missing_compiler(script):
    commands = {"cc": "exit 127", "id": "echo 1000", "apt-get": "echo ran"}
    result = script("system-packages", sys.executable, commands=commands)
    assert (result.returncode, result.stdout) == (1, "")
    assert result.stderr.endswith("sudo apt-get install gcc libc6-dev libnghttp2-dev\n")


def test_root_installs_a_missing_compiler(script):
    commands = {"cc": "exit 127", "id": "echo 0", "apt-get": 'echo "$@"'}
    result = script("system-packages", sys.executable, commands=commands)
    packages = "gcc libc6-dev libnghttp2-dev"
    assert result.stdout == f"update\ninstall --yes --no-install-recommends {packages}\n"


def test_the_callers_python_is_found_when_sudos_is_too_old(script):
    commands = {"python3": "exit 1", "id": "echo 0", "runuser": f"echo Hi; echo {sys.executable}"}
    result = script("find-python", commands=commands, SUDO_USER="someone")
    assert result.stdout == f"{sys.executable}\n"


def test_another_program_is_another_build(copied_programs):
    before = programs.versions()
    assert programs.versions() == before
    with (copied_programs / "lastbyte-link").open("ab") as link:
        link.write(b"\0")
    assert programs.versions()["build"] != before["build"]


def test_a_missing_stack_says_how_to_build_it(copied_programs):
    assert "X25519MLKEM768" in programs.groups("s2n")
    assert "openssl" not in programs.versions()
    with pytest.raises(LastbyteError, match="make build OPENSSL="):
        programs.groups("openssl")


@pytest.mark.parametrize("skip", ["def test_it(): pytest.skip()", "pytest.importorskip('absent')"])
def test_only_ci_fails_a_skip(tmp_path, skip):
    shutil.copy(ROOT / "tests/conftest.py", tmp_path)
    (tmp_path / "test_skip.py").write_text(f"import pytest\n{skip}\n")
    (tmp_path / "test_pass.py").write_text("def test_it(): pass\n")

    def status(ci):
        command = [sys.executable, "-m", "pytest"]
        return subprocess.run(command, cwd=tmp_path, env=os.environ | {"CI": ci}).returncode

    assert status("") == 0
    assert status("true") != 0


def test_a_system_without_quics_libraries_is_told_to_name_a_prefix(script, tmp_path):
    result = script("quic-libraries", tmp_path / "quic", commands={"apt-get": "exit 0"})
    assert result.returncode == 1
    assert "apt knows no mirror" in result.stderr
    assert "make QUIC=/path/to/prefix" in result.stderr
    assert not list((tmp_path / "quic").iterdir())
