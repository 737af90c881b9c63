"""What the testbed is asked to measure, and what it reports as it goes."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from lastbyte.scenario import Cell, Scenario
from lastbyte.testbed.sweep.budget import Timing


@dataclass(frozen=True)
class Plan:
    scenario: Scenario
    wanted: Mapping[int, Sequence[int]]
    """The sample numbers to measure, by cell number."""
    link: str = "auto"
    lanes: int | None = None
    earlier: Mapping[int, Mapping[int, Timing]] = field(default_factory=dict)
    """The samples that a resumed cell already has, by their numbers."""

    def limited(self, most_samples: Callable[[Cell], int]) -> "Plan":
        """The same with fewer samples of some cells."""
        cells = self.scenario.cells
        wanted = {n: samples[: most_samples(cells[n])] for n, samples in self.wanted.items()}
        return replace(self, wanted=wanted)

    @classmethod
    def whole(cls, scenario: Scenario, link: str = "auto", lanes: int | None = None) -> "Plan":
        wanted = {cell.number: range(scenario.samples) for cell in scenario.cells}
        return cls(scenario, wanted, link, lanes)


@dataclass(frozen=True)
class Started:
    """Everything is set up and has been tried. These facts belong in run.json."""

    facts: dict[str, Any]


@dataclass(frozen=True)
class Sample:
    cell: int
    measured: dict[str, Any]


@dataclass(frozen=True)
class Remeasured:
    """A sample was over its lag budget, and is being measured again."""

    cell: int


@dataclass(frozen=True)
class Discarded:
    """Lag has distorted this cell: none of its samples so far may be kept."""

    cell: int


@dataclass(frozen=True)
class Settled:
    """With `precision`: this cell has enough samples, and gets no more."""

    cell: int
    samples: int


@dataclass(frozen=True)
class Progress:
    lanes_in_use: int
    seconds_left: float
    samples_left: int | None = None
    """With `precision`, of those that are planned so far."""


Event = Started | Sample | Remeasured | Discarded | Settled | Progress
