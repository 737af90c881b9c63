"""Under sudo, nothing of a scenario's runs with more rights than the caller has."""

import os
import pwd
import subprocess
import sys

import pytest
from scenario_text import need_stack
from sweeps import sweep

from lastbyte.errors import LastbyteError, UsageError
from lastbyte.testbed.host import child

# It is no provider, but its constructor runs as soon as it is loaded.
SPY = """
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
__attribute__((constructor)) static void tell(void) {
    fprintf(stderr, "loaded as %d %d, group %d %d\\n", getuid(), geteuid(), getgid(), getegid());
    _exit(1);
}
"""


@pytest.fixture
def spy(callers_folder, monkeypatch):
    """A provider, and what it says if the caller loads it. That user's group has another number."""
    need_stack("openssl")
    user = next(each for each in pwd.getpwall() if 0 != each.pw_uid != each.pw_gid != 0)
    monkeypatch.setenv("SUDO_UID", str(user.pw_uid))
    callers_folder.chmod(0o755)
    path = callers_folder / "spy.so"
    subprocess.run(
        ["cc", "-shared", "-fPIC", "-xc", "-", "-o", path], input=SPY, text=True, check=True
    )
    return path, f"loaded as {user.pw_uid} {user.pw_uid}, group {user.pw_gid} {user.pw_gid}"


def test_a_sweep_loads_a_provider_as_the_caller(spy):
    path, said = spy
    grid = f"grid: {{rtt: 1ms, group: x25519, chain: p256, stack: openssl, providers: {path}}}"
    with pytest.raises(LastbyteError, match=said):
        sweep(path.parent, grid)


def test_a_program_outside_the_sandbox_has_no_way_back_to_root(spy):
    path, said = spy
    code = f"""
import shutil
from lastbyte import caller, programs
for name in ("lastbyte-client-openssl", "../tools/lib/libssl.so.3", "../tools/lib/libcrypto.so.3"):
    if (programs.folder() / name).exists():
        shutil.copy(programs.folder() / name, "{path.parent}")
programs.folder = lambda: programs.Path("{path.parent}")
caller.behind_sudo().assume()
programs.groups("openssl", ["{path}"])
"""
    environment = os.environ | {"LD_LIBRARY_PATH": str(path.parent)}
    result = subprocess.run([sys.executable, "-c", code], env=environment, capture_output=True)
    assert said in result.stderr.decode()


@pytest.mark.parametrize("text", ["a\t--uid=0", "a\nb", "a\rb"])
def test_a_value_cannot_add_an_option_or_a_line(text):
    with pytest.raises(UsageError, match="control character"):
        child.as_lines([{"group": text}])


@pytest.mark.parametrize(("limit", "allowed"), [(11, False), (12, True)])
def test_real_time_is_tried_at_the_highest_priority_that_is_used(monkeypatch, limit, allowed):
    def set_scheduler(pid, policy, parameters):
        if parameters.sched_priority > limit:
            raise PermissionError

    monkeypatch.setattr(os, "sched_setscheduler", set_scheduler)
    assert child.real_time_allowed.__wrapped__() == allowed
