"""One whole run of the benchmarks, as the plain data of `speed.json`."""

from datetime import datetime
from typing import Any

from lastbyte import programs
from lastbyte.scenario import Scenario
from lastbyte.testbed.host import machine
from lastbyte.testbed.speed import capacity, primitives

FORMAT = 1


def measure(scenario: Scenario, rounds: int) -> dict[str, Any]:
    return {
        "format": FORMAT,
        "started": datetime.now().astimezone().isoformat(timespec="seconds"),
        "versions": programs.versions(),
        "machine": {name: fact for name, fact in machine.describe().items() if name != "host"},
        "scenario": scenario.name,
        "handshakes": capacity.measure(scenario),
        **primitives.measure(rounds=rounds),
    }
