"""The person behind sudo. Only the sandbox needs root, so everything else is done as them."""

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
    """Give up the way back to root for good. For a child process, just before it starts."""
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
    """Read and write files as the caller. The real user stays root, to start a sandbox with."""
    if not (user := behind_sudo()):
        return
    user.assume()
    needed = (".", __file__, os.__file__)
    if all(os.access(path, os.R_OK, effective_ids=True) for path in needed):
        os.environ["HOME"] = user.home
    else:
        # As after `sudo -i`: this is root's own installation or folder, so root must use it.
        resume_root()
