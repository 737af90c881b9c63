"""A run folder in memory: its record, its samples, and the result of each cell or pool of cells."""

import math
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from lastbyte import runfolder, selection
from lastbyte.analysis.samples import read_samples
from lastbyte.analysis.statistics import percentiles
from lastbyte.analysis.statistics.percentiles import Distribution, Estimate, Values

TIMES = ("handshake", "ttfb", "ttlb")
METRICS = (*TIMES, "client_cpu", "server_cpu")
_NUMBERS = [name for name, kind in runfolder.MEASURED.items() if kind is not str]

Mix = Mapping[str, Sequence[Sequence[Any]]]
"""For each pooled column, pairs of a value and its weight."""
Item = TypeVar("Item")
Key = TypeVar("Key", bound=Hashable)


def grouped(items: Iterable[Item], key: Callable[[Item], Key]) -> dict[Key, list[Item]]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return dict(groups)


@dataclass(eq=False)
class Result:
    """What was measured in one cell, or in several that are pooled by weight."""

    columns: Mapping[str, Any]
    derived: Mapping[str, str]
    parts: Sequence[tuple[Mapping[str, Values], float]]
    luck: Sequence[Hashable] = ()
    baseline: "Result | None" = None
    _distributions: dict[str, Distribution] = field(default_factory=dict)

    @property
    def compared(self) -> bool:
        """Whether it is measured against a baseline other than itself."""
        return self.baseline not in (None, self)

    def values_of(self, names: Iterable[str]) -> tuple[Any, ...]:
        return tuple(self.columns.get(name) for name in names)

    def measured(self, column: str) -> Values:
        """One column of the samples, with NaN where it is blank."""
        return np.concatenate([samples[column] for samples, _ in self.parts])

    def distribution(self, metric: str) -> Distribution:
        if metric not in self._distributions:
            parts = [(_ranked(samples, metric), weight) for samples, weight in self.parts]
            self._distributions[metric] = Distribution.of(parts, self.luck)
        return self._distributions[metric]

    def estimate(self, metric: str, percentile: float, measure: str = "value_ms") -> Estimate:
        """A percentile (`value_ms`), or its `increase_pct` or `increase_ms` over the baseline."""
        own = self.distribution(metric).percentile(percentile)
        if measure == "value_ms":
            return own
        if self.baseline is self and math.isfinite(own.value):
            return Estimate(0, 0, 0)
        if self.baseline is None:
            return Estimate()
        compare = percentiles.increase_pct if measure == "increase_pct" else percentiles.difference
        return compare(own, self.baseline.estimate(metric, percentile))


def _ranked(samples: Mapping[str, Values], metric: str) -> Values:
    """A time that was never reached ranks above all others. CPU time is of whole connections."""
    values = samples[f"{metric}_ms"]
    if metric in TIMES:
        return np.where(np.isnan(values), math.inf, values)
    return values[~np.isnan(values + samples["ttlb_ms"])]


class Run:
    def __init__(self, path: Path, view: Mapping[str, Any] | None = None) -> None:
        self.path = path
        self.record = runfolder.read_record(path)
        self.scenario: dict[str, Any] = self.record["scenario"]
        self.view: dict[str, Any] = {**self.scenario["view"], **(view or {})}
        self.samples = read_samples(path, self.record)
        self._pools: dict[str, list[Result]] = {}

    @property
    def progress(self) -> str:
        """What an unfinished run has to say of itself."""
        planned = self.scenario["samples"] * len(self.cells)
        return (
            f"This run is unfinished: {len(self.samples):,} of {planned:,} samples are used, each"
            " cell's up to its first missing one. lastbyte resume finishes it."
        )

    @cached_property
    def cells(self) -> list[Result]:
        """Every planned cell, also one that has no samples yet."""
        rows = self.samples.groupby("cell").indices
        measured = {name: self.samples[name].to_numpy(float) for name in _NUMBERS}
        results = {}
        for cell in self.scenario["cells"]:
            number = cell["columns"]["cell"]
            own = {name: values[rows.get(number, [])] for name, values in measured.items()}
            results[number] = Result(cell["columns"], cell["derived"], [(own, 1)])
        baselines = selection.baselines(self.scenario["cells"], self.view["baseline"])
        for number, baseline in baselines.items():
            results[number].baseline = results[baseline]
        return list(results.values())

    def results(self, where: selection.Selector, mix: Mix) -> list[Result]:
        """The cells or pools that a selector names, leaving out those without samples."""
        if mix and repr(mix) not in self._pools:
            self._pools[repr(mix)] = _pools(self.cells, mix)
        unpooled = {name: wanted for name, wanted in where.items() if name not in mix}
        return [
            result
            for result in (self._pools[repr(mix)] if mix else self.cells)
            if selection.matches(result.columns, unpooled)
            and result.distribution("ttlb").effective_size
        ]


def _pools(cells: Sequence[Result], mix: Mix) -> list[Result]:
    """A pool for each set of other conditions under which every value of the mix was run."""
    weights = {name: dict(map(tuple, pairs)) for name, pairs in mix.items()}
    cells = [cell for cell in cells if all(cell.columns.get(name) in weights[name] for name in mix)]
    aside = {name for cell in cells for name in selection.followers(cell.derived, mix)}
    aside |= selection.LABELS | mix.keys()
    pools = []
    for members in grouped(cells, lambda cell: selection.conditions(cell.columns, aside)).values():
        combinations = [member.values_of(mix) for member in members]
        if len(combinations) == len({*combinations}) == math.prod(map(len, weights.values())):
            shares = [math.prod(weights[name][m.columns[name]] for name in mix) for m in members]
            pools.append(_pool(members, shares, aside))
    return pools


def _pool(members: Sequence[Result], weights: Sequence[float], aside: set[str]) -> Result:
    def joined(cells: Sequence[Result]) -> Result:
        columns = {name: value for name, value in cells[0].columns.items() if name not in aside}
        columns["stand_in"] = any(cell.columns["stand_in"] for cell in cells)
        parts = [(cell.parts[0][0], weight) for cell, weight in zip(cells, weights, strict=True)]
        return Result(columns, cells[0].derived, parts, [_luck(cell) for cell in cells])

    pool = joined(members)
    baselines = [member.baseline for member in members if member.baseline]
    if len(baselines) == len(members):
        pool.baseline = pool if baselines == members else joined(baselines)
    return pool


def _luck(cell: Result) -> Hashable:
    """Cells on one lossy or jittered network share their seeds, sample for sample."""
    is_random = any(cell.values_of(("loss_pct", "jitter_ms")))
    network = ("rtt_ms", "jitter_ms", "bandwidth_mbit", "uplink_mbit", "loss_pct")
    return cell.values_of(network) if is_random else cell
