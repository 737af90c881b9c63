"""Keeps queues at the user's server out of its times. We cannot see inside it, so we measure it.

Before the sweep, bursts of connections show how many it serves at once. During the sweep, the
kernel says how long its processes waited for a core. A canary, which is one small connection on a
perfect link, shows any other queue. Both count as lag of the samples then in flight.
"""

import math
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from lastbyte.scenario import Link
from lastbyte.testbed.ends.profiles import Profile
from lastbyte.testbed.ends.user_server import UserServer
from lastbyte.testbed.host.child import Message
from lastbyte.testbed.sweep.budget import add_lag
from lastbyte.testbed.sweep.crew import POLL_INTERVAL_S, Crew
from lastbyte.testbed.sweep.job import PERFECT_LINK, Job

BURSTS = (2, 8, 32)
"""A server that takes the largest is limited only by the canaries."""
BURST_TRIES = 2  # since one stall of the machine looks like a full server
LEAST_BURST_RTT_MS, MOST_BURST_RTT_MS = 80, 1000
CANARY_INTERVAL_S = 0.1
CANARY_MARGIN_MS = 5
LONG_WAIT_MS = 1
"""A longer wait for a core is charged in full to each sample in flight. Shorter ones are shared."""

Finished = tuple[Job, Message]


@dataclass
class _Account:
    """What the server did while one job was in flight."""

    cpu_ms: float = 0
    shared_wait_ms: float = 0
    long_waits: tuple[tuple[float, float], ...] = ()
    """When each began, in seconds, and its length in milliseconds."""


class ServerWatches:
    """A watch for each of the user's servers in one crew."""

    def __init__(self, crew: Crew, samples: Mapping[Profile, int]) -> None:
        """`samples` says how many each profile will have."""
        capacities = _measure_capacities(crew, samples)
        self._watches = {
            profile: _Watch(crew, profile, server, capacities[profile])
            for profile, server in crew.user_servers.items()
        }

    def has_room(self, profile: Profile) -> bool:
        return profile not in self._watches or self._watches[profile].has_room

    def add(self, job: Job) -> None:
        if watch := self._watches.get(job.profile):
            watch.running[job] = _Account()

    def canaries(self) -> list[Job]:
        return [job for watch in self._watches.values() for job in watch.canaries()]

    def review(self, finished: Iterable[Finished]) -> list[Finished]:
        """The samples that are ready to be judged, with the server's CPU time and lag added."""
        if not self._watches:
            return list(finished)
        ready = []
        for watch in self._watches.values():
            watch.read_usage()
        for job, row in finished:
            own = self._watches.get(job.profile)
            ready += own.finish(job, row) if own else [(job, row)]
        return ready


class _Watch:
    def __init__(self, crew: Crew, profile: Profile, server: UserServer, capacity: float) -> None:
        self._crew, self._profile, self._server, self._capacity = crew, profile, server, capacity
        self._most_at_once = self._at_once = max(1, capacity / 2)
        self.running: dict[Job, _Account] = {}
        self._unconfirmed: list[tuple[Job, Message, _Account]] = []
        self._canaries: set[Job] = set()
        server.usage()
        crew.complete([Job.check(profile)])
        self._canary_cpu_ms = server.usage().cpu_ms
        self._canaries_cpu_ms = self._next_canary_at = 0.0

    @property
    def has_room(self) -> bool:
        return len(self.running) + 1 <= self._at_once

    def canaries(self) -> Iterator[Job]:
        """A server that takes one connection at a time has no room for one, and no queue."""
        is_needed = self.running or (self._unconfirmed and not self._canaries)
        is_due = is_needed and time.monotonic() > self._next_canary_at
        if is_due and len(self._canaries) + 1 <= self._capacity / 2:
            self._next_canary_at = time.monotonic() + CANARY_INTERVAL_S
            self._canaries.add(job := Job.check(self._profile))
            yield job

    def read_usage(self) -> None:
        now = time.monotonic()
        accounts = [account for job, account in self.running.items() if job.starts_at < now]
        if not (self.running or self._canaries):
            return
        cpu_ms, wait_ms = self._server.usage()
        of_canaries = min(cpu_ms, self._canaries_cpu_ms)
        self._canaries_cpu_ms -= of_canaries
        for account in accounts:
            account.cpu_ms += (cpu_ms - of_canaries) / len(accounts)
            if wait_ms > LONG_WAIT_MS:
                account.long_waits += ((now - POLL_INTERVAL_S - wait_ms / 1000, wait_ms),)
            else:
                account.shared_wait_ms += wait_ms / len(accounts)

    def finish(self, job: Job, row: Message) -> list[Finished]:
        """A sample is held back until the next canary has shown whether there was a queue."""
        if job in self._canaries:
            self._canaries.remove(job)
            self._check_canary(job, row)
        else:
            self._unconfirmed.append((job, row, self.running.pop(job)))
            if self._capacity < math.inf and not self._crew.links.makes_up_for_lag:
                self._server.abort_connections(row["lane"])
            if self._capacity > 1:
                return []
        ready, self._unconfirmed = self._unconfirmed, []
        return [(each, _settled(each, own, account)) for each, own, account in ready]

    def _check_canary(self, job: Job, row: Message) -> None:
        if self.running:
            self._canaries_cpu_ms += self._canary_cpu_ms
        service_ms = self._crew.costs[self._profile]
        queued_ms = row["elapsed_ms"] - row["lag_ms"] - 3 * PERFECT_LINK.rtt_ms - service_ms
        if queued_ms < CANARY_MARGIN_MS + service_ms:
            self._at_once = min(self._at_once + 1, self._most_at_once)
            return
        begun = sum(each.starts_at < job.starts_at for each in self.running)
        self._at_once = max(1, begun // 2)
        if begun > BURSTS[-1]:  # it was never tried with so many, so this may be its limit
            self._most_at_once = min(self._most_at_once, self._at_once)
        for account in (*self.running.values(), *(each for _, _, each in self._unconfirmed)):
            account.long_waits += ((job.starts_at, queued_ms),)


def _settled(job: Job, row: Message, account: _Account) -> Message:
    def longest_before(time_s: float) -> float:
        return max((length for began, length in account.long_waits if began < time_s), default=0)

    handshake_ms = row.get("handshake_ms") or row["elapsed_ms"]
    shared_in_handshake = account.shared_wait_ms * min(handshake_ms / row["elapsed_ms"], 1)
    in_handshake = shared_in_handshake + longest_before(job.starts_at + handshake_ms / 1000)
    add_lag(row, in_handshake, account.shared_wait_ms + longest_before(math.inf))
    return row | {"server_cpu_ms": round(account.cpu_ms, 3)}


def _measure_capacities(crew: Crew, samples: Mapping[Profile, int]) -> Mapping[Profile, float]:
    """How many connections each of the user's servers takes at once."""
    capacities: dict[Profile, float] = dict.fromkeys(crew.user_servers, 1)
    growing = list(capacities)
    for count in BURSTS:
        for _ in range(BURST_TRIES):
            short = [profile for profile in growing if capacities[profile] < count]
            for profile, served in _try_bursts(crew, short, count):
                capacities[profile] = max(capacities[profile], served)
        growing = [each for each in growing if capacities[each] == count < samples[each]]
    return {each: math.inf if most == BURSTS[-1] else most for each, most in capacities.items()}


def _try_bursts(crew: Crew, profiles: list[Profile], count: int) -> Iterator[tuple[Profile, int]]:
    bursts = {profile: _burst(profile, count, crew.costs[profile]) for profile in profiles}
    rows = iter(crew.complete([job for jobs in bursts.values() for job in jobs]))
    for profile, jobs in bursts.items():
        if jobs:
            yield profile, _served_at_once([next(rows) for _ in jobs])


def _burst(profile: Profile, count: int, service_ms: float) -> list[Job]:
    """Far enough apart not to wait for a core, and all begun within one round trip."""
    gap_ms = 2 * service_ms
    link = Link(rtt_ms=round(LEAST_BURST_RTT_MS + count * gap_ms))
    too_slow = link.rtt_ms > MOST_BURST_RTT_MS
    return [] if too_slow else [Job.check(profile, link, gap_ms / 1000) for _ in range(count)]


def _served_at_once(rows: Sequence[Message]) -> int:
    """A connection that waits for an earlier one to end is at least LEAST_BURST_RTT_MS late."""
    times = [row["ttlb_ms"] - row["lag_ms"] if "ttlb_ms" in row else math.inf for row in rows]
    late = (place for place, each in enumerate(times) if each > min(times) + LEAST_BURST_RTT_MS / 2)
    return max(1, next(late, len(times)))
