"""Refuses, before a run, what only the programs and the certificates can tell is impossible."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

from lastbyte import programs
from lastbyte.errors import LastbyteError
from lastbyte.scenario import Cell, Scenario, ScenarioError
from lastbyte.scenario.document import suggest
from lastbyte.scenario.keys import STACK
from lastbyte.testbed import certificates

_groups = cache(programs.groups)


def check(scenario: Scenario) -> None:
    """Loads the providers that the scenario names, and so runs their code."""
    for cell in scenario.cells:
        _check_groups(cell)
        with _blaming(cell, "chain.size", "chain", "chain.key", "chain.like"):
            certificates.check(cell.chain, cell.group.server_bytes)
        if cell.client_chain:
            with _blaming(cell, "client_chain.size", "client_chain", "client_chain.key"):
                certificates.check(cell.client_chain, role="client")


def stacks_with(group: str) -> list[str]:
    """Those of the stacks that are built which have the group without a provider."""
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
            other = "".join(f", but `stack: {stack}` has" for stack in stacks_with(group))
            raise ScenarioError(
                cell.locate(key), f"{cell.stack} has no group {group}{other}{suggest(group, known)}"
            )


def _has(groups: list[str], wanted: str) -> bool:
    return any(group.lower() == wanted.lower() for group in groups)


@contextmanager
def _blaming(cell: Cell, *keys: str) -> Iterator[None]:
    try:
        yield
    except LastbyteError as error:
        raise ScenarioError(cell.locate(*keys), str(error)) from error
