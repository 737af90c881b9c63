"""Loading scenarios that a test writes out in place."""

import textwrap

import pytest

from lastbyte.errors import UsageError
from lastbyte.scenario import load
from lastbyte.testbed.ends.support import built_stacks

BASE = {"rtt": "10ms", "group": "x25519", "chain": "p256"}


def load_text(folder, text, **options):
    path = folder / "test.yaml"
    path.write_text(textwrap.dedent(text).lstrip("\n"))
    return load(str(path), **options)


def grid_text(keys):
    """A scenario with these keys from line 2 on, and whatever else it must have after them."""
    lines = keys | {key: value for key, value in BASE.items() if key not in keys}
    return "grid:\n" + "".join(f"  {key}: {value}\n" for key, value in lines.items() if value)


def load_grid(folder, keys, **options):
    return load_text(folder, grid_text(keys), **options)


def refusal(action, *arguments, **options):
    with pytest.raises(UsageError) as caught:
        action(*arguments, **options)
    return str(caught.value)


def column(scenario, name):
    return [cell.columns()[name] for cell in scenario.cells]


def need_stack(stack):
    if stack == "openssl" and stack not in built_stacks():
        pytest.skip("needs the openssl stack: make tools build")
    return stack
