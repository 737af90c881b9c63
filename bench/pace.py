"""Checks that the sweep's own load moves no time: the full pace against a few lanes."""

from collections.abc import Iterator
from pathlib import Path

from bench.watching import LASTBYTE, watch
from lastbyte.analysis.run import Run
from lastbyte.analysis.statistics.estimates import Estimate

QUARTILES = (25, 50, 75)
LIMIT = 0.01
FEW_LANES = ("--lanes", "4", "--samples", "16")
"""Thirteen samples are the fewest that give a quartile an interval."""


def check(scenario: Path, folder: Path) -> bool:
    """Prints a line for the scenario, and one for each quartile that the load moved."""
    runs = [folder / f"{scenario.stem}-{name}" for name in ("full", "few")]
    watch([LASTBYTE, "run", scenario, "--out", runs[0]])
    watch([LASTBYTE, "run", scenario, "--out", runs[1], *FEW_LANES])
    pairs = list(_quartiles(*map(Run, runs)))
    apart = [(name, full, few) for name, full, few in pairs if not _is_near(full, few)]
    moved = [(name, full, few) for name, full, few in apart if not _overlap(full, few)]
    print(
        f"{scenario.stem}: of {len(pairs)} quartiles, {len(pairs) - len(apart)} are within"
        f" {LIMIT:.0%} of those on 4 lanes, {len(apart) - len(moved)} more have overlapping"
        f" intervals, and {len(moved)} moved"
    )
    for name, full, few in apart:
        verdict = "overlap" if _overlap(full, few) else "MOVED"
        print(f"  {name}: {full.value:.1f} ms against {few.value:.1f} ms, {verdict}")
    return not moved


def _quartiles(full: Run, few: Run) -> Iterator[tuple[str, Estimate, Estimate]]:
    for one, other in zip(full.cells, few.cells, strict=True):
        name = "{protocol}, {network}, {size_bytes} bytes".format_map(one.columns)
        for at in QUARTILES:
            yield f"{name}, p{at}", one.estimate("ttlb", at), other.estimate("ttlb", at)


def _is_near(full: Estimate, few: Estimate) -> bool:
    return abs(full.value / few.value - 1) <= LIMIT


def _overlap(full: Estimate, few: Estimate) -> bool:
    return full.low <= few.high and few.low <= full.high
