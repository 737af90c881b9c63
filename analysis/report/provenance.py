"""Describes the machine, versions and settings of a run, for reports and comparisons."""

from collections.abc import Mapping
from typing import Any

from lastbyte import runfolder
from lastbyte.analysis.run import Run
from lastbyte.analysis.text import wording


def environment(record: Mapping[str, Any]) -> dict[str, str]:
    """Returns what may change a result between runs: the back end, machine and versions."""
    facts = {"link": record["link"], **record["machine"], **record["versions"]}
    facts["real-time priority"] = "yes" if record.get("real_time") else "no"
    for host, machine in (record.get("hosts") or {}).items():
        facts[f"worker {host}"] = ", ".join(f"{name} {value}" for name, value in machine.items())
    return {name: str(value) for name, value in facts.items()}


def settings(run: Run) -> dict[str, str]:
    """Returns the scenario-wide settings that may change a result. No cell has them as keys."""
    scenario = run.scenario
    buffer = scenario["receive_buffer"]
    found = {
        "receive_buffer": wording.byte_size(buffer) if buffer else "auto",
        "timeout": wording.milliseconds(scenario["timeout_ms"]),
    }
    return found | ({"population": scenario["population"]["name"]} if run.drawn else {})


def has_unseeded_loss(run: Run) -> bool:
    return bool(run.record["link"] == "netem" and (run.columns.column("loss_pct") > 0).any())


def unfinished(run: Run) -> str:
    if run.record["finished"]:
        return ""
    planned = sum(runfolder.planned_samples(run.record))
    most = "at most " if run.scenario["precision_pct"] else ""
    return (
        f"This run is unfinished: {len(run.samples):,} of {most}{planned:,}"
        " samples are used. Each cell stops at its first missing sample. To finish the run, use"
        " lastbyte resume."
    )


def course(record: Mapping[str, Any]) -> dict[str, str]:
    scenario = record["scenario"]
    samples = f"{scenario['samples']:,}"
    if precision := scenario["precision_pct"]:
        samples = f"until the mean added time is known within {precision:g}%, and at most {samples}"
    return {
        "started": record["started"],
        "wall time": f"{record.get('wall_s') or 0:,.1f} s",
        "most connections at once": f"{record.get('peak_lanes') or 0:,}",
        "samples a cell": samples,
        "seed": str(scenario["seed"]),
    }
