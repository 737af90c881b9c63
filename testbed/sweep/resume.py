"""What an interrupted run may keep, and what it still has to measure."""

from collections.abc import Mapping
from itertools import count
from typing import Any

from lastbyte import programs
from lastbyte.errors import UsageError
from lastbyte.runfolder import RunWriter, planned_samples
from lastbyte.scenario import Scenario
from lastbyte.testbed import links
from lastbyte.testbed.sweep.budget import Timing
from lastbyte.testbed.sweep.plan import Plan


def require_same(subject: str, then: Mapping[str, Any], now: Mapping[str, Any]) -> None:
    """Samples from two builds or machines differ, so one run must not mix them."""
    changed = [name for name in {**then, **now} if then.get(name) != now.get(name)]
    if changed:
        details = ", ".join(f"{name} was {then.get(name)}, is {now.get(name)}" for name in changed)
        raise UsageError(f"this run was begun on another {subject}: {details}")


def require_measurable(scenario: Scenario, back_end: str) -> None:
    """The checks that `run` makes before it measures, for the scenario of a run folder."""
    if back_end not in links.BACK_ENDS:
        raise UsageError(f"this run's back end, {back_end}, is unknown")
    scenario.check_rules()


def remaining_plan(writer: RunWriter) -> Plan:
    """The samples that are missing, and those that the folder has but may not keep."""
    record, scenario = writer.record, writer.scenario
    require_same("build", record["versions"], programs.versions())
    planned = planned_samples(record)
    unseeded = _unseeded_cells(scenario, record["link"])
    done: list[dict[int, Timing]] = [{} for _ in planned]
    for row in writer.samples():
        done[row["cell"]][row["sample"]] = Timing.of(row, scenario.timeout_ms)
    for cell in unseeded:
        # The samples in flight at the kill were mostly slow, and without a seed they would lose
        # different packets next time. That would thin the tail, so all later ones go too.
        first_gap = next(sample for sample in count() if sample not in done[cell])
        done[cell] = {sample: done[cell][sample] for sample in range(first_gap)}
    if "hosts" in record:
        # On a cluster, the rest of a group of compared cells could go to another machine.
        for group in scenario.comparison_groups():
            if any(len(done[member.number]) < planned[member.number] for member in group):
                for member in group:
                    done[member.number] = {}
    wanted = {
        cell: missing
        for cell, samples in enumerate(planned)
        if (missing := [n for n in range(samples) if n not in done[cell]])
    }
    needed = range(len(done)) if scenario.precision_pct else unseeded & wanted.keys()
    earlier = {cell: done[cell] for cell in needed}
    return Plan(scenario, wanted, record["link"], record["lanes"], earlier)


def _unseeded_cells(scenario: Scenario, back_end: str) -> set[int]:
    repeats = links.BACK_ENDS[back_end].repeats
    return {
        cell.number
        for cell in scenario.cells
        if not all(repeats(visit.link) for visit in scenario.extreme_visits(cell))
    }
