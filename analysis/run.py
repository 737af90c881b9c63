"""A run folder in memory: its record, its samples, and the result of each cell or pool of cells."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from lastbyte import runfolder, selection
from lastbyte.analysis import pooling
from lastbyte.analysis.columns import Columns
from lastbyte.analysis.estimator import Estimator
from lastbyte.analysis.pooling import Mix
from lastbyte.analysis.results import Part, Result
from lastbyte.analysis.samples import read_samples


class Run:
    def __init__(self, path: Path, view: Mapping[str, Any] | None = None) -> None:
        self.path = path
        self.record = runfolder.read_record(path)
        self.scenario: dict[str, Any] = self.record["scenario"]
        self.view: dict[str, Any] = {**self.scenario["view"], **(view or {})}
        self.drawn: list[str] = self.scenario["drawn"]
        self.samples = read_samples(path, self.record)
        self.columns = Columns(self.samples, self.scenario)
        self._made: dict[str, list[Result]] = {}

    @cached_property
    def cells(self) -> list[Result]:
        """Every planned cell, at the index of its number. Some may have no samples yet."""
        planned = self.scenario["cells"]
        starts = self.samples["cell"].to_numpy().searchsorted(range(len(planned) + 1)).tolist()
        cells = [
            Result(cell["columns"], cell["derived"], [self._part(cell, start, end)])
            for cell, start, end in zip(planned, starts, starts[1:], strict=False)
        ]
        for number, baseline in selection.baselines(planned, self.view["baseline"]).items():
            cells[number].baseline = cells[baseline]
        return self._estimated(cells)

    def _part(self, cell: Mapping[str, Any], start: int, end: int) -> Part:
        if self.drawn:
            return Part(np.arange(start, end), 1, "the same visits", steady=False)
        group = cell["seed_group"] if cell["random"] else ("alone", start)
        return Part(np.arange(start, end), 1, group, steady=not cell["random"])

    def results(
        self, where: selection.Selector, mix: Mix, axes: Sequence[str] = ()
    ) -> list[Result]:
        """The cells or pools with samples that a selector names, binned along any drawn axis."""
        unpooled = {name: wanted for name, wanted in where.items() if name not in mix}
        found = self._pooled(mix, [name for name in axes if name in self.drawn])
        measured = found[0].estimator.counts("ttlb")[2] if found else []
        return [r for r in found if measured[r.place] and selection.matches(r.columns, unpooled)]

    def pools(self) -> list[Result]:
        """Those of the run's own `mix`, if it has one."""
        return self.results({}, self.view["mix"]) if self.view["mix"] else []

    def on_the_same_visits(self, results: list[Result]) -> list[Result]:
        """`precision` may stop some cells of a population earlier than others."""
        counts = {len(part.rows) for result in results for part in result.parts}
        if not self.drawn or len(counts) < 2:
            return results
        return self._estimated(pooling.on_the_same_visits(results, min(counts)))

    def _pooled(self, mix: Mix, binned: Sequence[str]) -> list[Result]:
        if not (mix or binned):
            return self.cells
        if (key := repr((mix, binned))) not in self._made:
            results = pooling.pools(self.cells, mix) if mix else self.cells
            for name in binned:
                results = pooling.bins(results, name, self.samples)
            self._made[key] = self._estimated(results)
        return self._made[key]

    def _estimated(self, results: list[Result]) -> list[Result]:
        if results:
            baselines = (result.baseline for result in results if result.baseline)
            Estimator(list(dict.fromkeys([*results, *baselines])), self.columns)
        return results
