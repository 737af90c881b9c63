"""A scenario with everything resolved, and its form in `run.json`."""

from collections import defaultdict
from dataclasses import asdict, dataclass, fields
from typing import Any

from lastbyte.scenario import record
from lastbyte.scenario.cell import Cell
from lastbyte.scenario.keys import LAG_BUDGET_KEYS, RUN_KEYS
from lastbyte.selection import baselines


@dataclass(frozen=True)
class LagBudget:
    share_pct: float
    floor_ms: float


@dataclass(frozen=True)
class Scenario:
    name: str
    title: str | None
    description: str | None
    samples: int
    precision_pct: float | None
    seed: int
    timeout_ms: float
    receive_buffer: int | None
    """In bytes. None leaves it to Linux's own tuning."""
    lag_budget: LagBudget
    cells: tuple[Cell, ...]
    """Each at the index of its number."""
    view: dict[str, Any]
    source: str
    directory: str
    """Where the file was, and so what its paths are relative to."""

    def locate(self, cell: Cell, key: str) -> str:
        return cell.locate(key)

    def visit(self, cell: Cell, sample: int) -> Cell:
        """The cell as the sample of this number meets it, with any drawn values filled in."""
        return cell

    def comparison_groups(self) -> list[list[Cell]]:
        """Each baseline with the cells measured against it; a cell without one is alone."""
        baseline_of = baselines([cell.plain() for cell in self.cells], self.view["baseline"])
        groups = defaultdict(list)
        for cell in self.cells:
            groups[baseline_of.get(cell.number, cell.number)].append(cell)
        return list(groups.values())

    def resolved(self) -> dict[str, Any]:
        values = {field.name: getattr(self, field.name) for field in fields(self)}
        values |= {"lag_budget": asdict(self.lag_budget), "drawn": list(self.cells[0].drawn)}
        return values | record.write_cells(self.cells)

    @classmethod
    def from_resolved(cls, resolved: dict[str, Any]) -> "Scenario":
        budget = record.read_values(resolved["lag_budget"], LAG_BUDGET_KEYS.values())
        return cls(
            **record.read_values(resolved, RUN_KEYS.values()),
            **{name: resolved[name] for name in ("name", "view", "source", "directory")},
            lag_budget=LagBudget(**budget),
            cells=record.read_cells(resolved),
        )
