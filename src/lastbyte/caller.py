"""The caller is the user who ran sudo. Only the sandbox needs root: the rest runs as the caller."""

import os
import pwd
from typing import NamedTuple


class Caller(NamedTuple):
    uid: int
    gid: int
    groups: list[int]
    home: str

    def assume(self) -> None:
        os.setgroups(self.groups)
        os.setegid(self.gid)
        os.seteuid(self.uid)


def resume_root() -> None:
    os.seteuid(0)
    os.setegid(0)


def leave_root() -> None:
    """Drop root permanently. Call it in a child process, just before exec."""
    os.setresgid(*[os.getegid()] * 3)
    os.setresuid(*[os.geteuid()] * 3)


def behind_sudo() -> Caller | None:
    uid = int(os.environ.get("SUDO_UID", 0))
    if os.getuid() != 0 or uid == 0:
        return None
    account = pwd.getpwuid(uid)
    groups = os.getgrouplist(account.pw_name, account.pw_gid)
    return Caller(uid, account.pw_gid, groups, account.pw_dir)


def become() -> None:
    """Set the effective user to the caller. The real UID stays 0, since the sandbox needs root."""
    if not (user := behind_sudo()):
        return
    user.assume()
    needed = (".", __file__, os.__file__)
    if all(os.access(path, os.R_OK, effective_ids=True) for path in needed):
        os.environ["HOME"] = user.home
    else:
        # The caller cannot read this folder or the installation, as after `sudo -i`: stay root.
        resume_root()
