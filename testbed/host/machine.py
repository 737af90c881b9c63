"""What a run records of the machine that it ran on."""

import os
import platform
import re
import subprocess


def describe() -> dict[str, object]:
    report = subprocess.check_output(["lscpu"], text=True, env=os.environ | {"LC_ALL": "C"})
    model = re.search(r"^Model name:\s*(.+)$", report, re.MULTILINE)
    return {
        "host": platform.node(),
        "kernel": platform.release(),
        "cpu": model[1] if model else platform.machine(),
        "cores": len(os.sched_getaffinity(0)),
    }
