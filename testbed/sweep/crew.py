"""A crew is a client, a server and the lanes between them, on a pair of cores."""

import time
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from lastbyte.errors import LastbyteError
from lastbyte.testbed.ends.profiles import Profile
from lastbyte.testbed.ends.user_server import UserServer
from lastbyte.testbed.host import tcp
from lastbyte.testbed.host.child import Child, Launcher, Message, Options, as_lines
from lastbyte.testbed.host.namespace import Namespace
from lastbyte.testbed.host.sandbox import SCRATCH, hand_to_programs, keep_roots_user
from lastbyte.testbed.links.base import CLIENTS, SERVERS, Links, address
from lastbyte.testbed.links.lanes import Lane, Lanes
from lastbyte.testbed.links.link import Link

# Below the link, whose work is the shortest. The client's many short turns go before the server's.
CLIENT_PRIORITY = 11
SERVER_PRIORITY = 10
POLL_INTERVAL_S = 0.02
WARM_UP_LINK = Link(rtt_ms=2)
WARM_UP_TIMEOUT_MS = 20_000


@dataclass(frozen=True, eq=False)
class Job:
    """One connection to make."""

    profile: Profile
    link: Link
    size_bytes: int
    timeout_ms: float
    gap_s: float
    """How long the next start must wait for this one."""
    seed: int = 0
    fetches_ticket: bool = False
    only_holds: bool = False
    """Makes no connection, and holds the lane for other programs until the timeout."""


class Crew:
    def __init__(
        self,
        name: str,
        cores: list[int],
        back_end: type[Links],
        profiles: Sequence[Profile],
        key_log: Path | None = None,
    ) -> None:
        self._folder = SCRATCH / name
        self._folder.mkdir(mode=0o711)
        if any(profile.cell.providers for profile in profiles):
            keep_roots_user()
        for profile in profiles:
            hand_to_programs(profile.credentials.chain.parents[1])
        self._launcher = Launcher(self._folder / "lanes", cores)
        self.client, self.server = Namespace(f"{name}-client"), Namespace(f"{name}-server")
        for end in (self.client, self.server):
            end.configure(tcp.SETTINGS)
        self.links = back_end(self.client, self.server, self._launcher)
        self.lanes = Lanes(self.links)
        self._clients: dict[str, Child] = {}
        with self.server.entered():
            self._user_servers = [UserServer(each) for each in profiles if each.cell.server]
        for stack in {profile.cell.stack for profile in profiles}:
            self._start_stack(stack, [p for p in profiles if p.cell.stack == stack], key_log)
        self._in_flight: dict[int, tuple[Lane, Job]] = {}
        self._booked_until = 0.0

    @property
    def booked_s(self) -> float:
        """How far ahead its starts are scheduled."""
        return max(0.0, self._booked_until - time.monotonic())

    def start(self, jobs: Sequence[Job]) -> None:
        self.start_on(self.lanes.acquire([job.link for job in jobs]), jobs)

    def start_on(self, lanes: Sequence[Lane], jobs: Sequence[Job]) -> None:
        self._booked_until = max(self._booked_until, time.monotonic())
        lines = defaultdict(list)
        for lane, job in zip(lanes, jobs, strict=True):
            lines[job.profile.cell.stack].append(_job_options(job, lane, self._booked_until))
            self._in_flight[lane.number] = lane, job
            self._booked_until += job.gap_s
        for stack, options in lines.items():
            self._clients[stack].send(options)

    def collect(self) -> Iterator[tuple[Job, Message]]:
        """The jobs that have finished since last time, each with its row."""
        try:
            rows = [row for child in self._launcher.children for row in child.receive()]
        except LastbyteError as error:
            raise self._failure(str(error)) from None
        # After the rows, so that the resets of a server that died do not pass for samples.
        for server in self._user_servers:
            server.check()
        for row in rows:
            lane, job = self._in_flight.pop(row["lane"])
            tcp.verify(row, job.link)
            self.lanes.release(lane)
            yield job, row

    def complete(self, jobs: Sequence[Job]) -> list[Message]:
        """Run some jobs to their end."""
        self.start(jobs)
        rows: dict[Job, Message] = {}
        while self._in_flight:
            time.sleep(POLL_INTERVAL_S)
            rows.update(self.collect())
        return [rows[job] for job in jobs]

    def warm_up(self, profiles: Sequence[Profile]) -> dict[Profile, float]:
        """Prove that each profile works, and return the CPU milliseconds that it took."""
        for first in (True, False):
            jobs = [Job(p, WARM_UP_LINK, 1, WARM_UP_TIMEOUT_MS, 0.003, 0, first) for p in profiles]
            rows = dict(zip(profiles, self.complete(jobs), strict=True))
            for profile, row in rows.items():
                if row["status"] != "ok":
                    raise self._failure(
                        f"config {profile.cell.config} fails on a perfect link: {row['status']}"
                    )
        return {profile: _cpu_ms(row) for profile, row in rows.items()}

    def close(self) -> None:
        """End its programs. The sandbox removes the rest."""
        for child in self._launcher.children:
            child.kill()

    def _failure(self, message: str) -> LastbyteError:
        said = [server.statement() for server in self._user_servers]
        return LastbyteError("\n".join([message, *said]))

    def _start_stack(self, stack: str, profiles: list[Profile], key_log: Path | None) -> None:
        suffix = "" if stack == "s2n" else f"-{stack}"
        if served := [p.server_options() for p in profiles if not p.cell.server]:
            options = {"profiles": self._write(f"server{suffix}", served), "address": "0.0.0.0"}
            with self.server.entered():
                self._launcher.start(f"lastbyte-server{suffix}", SERVER_PRIORITY, options)
        file = self._write(f"client{suffix}", [profile.client_options() for profile in profiles])
        with self.client.entered():
            self._clients[stack] = self._launcher.start(
                f"lastbyte-client{suffix}", CLIENT_PRIORITY, {"profiles": file, "key-log": key_log}
            )

    def _write(self, name: str, profiles: Iterable[Options]) -> Path:
        file = self._folder / name
        file.write_bytes(as_lines(profiles))
        hand_to_programs(file)
        return file


def _cpu_ms(warm_up: Message) -> float:
    """A user's server does not say what it took: it is charged all but the round trips."""
    if "server_cpu_ms" in warm_up:
        return float(warm_up["client_cpu_ms"] + warm_up["server_cpu_ms"])
    return float(max(warm_up["ttlb_ms"] - 3 * WARM_UP_LINK.rtt_ms, 2 * warm_up["client_cpu_ms"]))


def _job_options(job: Job, lane: Lane, start_s: float) -> Options:
    return {
        "source": address(CLIENTS, lane.number),
        "source-port": lane.source_port,
        "address": address(SERVERS, lane.number),
        "port": job.profile.port,
        "size": job.size_bytes,
        "seed": job.seed,
        "timeout": round(job.timeout_ms * 1e6),
        "start": round(start_s * 1e9),
        "gap": round(job.gap_s * 1e9),
        "fetch-ticket": job.fetches_ticket,
        "only-hold": job.only_holds,
    }
