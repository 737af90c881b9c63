"""Two runs side by side, on the cells that they share."""

from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from rich import box
from rich.table import Table
from rich.text import Text

from lastbyte import selection
from lastbyte.analysis.report import provenance
from lastbyte.analysis.report.percentile_table import TWO_MODES, time_text
from lastbyte.analysis.report.terminal import plain_console
from lastbyte.analysis.results import Result, grouped
from lastbyte.analysis.run import Run
from lastbyte.analysis.statistics import estimates
from lastbyte.analysis.statistics.estimates import Estimate
from lastbyte.analysis.text import wording
from lastbyte.analysis.text.labels import Labels
from lastbyte.errors import UsageError

PERCENTILES = (50, 90)
SMALLEST_REGRESSION_MS = 0.5
_MOST_ROWS = 120


def _by_conditions(run: Run, aside: Collection[str]) -> dict[Any, Result]:
    alike = grouped(run.results({}, {}), lambda cell: selection.conditions(cell.columns, aside))
    if any(len(cells) > 1 for cells in alike.values()):
        raise UsageError(
            f"{run.path} has several cells that differ only in an --ignore key, so they cannot be"
            " matched"
        )
    return {conditions: cells[0] for conditions, cells in alike.items()}


class Change(NamedTuple):
    cell: Result
    percentile: int
    later: Result
    """The cell of run B that matches `cell` of run A."""
    percent: Estimate
    milliseconds: Estimate

    def is_beyond(self, limit_pct: float) -> bool:
        return self.percent.low > limit_pct and self.milliseconds.low > SMALLEST_REGRESSION_MS


def changes(old: Run, new: Run, ignored: Sequence[str] = ()) -> list[Change]:
    """Compares the shared cells. Intervals are widened to hold together with 95% confidence."""
    aside = _aside(old, new, ignored)
    olds, news = _by_conditions(old, aside), _by_conditions(new, aside)
    pairs = [(olds[conditions], news[conditions]) for conditions in olds if conditions in news]
    if not pairs:
        raise UsageError(f"{old.path} and {new.path} share no cell{_hint(old, new, aside)}")
    count = len(pairs) * len(PERCENTILES)
    return [_change(*pair, percentile, count) for pair in pairs for percentile in PERCENTILES]


def _change(old: Result, new: Result, percentile: int, comparisons: int) -> Change:
    before, after = (cell.estimate("ttlb", percentile) for cell in (old, new))
    widened = (np.array(estimates.corrected(time, comparisons)) for time in (after, before))
    lag_ms = np.array(old.lag_ms("ttlb", percentile) + new.lag_ms("ttlb", percentile))
    ms, pct = estimates.increases(next(widened), next(widened), lag_ms)
    return Change(old, percentile, new, Estimate(*pct.tolist()), Estimate(*ms.tolist()))


def _aside(old: Run, new: Run, ignored: Sequence[str]) -> set[str]:
    """Returns the columns that matching ignores: labels, `--ignore` keys, and what those set."""
    columns = {column["key"]: column["name"] for column in old.scenario["columns"]}
    if unknown := [key for key in ignored if key not in columns]:
        raise UsageError(f"--ignore: {unknown[0]} is not a key; the keys: {', '.join(columns)}")
    names = {columns[key] for key in ignored}
    following = (selection.followers(cell.derived, names) for cell in old.cells + new.cells)
    return names.union(selection.LABELS, *following)


def _hint(old: Run, new: Run, aside: Collection[str]) -> str:
    def values(run: Run, name: str) -> set[Any]:
        return {cell.columns[name] for cell in run.cells}

    keys = [
        column["key"]
        for column in old.scenario["columns"]
        if column["name"] not in aside
        and values(old, column["name"]).isdisjoint(values(new, column["name"]))
    ]
    if not keys:
        return ""
    return f": they differ in {wording.listed(keys)}. To match them anyway, add --ignore KEY"


def compare(
    old_path: Path, new_path: Path, limit_pct: float | None = None, ignored: Sequence[str] = ()
) -> bool:
    """Print the comparison, and tell whether the second run is slower beyond the limit."""
    old, new = Run(old_path), Run(new_path)
    found = changes(old, new, ignored)
    regressions = [c for c in found if limit_pct is not None and c.is_beyond(limit_pct)]
    console = plain_console()
    console.print(f"Time to last byte in ms: A is {old.path}, B is {new.path}", style="bold")
    console.print(_table(old, found, regressions))
    for line in [*_coverage(old, new, found), *_differences(old, new)]:
        console.print(line)
    if limit_pct is not None:
        if not any(change.percent.supported for change in found):
            raise UsageError("no change has an interval, so --fail-over cannot judge these runs")
        count = f"{len(regressions) or 'none'} of {wording.counted(len(found), 'comparison')}"
        verdict = f"\nB is slower by more than {limit_pct:g}% in {count}."
        console.print(verdict, style="bold red" if regressions else "bold")
    return bool(regressions)


def _table(old: Run, found: Sequence[Change], regressions: Sequence[Change]) -> Table:
    labels = Labels(old)
    table = Table("Cell", "", box=box.SIMPLE_HEAD, pad_edge=False, padding=(0, 0, 0, 1))
    for heading in ("A", "B", "Change", "Interval"):
        table.add_column(heading, justify="right", no_wrap=True)
    cells = grouped(found, lambda change: change.cell)
    regressed = {change.cell for change in regressions}
    changed_first = sorted(
        cells, key=lambda c: (c not in regressed, not any(x.percent.significant for x in cells[c]))
    )
    shown = set(changed_first[: _MOST_ROWS // len(PERCENTILES)])
    for cell in filter(shown.__contains__, cells):
        lines = [_line(change, change in regressions) for change in cells[cell]]
        name = Text(f"{labels.contender(cell)}\n").append(labels.setting(cell), "dim")
        table.add_row(name, *(Text("\n").join(part) for part in zip(*lines, strict=True)))
    if len(cells) > len(shown):
        table.caption = f"{len(cells) - len(shown):,} more cells are left out, unchanged ones first"
    return table


def _line(change: Change, regressed: bool) -> list[Text]:
    style = "bold red" if regressed else "" if change.percent.significant else "dim"
    percent = wording.shown(change.percent.value, wording.signed_percent)
    return [
        Text(wording.percentile_name(change.percentile), "dim"),
        Text(time_text(change.cell, change.percentile)),
        Text(time_text(change.later, change.percentile)),
        Text(f"{'▲ ' * regressed}{percent}", style),
        Text(wording.interval(change.percent, wording.signed_percent), style),
    ]


def _coverage(old: Run, new: Run, found: Sequence[Change]) -> Iterator[str]:
    shared = len(found) // len(PERCENTILES)
    only_old, only_new = (len(run.results({}, {})) - shared for run in (old, new))
    yield (
        f"{wording.counted(shared, 'cell')} shared, {only_old:,} only in A,"
        f" {only_new:,} only in B. The intervals are widened for the"
        " number of comparisons, and for the testbed's lag."
    )
    if any(cell.spans_modes(one.percentile) for one in found for cell in (one.cell, one.later)):
        yield TWO_MODES
    if unjudged := sum(not change.percent.supported for change in found):
        yield (
            f"Not judged: {wording.counted(unjudged, 'comparison')} with too few samples, or"
            " where A's time is over the timeout."
        )
    for name, run in (("A", old), ("B", new)):
        if not run.record["finished"]:
            yield f"{name} is unfinished."


def _differences(old: Run, new: Run) -> Iterator[str]:
    def facts(run: Run) -> dict[str, Any]:
        settings = provenance.settings(run) | provenance.environment(run.record)
        return settings | dict(run.record.get("tcp", {}))

    first, second = facts(old), facts(new)
    differing = [name for name in first | second if first.get(name) != second.get(name)]
    yield "\nWhat differs between them:" if differing else "Machine and versions are the same."
    for name in differing:
        yield f"  {name}: {first.get(name, 'none')} → {second.get(name, 'none')}"
