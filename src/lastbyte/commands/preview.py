"""What `run --dry-run` shows."""

from datetime import timedelta

from lastbyte.scenario import Scenario
from lastbyte.testbed.sweep.forecast import forecast
from lastbyte.testbed.sweep.pace import estimate_s


def show(scenario: Scenario, lanes: int | None) -> None:
    _print_cells(scenario)
    cells, samples = len(scenario.cells), scenario.samples
    serial_s = samples * sum(forecast(cell).total_ms for cell in scenario.cells) / 1000
    print(
        f"\n{cells:,} cells of {samples:,} samples: {cells * samples:,} connections."
        f"\nEstimate: about {_clock(estimate_s(scenario, lanes))},"
        f" against {_clock(serial_s)} one at a time."
    )


def _print_cells(scenario: Scenario) -> None:
    """A line for each cell, with the columns in which cells differ."""
    rows = [cell.columns() for cell in scenario.cells]
    always = ("cell", "config", "rtt_ms", "bandwidth_mbit", "loss_pct", "size_bytes")
    given = {name for cell in scenario.cells for name in rows[0].keys() - cell.derived.keys()}
    varied = [name for name in rows[0] if name in given and len({row[name] for row in rows}) > 1]
    names = list(dict.fromkeys([*always, *varied]))
    table = [
        names,
        *([str("-" if row[name] is None else row[name]) for name in names] for row in rows),
    ]
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    for line in table:
        print("  ".join(map(str.ljust, line, widths)).rstrip())


def _clock(seconds: float) -> timedelta:
    return timedelta(seconds=round(seconds))
