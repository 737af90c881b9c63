"""`python -m bench.chromium`: prints the table of docs/pages.md."""

import os
import sys
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import median

import typer

from bench.chromium import loading, site
from lastbyte.errors import LastbyteError
from lastbyte.scenario import Cell, Scenario, load
from lastbyte.scenario.catalog import BUNDLED
from lastbyte.testbed.host import sandbox
from lastbyte.testbed.sweep.measuring import measure_rows
from lastbyte.testbed.sweep.plan import Plan

ROOT = Path(__file__).parents[2]
SCENARIO = ROOT / "bench/scenarios/chromium.yaml"
LOAD_TIME_SHARE = 0.15
ADDED_TIME_SHARE = 0.25
HEADINGS = ("Page", "Loaded by", "Classical, ms", "ML-DSA-44, ms", "Added, ms", "Agrees")

Times = Sequence[float]
"""The classical chain's and ML-DSA's."""


def _nginx(configuration: Path) -> str:
    return f"server=nginx -e stderr -c {{template:{configuration}}}"


def _with_sites(folder: Path) -> Scenario:
    """The scenario, served by an nginx that has each page's files."""
    pages = {cell.page for cell in load(str(SCENARIO)).cells if cell.page}
    for page in pages:
        site.write(page, folder)
    ports = range(site.FIRST_PORT, site.FIRST_PORT + max(page.origins for page in pages))
    types = "types { text/html html; text/javascript js; image/gif gif; }"
    lines = [f"root {folder};", types, *(f"listen {port} ssl;" for port in ports)]
    text = (BUNDLED / "nginx.conf").read_text().replace("root {files};", "\n".join(lines))
    (folder / "nginx.conf").write_text(text)
    return load(str(SCENARIO), overrides=[_nginx(folder / "nginx.conf")])


def _fastest_load(scenario: Scenario, cell: Cell, loads: int, folder: Path) -> loading.Load:
    """The link loses nothing, so loads differ only by how long Chromium waited for a core."""
    made = sorted(sandbox.stream(loading.record, scenario, cell, loads, folder))
    print(cell.config, *(f"{each.time_ms:.0f}" for each in made), "ms", file=sys.stderr)
    return made[0]


def _replay(har: Path, cell: Cell, *overrides: str) -> Times:
    keys = [f"page={har}", f"protocol={cell.protocol}", f"network={cell.network}", *overrides]
    scenario = load(str(SCENARIO), overrides=keys)
    rows = measure_rows(Plan.whole(scenario))
    return [median(r["ttlb_ms"] for r in rows if r["cell"] == c.number) for c in scenario.cells]


def _misses(real: Times, replayed: Times, rtt_ms: float) -> Iterator[str]:
    if any(abs(own / its - 1) > LOAD_TIME_SHARE for own, its in zip(replayed, real, strict=True)):
        yield "load time"
    added = real[1] - real[0]
    if abs(replayed[1] - replayed[0] - added) > max(ADDED_TIME_SHARE * abs(added), rtt_ms / 2):
        yield "added time"


def _compare(scenario: Scenario, cells: Sequence[Cell], loads: int, folder: Path) -> bool:
    """Only the classical load's HAR is replayed, as by a user who has no ML-DSA server yet."""
    cell, made = cells[0], [_fastest_load(scenario, each, loads, folder) for each in cells]
    real, agrees = [each.time_ms for each in made], True
    _print_row(f"`{cell.columns()['page']}`, {cell.protocol}", "Chromium, from nginx", real, "")
    for server, keys in {"nginx": [_nginx(BUNDLED / "nginx.conf")], "our server": []}.items():
        replayed = _replay(made[0].har, cell, *keys)
        misses = " and ".join(_misses(real, replayed, cell.rtt_ms))
        _print_row("", f"replay, from {server}", replayed, f"no: {misses}" if misses else "yes")
        agrees &= not misses
    return agrees


def _print_row(page: str, by: str, times: Times, verdict: str) -> None:
    numbers = f"{times[0]:,.0f} | {times[1]:,.0f} | {times[1] - times[0]:+,.0f}"
    print(f"| {page} | {by} | {numbers} | {verdict} |", flush=True)


def main(loads: int = 5, page: str | None = None, keep: Path | None = None) -> None:
    """Load made-up pages in Chromium, and replay its HAR files. --keep names a folder for those."""
    os.environ["PYTHONPATH"] = str(ROOT)  # The sandbox imports this package.
    os.environ["PATH"] = os.pathsep.join([str(ROOT / "build/tools/bin"), os.environ["PATH"]])
    print(f"| {' | '.join(HEADINGS)} |\n{'|---' * len(HEADINGS)}|")
    with tempfile.TemporaryDirectory(prefix="lastbyte-") as temporary:
        folder = (keep or Path(temporary)).absolute()
        folder.mkdir(exist_ok=True)
        try:
            scenario = _with_sites(folder)
            agree = [
                _compare(scenario, cells, loads, folder)
                for cells in scenario.comparison_groups()
                if page in (None, cells[0].columns()["page"])
            ]
        except LastbyteError as error:
            sys.exit(str(error))
    sys.exit(not all(agree))


if __name__ == "__main__":
    typer.run(main)
