"""Each cell as work to do: what it costs, and how far along it is."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from lastbyte.scenario import Cell
from lastbyte.testbed.ends.profiles import Profile
from lastbyte.testbed.host.child import Message
from lastbyte.testbed.links.base import Links
from lastbyte.testbed.links.link import Link
from lastbyte.testbed.sweep import pace
from lastbyte.testbed.sweep.budget import Timing, budget_ms
from lastbyte.testbed.sweep.forecast import Forecast, forecast
from lastbyte.testbed.sweep.plan import Plan


@dataclass(eq=False)
class Task:
    cell: Cell
    link: Link
    repeats: bool
    profile: Profile
    forecast: Forecast
    handshake_cpu_ms: float
    caution: float
    """A factor on this cell's gaps."""
    samples: Sequence[int]
    remaining: int
    timings: list[Timing] = field(default_factory=list)
    redone: int = 0

    def gap_ms(self, load_in_flight: float = 0) -> float:
        return self.caution * pace.gap_ms(self.forecast, self.handshake_cpu_ms, load_in_flight)

    def learn_cost(self, row: Message) -> None:
        if "client_handshake_cpu_ms" in row and "server_handshake_cpu_ms" in row:
            cpu_ms = row["client_handshake_cpu_ms"] + row["server_handshake_cpu_ms"]
            self.handshake_cpu_ms += (cpu_ms - self.handshake_cpu_ms) / 20


def plan_tasks(
    order: Plan, back_end: type[Links], costs: Mapping[Profile, float]
) -> Iterator[Task]:
    """`costs` has the CPU milliseconds of each profile's handshake."""
    usual_caution = pace.caution(order.scenario)
    for profile, cpu_ms in costs.items():
        for cell in profile.cells:
            link, guess, caution = Link.of(cell), forecast(cell), usual_caution
            if not back_end.makes_up_for_lag:
                budget = budget_ms(order.scenario, guess.handshake_ms)
                caution *= pace.caution_for_queueing(cpu_ms + guess.packets_cpu_ms, budget)
            repeats = back_end.repeats(link)
            yield Task(
                cell=cell,
                link=link,
                repeats=repeats,
                profile=profile,
                forecast=guess,
                handshake_cpu_ms=cpu_ms,
                caution=caution,
                samples=order.wanted[cell.number],
                remaining=len(order.wanted[cell.number]),
                timings=[] if repeats else list(order.earlier.get(cell.number, ())),
            )
