"""Measures orders inside one boot of the guest kernel, in virtual time."""

import pickle
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from lastbyte.errors import LastbyteError
from lastbyte.testbed import guest
from lastbyte.testbed.sweep.measuring import measure_rows
from lastbyte.testbed.sweep.plan import Plan

Rows = list[dict[str, Any]]


def measure(orders: Sequence[Plan], timeout_s: float) -> list[Rows]:
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "exchange")
        file.write_bytes(pickle.dumps(orders))
        command = [sys.executable, __file__, str(file)]
        result = guest.run(command, clock="virtual", shared=Path(folder), timeout=timeout_s)
        if result.returncode != 0:
            raise LastbyteError(f"in the guest: {result.stderr}")
        return list(pickle.loads(file.read_bytes()))


if __name__ == "__main__":
    exchange = Path(sys.argv[1])
    results = [measure_rows(order) for order in pickle.loads(exchange.read_bytes())]
    exchange.write_bytes(pickle.dumps(results))
