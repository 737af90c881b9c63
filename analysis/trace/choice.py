"""Chooses the sample of a run to trace, and the baseline's sample to compare it with."""

import math
from typing import Any, NamedTuple

from lastbyte.analysis.results import Result
from lastbyte.analysis.run import Run
from lastbyte.analysis.text import wording
from lastbyte.analysis.text.labels import Labels
from lastbyte.errors import UsageError

MOST_CELLS_LISTED = 48


class Choice(NamedTuple):
    cell: int
    sample: int
    row: dict[str, Any] | None
    """What the run recorded. A baseline in an unfinished run may lack the sample."""
    contender: str
    setting: str
    rank: str


def choose(run: Run, cell: str, sample: int | None, percentile: float) -> list[Choice]:
    """Chooses a sample by its number or percentile, and then the baseline's of that number."""
    labels = Labels(run)
    result = _find_cell(run, labels, cell)
    times = _times(result)
    if not times:
        raise UsageError(f"cell {cell} has no samples yet: lastbyte resume measures them")
    if sample is None:
        wanted = result.estimate("ttlb", percentile).value if percentile else min(times.values())
        sample = next(number for number, time in times.items() if time == wanted)
    elif sample not in times:
        raise UsageError(f"cell {cell} has samples 0 to {max(times)}, and no sample {sample}")
    results = [result, result.baseline] if result.baseline and result.compared else [result]
    return [_choice(run, labels, each, sample) for each in results]


def _find_cell(run: Run, labels: Labels, wanted: str) -> Result:
    cells = {str(cell.columns["cell"]): cell for cell in run.cells}
    if wanted in cells:
        return cells[wanted]
    lines = [
        f"{number:>5}  {labels.contender(cell)}: {labels.setting(cell)}"
        for number, cell in cells.items()
    ]
    if len(lines) > MOST_CELLS_LISTED:
        lines = [f"0 to {len(lines) - 1}, which summary.csv lists"]
    raise UsageError("\n".join([f"no cell has the number {wanted!r}. The run's cells:", *lines]))


def _times(result: Result) -> dict[int, float]:
    pairs = zip(result.measured("sample"), result.measured("ttlb_ms"), strict=True)
    return {int(sample): math.inf if math.isnan(time) else float(time) for sample, time in pairs}


def _choice(run: Run, labels: Labels, result: Result, sample: int) -> Choice:
    number, times = result.columns["cell"], _times(result)
    rows = run.samples[(run.samples["cell"] == number) & (run.samples["sample"] == sample)]
    row, rank = None, ""
    if sample in times:
        row = {str(name): value for name, value in rows.iloc[0].dropna().items()}
        faster = sum(time < times[sample] for time in times.values())
        rank = f"slower than {faster:,} of the cell's {wording.counted(len(times), 'sample')}"
    return Choice(number, sample, row, labels.contender(result), labels.setting(result), rank)
