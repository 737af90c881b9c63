"""Sets the testbed up for a plan, and runs the sweep in a sandbox."""

from collections import defaultdict
from collections.abc import Generator, Iterator
from pathlib import Path
from typing import Any

from lastbyte.testbed.ends.profiles import issue_profiles
from lastbyte.testbed.host import machine, sandbox, tcp
from lastbyte.testbed.sweep import pace
from lastbyte.testbed.sweep.crew import Crew
from lastbyte.testbed.sweep.loop import Sweep
from lastbyte.testbed.sweep.plan import Discarded, Event, Plan, Sample, Started
from lastbyte.testbed.sweep.trial import choose_back_end
from lastbyte.testbed.sweep.work import plan_work


def measure(plan: Plan) -> Generator[Event, None, None]:
    """Closing the generator removes all that the sweep made."""
    return sandbox.stream(_sweep, plan, tcp.most_bytes_in_flight())


def measure_rows(plan: Plan) -> list[dict[str, Any]]:
    """The rows that samples.csv would hold, for a caller that needs no run folder."""
    rows: dict[int, list[dict[str, Any]]] = defaultdict(list)
    for event in measure(plan):
        if isinstance(event, Sample):
            cell = plan.scenario.visit(plan.scenario.cells[event.cell], event.measured["sample"])
            rows[event.cell].append(cell.columns() | event.measured)
        elif isinstance(event, Discarded):
            rows.pop(event.cell, None)
    return [row for cell in sorted(rows) for row in rows[cell]]


def _sweep(plan: Plan, most_bytes: int) -> Iterator[Event]:
    scenario = plan.scenario
    back_end, fall_back, trial = choose_back_end(plan)
    cells = [cell for cell in scenario.cells if plan.wanted.get(cell.number)]
    tcp.require_congestion_controls(
        visit for cell in cells for visit in scenario.extreme_visits(cell)
    )
    profiles = issue_profiles(cells, Path(scenario.directory))
    crews = [
        Crew(f"crew{number}", cores, back_end, profiles, scenario)
        for number, cores in enumerate(pace.crew_cores()[: plan.lanes])
    ]
    for crew in crews:
        costs = crew.warm_up(profiles)
    sweep = Sweep(plan, crews, list(plan_work(plan, costs)), most_bytes)
    yield Started(
        {
            "link": back_end.name,
            "trial": trial,
            "fall_back": fall_back,
            "machine": machine.describe(),
            "tcp": tcp.in_force(crews[0].client),
            "most_bytes_in_flight": most_bytes,
            "real_time": crews[0].real_time,
        }
    )
    yield from sweep.run()
