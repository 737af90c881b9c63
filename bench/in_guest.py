"""Runs Python functions inside one boot of the guest kernel."""

import pickle
import sys
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from lastbyte.errors import LastbyteError
from lastbyte.testbed import guest


def call(functions: Sequence[Callable[[], Any]], timeout_s: float) -> list[Any]:
    """What each function returns. The functions and their results must be picklable."""
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "exchange")
        file.write_bytes(pickle.dumps(functions))
        command = [f"PYTHONPATH={':'.join(sys.path)}", sys.executable, __file__, str(file)]
        result = guest.run(command, shared=Path(folder), timeout=timeout_s)
        if result.returncode != 0:
            raise LastbyteError(f"in the guest: {result.stderr}")
        return list(pickle.loads(file.read_bytes()))


if __name__ == "__main__":
    exchange = Path(sys.argv[1])
    results = [function() for function in pickle.loads(exchange.read_bytes())]
    exchange.write_bytes(pickle.dumps(results))
