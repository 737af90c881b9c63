"""What an interrupted run may keep, and what it still has to measure."""

from collections import defaultdict
from collections.abc import Mapping
from itertools import count
from typing import Any

from lastbyte import programs
from lastbyte.errors import UsageError
from lastbyte.runfolder import RunWriter
from lastbyte.scenario import Scenario
from lastbyte.testbed import links
from lastbyte.testbed.sweep.budget import Timing
from lastbyte.testbed.sweep.plan import Plan


def require_same(subject: str, then: Mapping[str, Any], now: Mapping[str, Any]) -> None:
    """Samples from two builds or machines would look like one distribution, and not be one."""
    changed = [name for name in {**then, **now} if then.get(name) != now.get(name)]
    if changed:
        details = ", ".join(f"{name} was {then.get(name)}, is {now.get(name)}" for name in changed)
        raise UsageError(f"this run was begun on another {subject}: {details}")


def remaining_order(writer: RunWriter, scenario: Scenario) -> Plan:
    """Drop the samples that cannot be kept, and order the rest."""
    record = writer.record
    require_same("build", record["versions"], programs.versions())
    back_end = links.BACK_ENDS[record["link"]]
    redrawn = {cell.number for cell in scenario.cells if not back_end.repeats(cell.link)}

    done: defaultdict[int, dict[int, Timing | None]] = defaultdict(dict)
    for row in writer.samples():
        timing = Timing.of(row, scenario.timeout_ms) if row["cell"] in redrawn else None
        done[row["cell"]][row["sample"]] = timing
    for cell in redrawn:
        # The samples that were in flight were mostly slow ones. Drawing just those anew would
        # thin the tail, so everything after the first of them goes too.
        first_gap = next(sample for sample in count() if sample not in done[cell])
        done[cell] = {sample: done[cell][sample] for sample in range(first_gap)}
    if "hosts" in record:
        # On a cluster, the rest of a group of compared cells could go to another machine.
        for group in scenario.comparison_groups():
            if any(len(done[member.number]) < scenario.samples for member in group):
                done.update({member.number: {} for member in group})
    writer.keep(lambda cell, sample: sample in done[cell])

    wanted = {
        cell.number: missing
        for cell in scenario.cells
        if (missing := [n for n in range(scenario.samples) if n not in done[cell.number]])
    }
    earlier = {cell: list(filter(None, done[cell].values())) for cell in redrawn & wanted.keys()}
    return Plan(scenario, wanted, record["link"], record["lanes"], earlier)
