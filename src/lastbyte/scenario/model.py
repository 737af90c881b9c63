"""A scenario that has been read and checked, and how it is stored in `run.json`."""

from collections import defaultdict
from collections.abc import Iterator, Sized
from dataclasses import asdict, dataclass, fields
from typing import Any

from lastbyte.scenario import quic_rules, record, rules
from lastbyte.scenario.cell import Cell
from lastbyte.scenario.document import Node
from lastbyte.scenario.keys import LAG_BUDGET_KEYS, RUN_KEYS
from lastbyte.scenario.population.visits import Population
from lastbyte.scenario.recorded_view import read_recorded_view
from lastbyte.selection import baselines

MAX_CONNECTIONS = 20_000_000


@dataclass(frozen=True)
class LagBudget:
    share_pct: float
    floor_ms: float

    def allowed_ms(self, time_ms: float) -> float:
        return max(self.floor_ms, time_ms * self.share_pct / 100)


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
    population: Population | None
    view: dict[str, Any]
    source: str
    directory: str
    """The folder of the scenario's file. Its paths are relative to that."""

    def visit(self, cell: Cell, sample: int) -> Cell:
        """The cell as the sample of this number meets it, with any drawn values filled in."""
        return self.population.visit(cell, sample) if self.population and cell.drawn else cell

    def visits(self, cell: Cell) -> Iterator[Cell]:
        """Each sample's visit, or just the cell if it draws nothing."""
        return (self.visit(cell, sample) for sample in range(self.samples if cell.drawn else 1))

    def extreme_visits(self, cell: Cell) -> list[Cell]:
        """A few visits that cover each drawn key's least and greatest number, and all its names."""
        return (
            [self.visit(cell, n) for n in self.population.extremes] if self.population else [cell]
        )

    def check_rules(self) -> None:
        """Refuses combinations that cannot be measured. Reading an older run does not need it."""
        for cell in self.cells:
            # One rule ties these two together, so their extremes do not cover it.
            are_tied = {"loss_pct", "loss_burst"} <= {*cell.drawn}
            for visit in self.visits(cell) if are_tied else self.extreme_visits(cell):
                rules.check(visit)
            quic_rules.check_in_run(cell, self.receive_buffer)

    def comparison_groups(self) -> list[list[Cell]]:
        """Each baseline with the cells measured against it; a cell without one is alone."""
        baseline_of = baselines([cell.plain() for cell in self.cells], self.view["baseline"])
        groups = defaultdict(list)
        for cell in self.cells:
            groups[baseline_of.get(cell.number, cell.number)].append(cell)
        return list(groups.values())

    def resolved(self) -> dict[str, Any]:
        values = {field.name: getattr(self, field.name) for field in fields(self)}
        values["lag_budget"] = asdict(self.lag_budget)
        return values | record.write_cells(self.cells, self.population)

    @classmethod
    def from_resolved(cls, resolved: dict[str, Any]) -> "Scenario":
        budget = record.read_values(resolved["lag_budget"], LAG_BUDGET_KEYS.values())
        settings = record.read_values(resolved, RUN_KEYS.values())
        population = record.read_population(resolved, settings["samples"])
        cells = record.read_cells(resolved, population)
        check_size(cells, settings["samples"], Node("", "samples"))
        return cls(
            **settings,
            name=record.one_line(resolved["name"], "name"),
            directory=record.one_line(resolved["directory"], "directory"),
            source=str(resolved["source"]),
            lag_budget=LagBudget(**budget),
            cells=cells,
            population=population,
            view=read_recorded_view(resolved["view"], cells),
        )


def check_size(cells: Sized, samples: int, place: Node) -> None:
    if len(cells) * samples > MAX_CONNECTIONS:
        place.fail(
            f"in {len(cells):,} cells, that is past the limit of {MAX_CONNECTIONS:,} connections"
        )
