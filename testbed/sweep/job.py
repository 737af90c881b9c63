"""A job is one try at one sample, as our client is told of it."""

from dataclasses import dataclass, replace
from typing import Self

from lastbyte.scenario import Cell, Link, Scenario
from lastbyte.scenario.pages.page import Page
from lastbyte.testbed.ends.pages import page_file
from lastbyte.testbed.ends.profiles import Profile
from lastbyte.testbed.host.child import Options
from lastbyte.testbed.links.base import CLIENTS, SERVERS, address
from lastbyte.testbed.links.lanes import Lane
from lastbyte.testbed.sweep import slow_start

PERFECT_LINK = Link(rtt_ms=2)
CHECK_TIMEOUT_MS = 20_000
HOLD_SLACK_MS = 60_000


@dataclass(eq=False)
class Job:
    profile: Profile
    link: Link
    size_bytes: int
    timeout_ms: float
    gap_s: float
    """How long the next start must wait for this one."""
    seed: int = 0
    fetches_ticket: bool = False
    only_holds: bool = False
    """Makes no connection, and holds the lane for another program, such as the user's client."""
    requests: int = 1
    page: Page | None = None
    ignores_slow_start: bool = False
    prints_waterfall: bool = False
    starts_at: float = float("inf")
    """On the monotonic clock. The crew sets it."""

    @classmethod
    def of(
        cls, profile: Profile, scenario: Scenario, cell: Cell, sample: int, gap_s: float
    ) -> Self:
        """`cell` has the values that this sample draws."""
        seed = cell.link.seed(scenario.seed, sample)
        job = cls(profile, cell.link, cell.size_bytes, scenario.timeout_ms, gap_s, seed)
        job.requests, job.page, job.only_holds = cell.requests, cell.page, bool(cell.client)
        job.ignores_slow_start = not slow_start.matters(cell)
        return job

    @classmethod
    def check(cls, profile: Profile, link: Link = PERFECT_LINK, gap_s: float = 0.003) -> Self:
        """A one-byte request that tries the testbed or the server, and is no sample."""
        return cls(profile, replace(link, ip=profile.cell.ip), 1, CHECK_TIMEOUT_MS, gap_s)

    def options(self, lane: Lane) -> Options:
        # The user's client starts a little after its lane is held, and is timed from then.
        slack_ms = HOLD_SLACK_MS if self.only_holds and self.profile.cell.client else 0
        return {
            "source": address(CLIENTS, lane.number, lane.link.ip),
            "source-port": lane.source_port,
            "address": address(SERVERS, lane.number, lane.link.ip),
            "port": self.profile.port,
            "size": self.size_bytes,
            "requests": self.requests,
            "page": self.page and page_file(self.page),
            "waterfall": self.prints_waterfall,
            "seed": self.seed,
            "timeout": round((self.timeout_ms + slack_ms) * 1e6),
            "start": round(self.starts_at * 1e9),
            "gap": round(self.gap_s * 1e9),
            "fetch-ticket": self.fetches_ticket,
            "only-hold": self.only_holds,
            "round-trip": round(self.link.rtt_ms * 1e6),
            "ignore-slow-start": self.ignores_slow_start,
        }
