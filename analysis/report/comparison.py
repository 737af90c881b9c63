"""Two runs side by side, on the cells that they share, from their summaries."""

import csv
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from rich import box
from rich.table import Table
from rich.text import Text

from lastbyte import runfolder, selection
from lastbyte.analysis.report import provenance
from lastbyte.analysis.report.summary import COLUMNS, SUMMARY
from lastbyte.analysis.report.terminal import plain_console
from lastbyte.analysis.run import Result, grouped
from lastbyte.analysis.statistics import percentiles
from lastbyte.analysis.statistics.percentiles import Estimate
from lastbyte.analysis.text import wording
from lastbyte.analysis.text.labels import Labels
from lastbyte.errors import UsageError

PERCENTILES = (50, 90)
SMALLEST_REGRESSION_MS = 0.5
_MOST_ROWS = 120


class Side:
    """One run's cells, each with its time to last byte at the percentiles that are compared."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.record = runfolder.read_record(path)
        self.cells = [
            Result(c["columns"], c["derived"], []) for c in self.record["scenario"]["cells"]
        ]
        self.times: dict[tuple[int, int], Estimate] = {}
        self.conditions: dict[int, dict[str, str]] = {}
        try:
            with (path / SUMMARY).open(newline="", encoding="utf-8") as lines:
                for row in csv.DictReader(lines):
                    self._take(row)
        except FileNotFoundError:
            raise UsageError(f"{path} has no {SUMMARY}: lastbyte report writes it") from None
        except (OSError, ValueError, KeyError, TypeError, csv.Error) as error:
            raise UsageError(f"cannot read {path / SUMMARY}: {error}") from None

    def _take(self, row: Mapping[str, str]) -> None:
        if row["metric"] == "ttlb" and int(row["n"]):
            number = int(row["cell"])
            bounds = (float(row[name] or "nan") for name in ("value_ms", "low_ms", "high_ms"))
            self.times[number, int(row["percentile"])] = Estimate(*bounds)
            self.conditions[number] = {name: row[name] for name in row if name not in COLUMNS}

    def by_conditions(self, aside: Collection[str]) -> dict[Any, Result]:
        measured = [cell for cell in self.cells if cell.columns["cell"] in self.conditions]
        alike = grouped(
            measured, lambda c: selection.conditions(self.conditions[c.columns["cell"]], aside)
        )
        if any(len(cells) > 1 for cells in alike.values()):
            raise UsageError(f"{self.path} has cells that differ only in what --ignore names")
        return {conditions: cells[0] for conditions, cells in alike.items()}


class Change(NamedTuple):
    cell: Result
    percentile: int
    before: Estimate
    after: Estimate
    percent: Estimate
    milliseconds: Estimate

    def is_beyond(self, limit_pct: float) -> bool:
        return self.percent.low > limit_pct and self.milliseconds.low > SMALLEST_REGRESSION_MS


def changes(old: Side, new: Side, ignored: Sequence[str] = ()) -> list[Change]:
    """Each interval is widened so that all of them hold together, about 19 times in 20."""
    aside = _aside(old, new, ignored)
    olds, news = old.by_conditions(aside), new.by_conditions(aside)
    pairs = [(olds[conditions], news[conditions]) for conditions in olds if conditions in news]
    if not pairs:
        raise UsageError(f"{old.path} and {new.path} share no cell{_hint(old, new, aside)}")
    found = []
    for (first, second), at in ((pair, at) for pair in pairs for at in PERCENTILES):
        times = old.times[first.columns["cell"], at], new.times[second.columns["cell"], at]
        before, after = (percentiles.corrected(t, len(pairs) * len(PERCENTILES)) for t in times)
        percent = percentiles.increase_pct(after, before)
        found.append(Change(first, at, *times, percent, percentiles.difference(after, before)))
    return found


def _aside(old: Side, new: Side, ignored: Sequence[str]) -> set[str]:
    """The ignored keys' columns, and those that only one of two versions of lastbyte wrote."""
    columns = {column["key"]: column["name"] for column in old.record["scenario"]["columns"]}
    if unknown := [key for key in ignored if key not in columns]:
        raise UsageError(f"--ignore: {unknown[0]} is not a key; the keys: {', '.join(columns)}")
    names = {columns[key] for key in ignored}
    following = (selection.followers(cell.derived, names) for cell in old.cells + new.cells)
    unshared = old.cells[0].columns.keys() ^ new.cells[0].columns.keys()
    return names.union(selection.LABELS, unshared, *following)


def _hint(old: Side, new: Side, aside: Collection[str]) -> str:
    def values(side: Side, name: str) -> set[str]:
        return {conditions.get(name, "") for conditions in side.conditions.values()}

    keys = [
        column["key"]
        for column in old.record["scenario"]["columns"]
        if column["name"] not in aside
        and values(old, column["name"]).isdisjoint(values(new, column["name"]))
    ]
    if not (keys and old.conditions and new.conditions):
        return ""
    return f": they differ in {wording.listed(keys)}. --ignore KEY compares across a key"


def compare(
    old_path: Path, new_path: Path, limit_pct: float | None = None, ignored: Sequence[str] = ()
) -> bool:
    """Print the comparison, and tell whether the second run is slower beyond the limit."""
    old, new = Side(old_path), Side(new_path)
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


def _table(old: Side, found: Sequence[Change], regressions: Sequence[Change]) -> Table:
    labels = Labels(old.record["scenario"]["columns"], old.cells, old.record["scenario"]["view"])
    table = Table("Cell", "", box=box.SIMPLE_HEAD, pad_edge=False, padding=(0, 0, 0, 1))
    for heading in ("A", "B", "Change", "Interval"):
        table.add_column(heading, justify="right", no_wrap=True)
    cells = grouped(found, lambda change: change.cell)
    regressed = {change.cell for change in regressions}
    telling = sorted(
        cells, key=lambda c: (c not in regressed, not any(x.percent.significant for x in cells[c]))
    )
    shown = set(telling[: _MOST_ROWS // len(PERCENTILES)])
    for cell in filter(shown.__contains__, cells):
        lines = [_line(change, change in regressions) for change in cells[cell]]
        name = Text(f"{labels.contender(cell)}\n").append(labels.setting(cell), "dim")
        table.add_row(name, *(Text("\n").join(part) for part in zip(*lines, strict=True)))
    if len(cells) > len(shown):
        table.caption = f"{len(cells) - len(shown):,} more cells, none more telling than these"
    return table


def _line(change: Change, regressed: bool) -> list[Text]:
    style = "bold red" if regressed else "" if change.percent.significant else "dim"
    percent = wording.shown(change.percent.value, wording.signed_percent)
    return [
        Text(wording.percentile_name(change.percentile), "dim"),
        Text(wording.shown(change.before.value, wording.number)),
        Text(wording.shown(change.after.value, wording.number)),
        Text(f"{'▲ ' * regressed}{percent}", style),
        Text(wording.interval(change.percent, wording.signed_percent), style),
    ]


def _coverage(old: Side, new: Side, found: Sequence[Change]) -> Iterator[str]:
    shared = len(found) // len(PERCENTILES)
    yield (
        f"{wording.counted(shared, 'cell')} shared, {len(old.conditions) - shared:,} only in A,"
        f" {len(new.conditions) - shared:,} only in B. The intervals allow for their number."
    )
    if unjudged := sum(not change.percent.supported for change in found):
        yield (
            f"Not judged: {wording.counted(unjudged, 'comparison')} with too few samples, or"
            " with A over the timeout."
        )
    for name, side in (("A", old), ("B", new)):
        if not side.record["finished"]:
            yield f"{name} is unfinished."


def _differences(old: Side, new: Side) -> Iterator[str]:
    def facts(side: Side) -> dict[str, Any]:
        timeout = {"timeout": wording.milliseconds(side.record["scenario"]["timeout_ms"])}
        return {**provenance.environment(side.record), **side.record.get("tcp", {}), **timeout}

    first, second = facts(old), facts(new)
    differing = [name for name in first | second if first.get(name) != second.get(name)]
    yield "\nWhat differs between them:" if differing else "Machine and versions are the same."
    for name in differing:
        yield f"  {name}: {first.get(name, 'none')} → {second.get(name, 'none')}"
