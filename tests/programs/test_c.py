"""Runs each C test and fuzzer, as `make test` built it with ASan and UBSan."""

import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
NAMES = [path.stem for kind in ("test", "fuzz") for path in ROOT.glob(f"tests/c/{kind}_*.c")]


@pytest.mark.parametrize("name", sorted(NAMES))
def test_passes_under_the_sanitizers(name, sanitized):
    subprocess.run([sanitized / name], cwd=ROOT, check=True, timeout=300)
