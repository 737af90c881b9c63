"""Where and with what a run was made, as names and text."""

from collections.abc import Mapping
from typing import Any


def environment(record: Mapping[str, Any]) -> dict[str, str]:
    """What may move a result from one run to the next: link, machine and versions."""
    facts = {"link": record["link"], **record["machine"], **record["versions"]}
    facts["real-time priority"] = "yes" if record.get("real_time") else "no"
    for host, machine in (record.get("hosts") or {}).items():
        facts[f"worker {host}"] = ", ".join(f"{name} {value}" for name, value in machine.items())
    return {name: str(value) for name, value in facts.items()}


def course(record: Mapping[str, Any]) -> dict[str, str]:
    scenario = record["scenario"]
    return {
        "started": record["started"],
        "wall time": f"{record.get('wall_s') or 0:,.1f} s",
        "most connections at once": f"{record.get('peak_lanes') or 0:,}",
        "samples a cell": f"{scenario['samples']:,}",
        "seed": str(scenario["seed"]),
    }
