"""Two ways to shape a lane, behind one interface."""

from collections.abc import Collection

from lastbyte.errors import LastbyteError
from lastbyte.scenario import Cell
from lastbyte.testbed.links.base import Links
from lastbyte.testbed.links.netem import NetemLinks
from lastbyte.testbed.links.tun import TunLinks

__all__ = ["BACK_ENDS", "Links", "NetemLinks", "TunLinks", "choose"]

BACK_ENDS: dict[str, type[Links]] = {"netem": NetemLinks, "tun": TunLinks}
"""In order of preference."""


def choose(name: str, cells: Collection[Cell] = ()) -> type[Links]:
    """The named back end, or for `auto` the first that can measure these cells here."""
    obstacles = []
    for back_end in BACK_ENDS.values() if name == "auto" else [BACK_ENDS[name]]:
        if not (obstacle := back_end.obstacle(cells)):
            return back_end
        obstacles.append(obstacle)
    raise LastbyteError("; ".join(obstacles))
