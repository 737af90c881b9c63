"""A scenario is data, unless the user agrees to run the code that it names."""

import shlex
import sys

from lastbyte.errors import UsageError
from lastbyte.scenario import Scenario


def require(scenario: Scenario, allowed: bool, starts_servers: bool = True) -> None:
    """Show what the scenario would execute, and refuse it without `--allow-exec`."""
    cells = scenario.cells
    servers = sorted({f"start {shlex.join(cell.server)}" for cell in cells if cell.server})
    libraries = sorted({f"load {path}" for cell in cells for path in cell.providers if "/" in path})
    for action in servers + libraries:
        # Control characters could hide part of a command from the person who is to approve it.
        shown = action if action.isprintable() else ascii(action)
        print(f"This scenario will {shown}", file=sys.stderr)
    if not allowed and (libraries or (servers and starts_servers)):
        raise UsageError("that runs code of the scenario's choosing: add --allow-exec to agree")
