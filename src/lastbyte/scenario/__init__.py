"""The scenario format: YAML in, checked cells out. See docs/scenario.md."""

from lastbyte.scenario.cell import Cell, Group
from lastbyte.scenario.chains import Chain
from lastbyte.scenario.document import ScenarioError
from lastbyte.scenario.link import Link
from lastbyte.scenario.loading import load, load_view
from lastbyte.scenario.model import LagBudget, Scenario

__all__ = [
    "Cell",
    "Chain",
    "Group",
    "LagBudget",
    "Link",
    "Scenario",
    "ScenarioError",
    "load",
    "load_view",
]
