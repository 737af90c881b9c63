"""Runs the user's client on the lanes that our client holds for it, and checks what it reports.

The warm-up measures its CPU time, which sets the pace. Its waits for a core count as lag.
"""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

from lastbyte.errors import LastbyteError
from lastbyte.testbed.ends.profiles import Profile
from lastbyte.testbed.ends.user_client import ClientRun, UserClient
from lastbyte.testbed.host.child import Message
from lastbyte.testbed.host.namespace import Namespace
from lastbyte.testbed.sweep.budget import add_lag
from lastbyte.testbed.sweep.job import CHECK_TIMEOUT_MS, Job

HEAVY_CPU_MS = 100
"""A client that needs more than this for one run, as a browser does, runs one at a time."""
MOST_AT_ONCE = 100
_HEAVY_WAIT_MARGIN = 1.5  # Its own threads wait for each other, by an amount that varies.
_OF_OUR_CLIENT = ("client_cpu_ms", "retransmissions_up")


@dataclass
class _Alone:
    """What the client did in the warm-up."""

    cpu_ms: float
    wait_ms: float
    times: set[str]


class ClientWatch:
    def __init__(self, profiles: Sequence[Profile], namespace: Namespace, real_time: bool) -> None:
        self._namespace, self._real_time = namespace, real_time
        self._clients = {each: UserClient(each) for each in profiles if each.cell.client}
        self._alone: dict[Profile, _Alone] = {}
        self._booked: dict[Job, ClientRun | None] = {}
        self._held: deque[tuple[Job, int, str]] = deque()
        self._running: dict[Job, int] = {}
        self._outcomes: dict[Job, dict[str, float]] = {}
        self._latest: ClientRun | None = None

    def warm_up(self, complete: Callable[[list[Job]], list[Message]], timeout_ms: float) -> None:
        for profile, client in self._clients.items():
            check = replace(Job.check(profile), timeout_ms=min(timeout_ms, CHECK_TIMEOUT_MS))
            runs = []
            for _ in range(3):  # The first one only loads its files.
                complete([replace(check, only_holds=True)])
                assert self._latest
                runs.append(self._latest)
                client.program.real_time = self._real_time and runs[-1].cpu_ms < HEAVY_CPU_MS
            cpu_ms, waits = min(run.cpu_ms for run in runs), [run.wait_ms for run in runs[1:]]
            wait_ms = _HEAVY_WAIT_MARGIN * max(waits) if cpu_ms > HEAVY_CPU_MS else min(waits)
            self._alone[profile] = _Alone(cpu_ms, wait_ms, set(runs[-1].times()))

    def pace_cpu_ms(self, profile: Profile) -> float:
        """The CPU time that its starts are spaced by. A heavy client is limited by `has_room`."""
        alone = self._alone.get(profile)
        return alone.cpu_ms if alone and not self._is_heavy(profile) else 0

    def has_room(self, profile: Profile) -> bool:
        if profile not in self._clients:
            return True
        any_heavy = any(
            self._is_heavy(each) for each in (profile, *(j.profile for j in self._booked))
        )
        return len(self._booked) < (1 if any_heavy else MOST_AT_ONCE)

    def add(self, job: Job) -> None:
        if job.only_holds and job.profile in self._clients:
            self._booked.setdefault(job)

    def note_held(self, job: Job, lane: int, address: str) -> None:
        if job in self._booked:
            self._held.append((job, lane, address))

    def tend(self) -> Iterator[tuple[Job, int]]:
        """Yields the jobs whose client has ended, with their lanes. Starts at most one client."""
        for job, lane in list(self._running.items()):
            run = self._booked[job]
            assert run
            if (exited := run.poll()) or run.elapsed_ms > job.timeout_ms:
                run.end()
                self._outcomes[job] = self._times(job, run) if exited else self._timeout(job, run)
                del self._running[job]
                yield job, lane
        if self._held:
            job, lane, address = self._held.popleft()
            with self._namespace.entered():
                run = self._clients[job.profile].start(address, job.size_bytes)
            self._booked[job], self._running[job], job.starts_at = run, lane, run.started_at

    def finish(self, job: Job, row: Message) -> None:
        """Adds the client's times to the row of the lane that was held for it."""
        if job not in self._booked:
            return
        run = self._latest = self._booked.pop(job)
        if not run or job not in self._outcomes:
            raise LastbyteError("the testbed stalled, and the lane of your client expired")
        times = self._outcomes.pop(job)
        if times and not job.profile.cell.server:
            _verify(job.profile, row, run)
        if not times or times["ttlb_ms"] > job.timeout_ms:
            times = {}
        row |= times | {"status": "ok" if times else "timeout", "elapsed_ms": run.elapsed_ms}
        if "handshake_ms" in times:
            row["handshake_lag_ms"] = row["lag_ms"]
        for name in (*_OF_OUR_CLIENT, *(["connections"] if job.profile.cell.server else [])):
            del row[name]
        alone = self._alone.get(job.profile)
        waited_ms = max(0, run.wait_ms - alone.wait_ms) if alone else 0
        add_lag(row, waited_ms, waited_ms)

    def _is_heavy(self, profile: Profile) -> bool:
        return self._alone[profile].cpu_ms > HEAVY_CPU_MS

    def _times(self, job: Job, run: ClientRun) -> dict[str, float]:
        times, alone = run.times(), self._alone.get(job.profile)
        if alone and times.keys() != alone.times:
            raise run.failure(f"must always print the same times: {', '.join(sorted(alone.times))}")
        if times["ttlb_ms"] < job.link.rtt_ms and not job.link.jitter_ms:
            raise run.failure(f"printed a last byte within the RTT of {job.link.rtt_ms:g} ms")
        return times

    def _timeout(self, job: Job, run: ClientRun) -> dict[str, float]:
        """Only a link that loses packets or is slow can explain it."""
        link = job.link
        sending_ms = 0.008 * (job.size_bytes + 70_000) / min(link.bandwidth_mbit, link.uplink_mbit)
        is_explained = link.is_random or 20 * link.rtt_ms + 3 * sending_ms > job.timeout_ms
        if not is_explained or job.profile not in self._alone:
            raise run.failure(f"hangs: it did not end within {job.timeout_ms / 1000:g} s")
        return {}


def _verify(profile: Profile, row: Message, run: ClientRun) -> None:
    """Compares the handshake that our server saw with the cell."""
    cell = profile.cell
    if not row["connections"]:
        raise run.failure(f"made no handshake with our server: {row.get('tls_failure', 'no try')}")
    names = {"group": cell.group.base, "cipher": cell.cipher, "protocol": cell.protocol}
    for name, asked in (names | {"signature": profile.credentials.signature}).items():
        if (got := row[f"negotiated_{name}"]).lower() != asked.lower():
            raise run.failure(f"negotiated the {name} {got}, but the cell has {asked}")
    if row["retried"]:
        raise run.failure(
            f"needed a retry: its first key share must be {{group}}, {names['group']}"
        )
    if row["resumed"]:
        raise run.failure("resumed a session, but the cell has a full handshake")
    if cell.chain.ocsp and not row["stapled"]:
        raise run.failure("did not ask for the chain's OCSP staple; make it, or leave ocsp out")
