"""Runs the conformance scenario on netem and on tun in the guest kernel, and prints the table."""

import os
import sys
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import chain

import typer

from bench import in_guest
from lastbyte.errors import LastbyteError
from lastbyte.scenario import Cell
from lastbyte.testbed.doctor import conformance
from lastbyte.testbed.doctor.conformance import Agreement, Comparison, Form

MOST_GUESTS = 4


def compare(form: Form) -> list[Comparison]:
    """Each guest measures its share of the cells on both back ends."""
    cells = conformance.cells()
    guests = min(len(os.sched_getaffinity(0)), MOST_GUESTS)
    shares = [cells[first::guests] for first in range(guests)]
    with ThreadPoolExecutor(guests) as pool:
        parts = pool.map(partial(_compare_in_one_guest, form), shares)
        return sorted(chain.from_iterable(parts), key=lambda each: each.cell.number)


def _compare_in_one_guest(form: Form, cells: Sequence[Cell]) -> list[Comparison]:
    steps = [partial(conformance.measure, cells, link, form) for link in ("netem", "tun")]
    netem, tun = in_guest.call(steps, timeout_s=1200 + 5 * form.random_samples)
    return [conformance.compare(cell, netem, tun, form) for cell in cells]


def table(comparisons: Sequence[Comparison]) -> Iterator[str]:
    yield "| Cell | netem, ms | tun, ms | tun over netem, % | Agree |"
    yield "|---|---|---|---|---|"
    for each in comparisons:
        times = (" / ".join(f"{time:.1f}" for time in side) for side in (each.netem, each.tun))
        columns = [conformance.describe(each.cell), *times, each.differences, each.agreement]
        yield f"| {' | '.join(columns)} |"


def main(samples: int = Form.random_samples) -> None:
    """Compare the time to last byte on tun and netem, at p50, p75 and p90.

    --samples is for each cell with loss or jitter. With under 300, those cells are not judged.
    """
    try:
        comparisons = compare(Form(random_samples=samples))
    except LastbyteError as error:
        sys.exit(str(error))
    print("\n".join(table(comparisons)))
    sys.exit(any(each.agreement != Agreement.YES for each in comparisons))


if __name__ == "__main__":
    typer.run(main)
