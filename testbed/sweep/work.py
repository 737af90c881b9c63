"""Each cell as work to do: what its samples cost, and how far along it is."""

from bisect import bisect_left
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from lastbyte.scenario import Cell
from lastbyte.testbed.ends.profiles import Profile
from lastbyte.testbed.host.child import Message
from lastbyte.testbed.sweep.budget import Timing
from lastbyte.testbed.sweep.forecast import Forecast, forecast
from lastbyte.testbed.sweep.plan import Plan

COST_MEMORY = 20
"""The handshake's CPU time is an average over about this many samples."""


@dataclass(eq=False)
class CellWork:
    cell: Cell
    profile: Profile
    forecast: Forecast
    handshake_cpu_ms: float
    wanted: Sequence[int]
    """The sample numbers that may be measured, in order."""
    timings: dict[int, Timing] = field(default_factory=dict)
    """By sample number."""
    target: int = 0
    """The samples below this number have been put on the agenda."""
    remaining: int = 0
    """How many of those are not finished."""
    redone: int = 0

    def raise_target(self, target: int) -> list["QueuedSample"]:
        """The samples that this adds."""
        first, stop = (bisect_left(self.wanted, bound) for bound in (self.target, target))
        added = [QueuedSample(self, number) for number in self.wanted[first:stop]]
        self.target = max(self.target, target)
        self.remaining += len(added)
        return added

    def start_over(self) -> list["QueuedSample"]:
        self.redone += 1
        self.timings.clear()
        self.remaining = self.target
        return [QueuedSample(self, number) for number in range(self.target)]

    def learn_cost(self, row: Message) -> None:
        if "client_handshake_cpu_ms" in row and "server_handshake_cpu_ms" in row:
            cpu_ms = row["client_handshake_cpu_ms"] + row["server_handshake_cpu_ms"]
            self.handshake_cpu_ms += (cpu_ms - self.handshake_cpu_ms) / COST_MEMORY


class QueuedSample(NamedTuple):
    work: CellWork
    number: int
    failed_jobs: int = 0


def plan_work(plan: Plan, costs: Mapping[Profile, float]) -> Iterator[CellWork]:
    """`costs` has the CPU milliseconds of each profile's handshake."""
    for profile, cpu_ms in costs.items():
        for cell in profile.cells:
            earlier = dict(plan.earlier.get(cell.number, {}))
            yield CellWork(cell, profile, forecast(cell), cpu_ms, plan.wanted[cell.number], earlier)
