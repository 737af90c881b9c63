"""The user's server, in place of ours."""

import time
from collections.abc import Iterable
from contextlib import suppress

from lastbyte.errors import LastbyteError
from lastbyte.testbed.ends.profiles import Profile
from lastbyte.testbed.ends.user_program import UserProgram, end_of, new_output
from lastbyte.testbed.host.child import ending
from lastbyte.testbed.host.namespace import Namespace, tool
from lastbyte.testbed.host.usage import UsageMeter
from lastbyte.testbed.links.base import CLIENTS, address

START_TIMEOUT_S = 15


class UserServer:
    def __init__(
        self, profile: Profile, namespace: Namespace, sizes: Iterable[int], real_time: bool
    ) -> None:
        """Starts the server, and waits until it listens. `sizes` are the bodies it must serve."""
        assert profile.cell.server
        self.name = f"the server of config {profile.cell.config}"
        self._ip = profile.cell.ip
        self._asked = f"{profile.cell.group.base} and {profile.cell.cipher}"
        self._namespace, self._output = namespace, new_output()
        program = UserProgram(self.name, profile.cell.server, profile.directory, real_time)
        values = _lay_out(program, profile, sizes)
        with namespace.entered():
            self._process = program.start(values, self._output, self._output)
            self._await_listening(profile.port)
        self.usage = UsageMeter(self._process.pid).read

    def statement(self) -> str:
        """The server's latest output, to add to an error that the server may have caused."""
        return f"{self.name}, asked for {self._asked}, said: {end_of(self._output) or 'nothing'}"

    def check(self) -> None:
        if (status := self._process.poll()) is not None:
            advice = "It must stay in the foreground." if status == 0 else ""
            raise ending(self.name, status, f"{end_of(self._output)}\n{advice}")

    def abort_connections(self, lane: int) -> None:
        """Kills the server's TCP sockets on a lane: netem may delay or lose the client's RST."""
        with self._namespace.entered(), suppress(LastbyteError):  # some kernels lack `ss --kill`
            tool("ss", "--kill", "--tcp", "dst", f"[{address(CLIENTS, lane, self._ip)}]")

    def _await_listening(self, port: int) -> None:
        deadline = time.monotonic() + START_TIMEOUT_S
        while not tool("ss", "-Hltun", f"sport = :{port}"):
            self.check()
            if time.monotonic() > deadline:
                raise LastbyteError(
                    f"{self.name} is not listening on port {port} after {START_TIMEOUT_S} s:"
                    f" {end_of(self._output)}"
                )
            time.sleep(0.02)


def _lay_out(program: UserProgram, profile: Profile, sizes: Iterable[int]) -> dict[str, str]:
    """Write the files that the server needs, and return the value of each placeholder."""
    bodies = program.folder / "files" / "bytes"
    with program.as_caller():
        bodies.mkdir(parents=True)
        for size in {1, *sizes}:
            with (bodies / str(size)).open("wb") as body:
                body.truncate(size)
    credentials, client = profile.credentials, profile.client_credentials
    files = {
        "chain": credentials.chain,
        "key": credentials.key,
        "ocsp": credentials.ocsp,
        "client_root": client.root if client else None,
    }
    return program.copy_in(files) | {
        "address": "[::]" if profile.cell.ip == 6 else "0.0.0.0",
        "port": str(profile.port),
        "group": profile.cell.group.base,
        "cipher": profile.cell.cipher,
        "protocol": profile.cell.protocol,
        "files": str(bodies.parent),
        "directory": str(program.folder),
    }
