"""Before a run, refuses groups that a stack lacks and chains that cannot be sent."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

from lastbyte import programs
from lastbyte.errors import LastbyteError
from lastbyte.scenario import Cell, Scenario, ScenarioError
from lastbyte.scenario.catalog import Catalog
from lastbyte.scenario.keys import STACK
from lastbyte.scenario.names import suggest
from lastbyte.testbed import certificates

_groups = cache(programs.groups)


def check(scenario: Scenario) -> None:
    """Loads the providers that the scenario names, and so runs their code."""
    for cell in scenario.cells:
        _check_groups(cell)
        if cell.protocol == "h3":
            with _blaming(cell, "protocol"):
                programs.require_quic()
        with _blaming(cell, "chain.size", "chain", "chain.key", "chain.like"):
            certificates.layout(cell.chain, "server", cell.group.server_bytes, cell.compression)
        if cell.client_chain:
            with _blaming(cell, "client_chain.size", "client_chain", "client_chain.key"):
                certificates.layout(cell.client_chain, "client", 0, cell.compression)


def stacks_with(group: str) -> list[str]:
    """The built stacks that have the group without a provider."""
    return [stack for stack in built_stacks() if _has(_groups(stack, ()), group)]


def built_stacks() -> Iterator[str]:
    for stack in STACK.choices:
        try:
            _groups(stack, ())
        except LastbyteError:
            continue
        yield stack


def _check_groups(cell: Cell) -> None:
    with _blaming(cell, "providers", "stack"):
        known = _groups(cell.stack, cell.providers)
    for key, group in (("group", cell.group.base), ("first_share", cell.first_share)):
        if group and not _has(known, group):
            raise ScenarioError(cell.locate(key), _missing_group(group, cell.stack, known))


def _missing_group(group: str, stack: str, known: list[str]) -> str:
    if others := stacks_with(group):
        return f"{stack} has no group {group}, but `stack: {others[0]}` has"
    stand_ins = [entry.name for entry in Catalog().groups if entry.value.stand_in]
    return f"{stack} has no group {group}{suggest(group, [*known, *stand_ins])}"


def _has(groups: list[str], wanted: str) -> bool:
    return any(group.lower() == wanted.lower() for group in groups)


@contextmanager
def _blaming(cell: Cell, *keys: str) -> Iterator[None]:
    try:
        yield
    except LastbyteError as error:
        raise ScenarioError(cell.locate(*keys), str(error)) from error
