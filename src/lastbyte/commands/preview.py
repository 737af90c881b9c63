"""What `run` says of a scenario before it measures, and what `--dry-run` adds."""

from collections import Counter
from collections.abc import Iterator, Mapping
from datetime import timedelta
from itertools import islice
from statistics import fmean

from lastbyte.scenario import Cell, Scenario
from lastbyte.scenario.population.visits import Population
from lastbyte.testbed.sweep.forecast import forecast
from lastbyte.testbed.sweep.pace import estimate_s

LONG_VISIT_MS = 8000


def show(scenario: Scenario, lanes: int | None) -> None:
    _print_cells(scenario)
    if scenario.population:
        _print_visits(scenario.population)
    cells, samples = len(scenario.cells), scenario.samples
    unit = "page loads" if all(cell.page for cell in scenario.cells) else "connections"
    serial_s = samples * sum(_mean_ms(scenario, cell) for cell in scenario.cells) / 1000
    print(
        f"\n{cells:,} cells of {samples:,} samples: {cells * samples:,} {unit}."
        f"\nEstimate: about {_clock(estimate_s(scenario, lanes))},"
        f" against {_clock(serial_s)} one at a time."
    )


def _mean_ms(scenario: Scenario, cell: Cell) -> float:
    return fmean(forecast(visit).total_ms for visit in islice(scenario.visits(cell), 1000))


def _print_cells(scenario: Scenario) -> None:
    """A line for each cell, with the columns in which cells differ."""
    rows = [cell.columns() for cell in scenario.cells]
    always = ("cell", "config", "rtt_ms", "bandwidth_mbit", "loss_pct", "size_bytes")
    given = {name for cell in scenario.cells for name in rows[0].keys() - cell.derived.keys()}
    varied = [name for name in rows[0] if name in given and len({row[name] for row in rows}) > 1]
    names = list(dict.fromkeys([*always, *["page"] * any(row["page"] for row in rows), *varied]))
    table = [
        names,
        *(
            [_shown(cell, row, name) for name in names]
            for cell, row in zip(scenario.cells, rows, strict=True)
        ),
    ]
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    for line in table:
        print("  ".join(map(str.ljust, line, widths)).rstrip())


def _shown(cell: Cell, row: Mapping[str, object], name: str) -> str:
    return "drawn" if name in cell.drawn else "-" if row[name] is None else str(row[name])


def _print_visits(population: Population) -> None:
    print(f"\nPopulation: {population.name}. Its {len(population):,} visits:")
    for column, values in population.visits.items():
        known = sorted(value for value in values if value is not None)
        if known and isinstance(known[0], str):
            parts = [f"{name} {n / len(values):.0%}" for name, n in Counter(known).most_common(10)]
        else:
            ranks = {"least": 0, "p10": 10, "p50": 50, "p90": 90, "most": 100} if known else {}
            parts = [
                f"{name} {known[(len(known) - 1) * rank // 100]:,}" for name, rank in ranks.items()
            ]
        print(f"  {column}: {', '.join(parts)}")


def page_readings(scenario: Scenario) -> list[str]:
    """A line for each HAR file that was read."""
    readings = (cell.page.reading for cell in scenario.cells if cell.page)
    return list(dict.fromkeys(filter(None, readings)))


def population_notes(scenario: Scenario) -> Iterator[str]:
    """How the population's log was read, and warnings about responses that take long to send."""
    if not (population := scenario.population):
        return
    if population.note:
        yield population.note
    kinds = {(cell.drawn, cell.size_bytes, cell.bandwidth_mbit): cell for cell in scenario.cells}
    sending_ms = [
        max(_sending_ms(population, cell, sample) for cell in kinds.values())
        for sample in range(scenario.samples)
    ]
    if max(sending_ms) > min(LONG_VISIT_MS, scenario.timeout_ms):
        yield f"The longest visit needs at least {_clock(max(sending_ms) / 1000)} for its response."
    if too_long := sum(each > scenario.timeout_ms for each in sending_ms):
        yield (
            f"{too_long:,} of the {scenario.samples:,} visits cannot end within the timeout of"
            f" {scenario.timeout_ms / 1000:g} s, and will count as failed. Raise `timeout`, or take"
            " the largest responses out of the population."
        )


def _sending_ms(population: Population, cell: Cell, sample: int) -> float:
    bits = 8 * population.value(cell, "size_bytes", sample)
    return float(bits / population.value(cell, "bandwidth_mbit", sample) / 1000)


def _clock(seconds: float) -> timedelta:
    return timedelta(seconds=round(seconds))
