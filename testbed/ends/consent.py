"""Refuses to run programs or load libraries that a scenario names, unless the user agrees."""

import shlex
import sys

from lastbyte.errors import UsageError
from lastbyte.scenario import Scenario

BOTH_ENDS = (
    "Where both ends are yours, lastbyte cannot check the group, cipher, protocol or retries of the"
    " measured connections."
)


def require(scenario: Scenario, allowed: bool, starts_programs: bool = True) -> None:
    """Show what the scenario would execute, and refuse it without `--allow-exec`."""
    cells = scenario.cells
    commands = {command for cell in cells for command in (cell.server, cell.client) if command}
    programs = sorted(f"start {shlex.join(command)}" for command in commands)
    libraries = sorted({f"load {path}" for cell in cells for path in cell.providers if "/" in path})
    for action in programs + libraries:
        # Control characters could hide part of a command from the person who is to approve it.
        shown = action if action.isprintable() else ascii(action)
        print(f"This scenario will {shown}", file=sys.stderr)
    if any(cell.server and cell.client for cell in cells):
        print(BOTH_ENDS, file=sys.stderr)
    if not allowed and (libraries or (programs and starts_programs)):
        raise UsageError("that runs code of the scenario's choosing: add --allow-exec to agree")
