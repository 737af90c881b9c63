"""A crew is a client, a server and the lanes between them, on a pair of cores."""

import time
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from lastbyte.errors import LastbyteError
from lastbyte.scenario import Scenario
from lastbyte.testbed.ends.profiles import Profile
from lastbyte.testbed.ends.user_server import UserServer
from lastbyte.testbed.host import tcp
from lastbyte.testbed.host.child import (
    Child,
    Launcher,
    Message,
    Options,
    as_lines,
    real_time_allowed,
)
from lastbyte.testbed.host.namespace import Namespace
from lastbyte.testbed.host.sandbox import SCRATCH, hand_to_programs, keep_roots_user
from lastbyte.testbed.links.base import Links
from lastbyte.testbed.links.lanes import Lane, Lanes
from lastbyte.testbed.sweep.budget import add_lag
from lastbyte.testbed.sweep.client_watch import ClientWatch
from lastbyte.testbed.sweep.job import CHECK_TIMEOUT_MS, PERFECT_LINK, Job

# The shorter a program's turns, the higher its priority: the link, the client, then the server.
CLIENT_PRIORITY = 11
SERVER_PRIORITY = 10
POLL_INTERVAL_S = 0.02


class Crew:
    def __init__(
        self,
        name: str,
        cores: list[int],
        back_end: type[Links],
        profiles: Sequence[Profile],
        scenario: Scenario | None = None,
        key_log: Path | None = None,
    ) -> None:
        """`scenario` gives the receive buffer, and the sizes that the user's server must have."""
        self._folder = SCRATCH / name
        self._folder.mkdir(mode=0o711)
        if any(profile.cell.providers for profile in profiles):
            keep_roots_user()
        for folder in {profile.credentials.chain.parents[1] for profile in profiles}:
            hand_to_programs(folder)
        self._launcher = Launcher(self._folder / "lanes", cores)
        self.client, self.server = Namespace(f"{name}-client"), Namespace(f"{name}-server")
        self.server.configure(tcp.SETTINGS)
        self.client.configure(tcp.client_settings(scenario.receive_buffer if scenario else None))
        self.links = back_end(self.client, self.server, self._launcher)
        self.lanes = Lanes(self.links)
        self.real_time = real_time_allowed() and back_end.allows_real_time
        self.user_servers = {
            profile: UserServer(profile, self.server, _sizes(profile, scenario), self.real_time)
            for profile in profiles
            if profile.cell.server
        }
        self.user_clients = ClientWatch(profiles, self.client, self.real_time)
        self._timeout_ms = scenario.timeout_ms if scenario else CHECK_TIMEOUT_MS
        self._clients: dict[str, Child] = {}
        for stack in {profile.cell.stack for profile in profiles}:
            self._start_stack(stack, [p for p in profiles if p.cell.stack == stack], key_log)
        self.costs: dict[Profile, float] = {}
        """The CPU milliseconds of each profile's handshake, from the warm-up."""
        self._in_flight: dict[int, tuple[Lane, Job]] = {}
        self._disturbed: set[int] = set()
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
            job.starts_at = self._booked_until
            lines[job.profile.cell.stack].append(job.options(lane))
            self._in_flight[lane.number] = lane, job
            self.user_clients.add(job)
            self._booked_until += job.gap_s
        for stack, options in lines.items():
            self._clients[stack].send(options)

    def collect(self) -> list[tuple[Job, Message]]:
        """The jobs that have finished since last time, each with its row."""
        try:
            rows = [row for child in self._launcher.children for row in child.receive()]
        except LastbyteError as error:
            raise self._failure(str(error)) from None
        # After the rows, so that the resets of a server that died are not taken for samples.
        for server in self.user_servers.values():
            server.check()
        self._disturbed |= self.links.disturbed() & self._in_flight.keys()
        self._tend_user_clients(row["held"] for row in rows if "held" in row)
        return [self._finish(row) for row in rows if "held" not in row]

    def _tend_user_clients(self, held: Iterable[int]) -> None:
        for lane, job in map(self._in_flight.__getitem__, held):
            self.user_clients.note_held(job, lane.number, str(job.options(lane)["address"]))
        try:
            for job, number in self.user_clients.tend():
                self._clients[job.profile.cell.stack].send([{"release": number}])
        except LastbyteError as error:
            raise self._failure(str(error)) from None

    def _finish(self, row: Message) -> tuple[Job, Message]:
        lane, job = self._in_flight.pop(row["lane"])
        tcp.verify(row, job.link)
        self.user_clients.finish(job, row)
        self.lanes.release(lane)
        if lane.number in self._disturbed:
            # A stray drop can cost any amount of time, so none of this sample's time is trusted.
            self._disturbed.remove(lane.number)
            row["disturbed"] = True
            add_lag(row, row.get("handshake_ms", 0), row["elapsed_ms"])
        elif "slow_start_lag_ms" in row and self.links.repeats(job.link):
            # Where a sample cannot be measured again, this bound would discard its whole cell.
            add_lag(row, 0, row["slow_start_lag_ms"])
        return job, row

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
            jobs = [replace(Job.check(profile), fetches_ticket=first) for profile in profiles]
            rows = dict(zip(profiles, self.complete(jobs), strict=True))
            for profile, row in rows.items():
                if row["status"] != "ok":
                    raise self._failure(
                        f"config {profile.cell.config} fails on a perfect link: {row['status']}"
                    )
        self.costs = {profile: _cpu_ms(row) for profile, row in rows.items()}
        self.user_clients.warm_up(self.complete, self._timeout_ms)
        return {each: self.costs[each] + self.user_clients.pace_cpu_ms(each) for each in profiles}

    def close(self) -> None:
        """End its programs. The sandbox removes the rest."""
        for child in self._launcher.children:
            child.kill()

    def _failure(self, message: str) -> LastbyteError:
        said = [server.statement() for server in self.user_servers.values()]
        return LastbyteError("\n".join([message, *said]))

    def _start_stack(self, stack: str, profiles: list[Profile], key_log: Path | None) -> None:
        suffix = "" if stack == "s2n" else f"-{stack}"
        if served := [p.server_options() for p in profiles if not p.cell.server]:
            has_ipv6 = any(c.ip == 6 or "ip" in c.drawn for p in profiles for c in p.cells)
            addresses = "0.0.0.0,::" if has_ipv6 else "0.0.0.0"
            options = {"profiles": self._write(f"server{suffix}", served), "address": addresses}
            with self.server.entered():
                self._launcher.start(
                    f"lastbyte-server{suffix}", SERVER_PRIORITY * self.real_time, options
                )
        file = self._write(f"client{suffix}", [profile.client_options() for profile in profiles])
        with self.client.entered():
            self._clients[stack] = self._launcher.start(
                f"lastbyte-client{suffix}",
                CLIENT_PRIORITY * self.real_time,
                {"profiles": file, "key-log": key_log},
            )

    def _write(self, name: str, profiles: Iterable[Options]) -> Path:
        file = self._folder / name
        file.write_bytes(as_lines(profiles))
        hand_to_programs(file)
        return file


def _cpu_ms(warm_up: Message) -> float:
    """The user's server is charged all of the time but the round trips."""
    if "server_cpu_ms" in warm_up:
        return float(warm_up["client_cpu_ms"] + warm_up["server_cpu_ms"])
    return float(max(warm_up["ttlb_ms"] - 3 * PERFECT_LINK.rtt_ms, 2 * warm_up["client_cpu_ms"]))


def _sizes(profile: Profile, scenario: Scenario | None) -> Iterator[int]:
    for cell in profile.cells:
        for visit in scenario.visits(cell) if scenario and not cell.page else [cell]:
            yield from set(visit.response_sizes)
