"""`make bench`: how fast the testbed is, through the command that users call."""

import json
import os
import tempfile
from pathlib import Path
from statistics import median
from typing import Annotated

import pandas as pd
import typer

from bench import loading, pace
from bench.watching import LASTBYTE, watch
from lastbyte import caller

SCENARIOS = Path(__file__).with_name("scenarios")
SWEEPS = {name: name for name in ("paper", "quick", "migration")} | {
    name: str(SCENARIOS / f"{name}.yaml") for name in ("near", "far", "large", "many", "paper-h3")
}
PACE_CHECKS = ("sizes", "sizes-h3")


def print_row(*columns: object) -> None:
    print(f"| {' | '.join(map(str, columns))} |", flush=True)


def time_sweep(name: str, run: Path) -> None:
    usage = watch([LASTBYTE, "run", SWEEPS[name], "--out", run])
    times_ms = pd.read_csv(run / "samples.csv", usecols=["ttlb_ms"], skip_blank_lines=False).ttlb_ms
    remeasured = sum(json.loads((run / "run.json").read_text())["remeasured"].values())
    print_row(
        name,
        f"{len(times_ms):,}",
        f"{usage.wall_s:.1f} s",
        f"{times_ms.sum() / 1000 / usage.wall_s:.0f}",
        f"{1000 * usage.cpu_s / len(times_ms):.1f} ms",
        f"{remeasured / len(times_ms):.0%}",
        f"{usage.peak_bytes / 1e6:.0f} MB",
    )


def time_command(label: str, repeats: int, *arguments: str | Path) -> None:
    wall_s = median(watch([LASTBYTE, *arguments]).wall_s for _ in range(repeats))
    print_row(label, f"{wall_s:.2f} s")


def main(sweeps: Annotated[list[str] | None, typer.Argument()] = None) -> None:
    """Run the named sweeps and checks, or all of them. docs/performance.md lists them."""
    if unknown := set(sweeps or ()) - {*SWEEPS, *PACE_CHECKS, "million"}:
        raise typer.BadParameter(f"no sweep is named {', '.join(unknown)}")
    with tempfile.TemporaryDirectory() as scratch:
        if user := caller.behind_sudo():
            os.chown(scratch, user.uid, user.gid)
        print_row(
            "Sweep", "Connections", "Wall", "Speed-up", "CPU each", "Measured again", "Peak memory"
        )
        print("|---" * 7 + "|")
        runs = {name: Path(scratch, name) for name in sweeps or SWEEPS if name in SWEEPS}
        for name, run in runs.items():
            time_sweep(name, run)
        print("\n| Command | Wall |\n|---|---|")
        time_command("`--help`", 9, "--help")
        for name in [name for name in ("paper", "many") if name in runs]:
            time_command(f"`run --dry-run`, {name}", 3, "run", SWEEPS[name], "--dry-run")
            time_command(f"`report`, {name}", 1, "report", runs[name])
        if "million" in (sweeps or ["million"]):
            wall_s, peak_bytes = loading.time_load(Path(scratch, "million"))
            print_row("`lastbyte.load`, million", f"{wall_s:.2f} s, {peak_bytes / 1e6:.0f} MB")
        print()
        checks = [SCENARIOS / f"{name}.yaml" for name in PACE_CHECKS if name in (sweeps or [name])]
        passed = [pace.check(scenario, Path(scratch)) for scenario in checks]
        if not all(passed):
            raise typer.Exit(1)


if __name__ == "__main__":
    typer.run(main)
