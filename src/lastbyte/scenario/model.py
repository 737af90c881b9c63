"""A scenario with everything resolved, and its form in `run.json`."""

from collections import defaultdict
from dataclasses import asdict, dataclass, fields
from typing import Any

from lastbyte.scenario.cell import Cell, Group
from lastbyte.scenario.chains import Chain, chain_from_record
from lastbyte.scenario.keys import CHAINS, COLUMN_KEYS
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

    def comparison_groups(self) -> list[list[Cell]]:
        """Each baseline with the cells measured against it; a cell without one is alone."""
        baseline_of = baselines([plain(cell) for cell in self.cells], self.view["baseline"])
        groups = defaultdict(list)
        for cell in self.cells:
            groups[baseline_of.get(cell.number, cell.number)].append(cell)
        return list(groups.values())

    def resolved(self) -> dict[str, Any]:
        chains = dict.fromkeys(getattr(cell, role) for cell in self.cells for role in CHAINS)
        chain_numbers = {chain: number for number, chain in enumerate(filter(None, chains))}
        return {
            **{field.name: getattr(self, field.name) for field in fields(self)},
            "lag_budget": asdict(self.lag_budget),
            "columns": [
                {"name": key.column, "key": key.name, "label": key.label, "unit": key.unit}
                for key in COLUMN_KEYS.values()
            ],
            "chains": [asdict(chain) for chain in chain_numbers],
            "cells": [_write_cell(cell, chain_numbers) for cell in self.cells],
        }

    @classmethod
    def from_resolved(cls, resolved: dict[str, Any]) -> "Scenario":
        chains = [chain_from_record(chain) for chain in resolved["chains"]]
        resolved = {"receive_buffer": None} | resolved
        values = {field.name: resolved[field.name] for field in fields(cls)}
        values["lag_budget"] = LagBudget(**resolved["lag_budget"])
        values["cells"] = tuple(_read_cell(cell, chains) for cell in resolved["cells"])
        return cls(**values)


def plain(cell: Cell) -> dict[str, Any]:
    return {"columns": cell.columns(), "derived": cell.derived}


def _write_cell(cell: Cell, chain_numbers: dict[Chain, int]) -> dict[str, Any]:
    """The columns, and beside them each field that its column does not give back."""
    return {
        **plain(cell),
        **{role: chain_numbers.get(getattr(cell, role)) for role in CHAINS},
        "group": dict(vars(cell.group)),
        "first_share": cell.first_share,
        "providers": list(cell.providers),
        "server": cell.server and list(cell.server),
        "lines": cell.lines,
    }


def _read_cell(record: dict[str, Any], chains: list[Chain]) -> Cell:
    values = {
        **record["columns"],
        **record,
        **{role: None if record[role] is None else chains[record[role]] for role in CHAINS},
        "number": record["columns"]["cell"],
        "group": Group(**record["group"]),
        "providers": tuple(record["providers"]),
        "server": record["server"] and tuple(record["server"]),
    }
    return Cell(**{field.name: values[field.name] for field in fields(Cell)})
