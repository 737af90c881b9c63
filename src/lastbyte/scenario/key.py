"""Defines a key. Its validation, its CSV column and its row in the docs derive from that."""

import re
from dataclasses import MISSING, dataclass, field, fields
from decimal import Decimal
from functools import cached_property
from typing import Any

from lastbyte.scenario.document import Node, ScenarioError
from lastbyte.scenario.values import Command, Free, Kind, Quantity, is_none, read_name

CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")
NAME = Free("a name", read_name)


@dataclass(frozen=True, eq=False)
class Key:
    name: str
    label: str
    kind: Kind
    meaning: str
    default: str | None = None
    """The default as text, as a scenario would write it."""
    follows: "Key | None" = None
    """The key whose value this one takes unless it is given."""
    required: bool = False
    before: str | None = None
    """The value to assume for runs recorded before this key existed, if not the default."""
    in_seed: bool = False
    """Whether the value goes into the link's seed, so that another value loses other packets."""
    makes_random: bool = False
    """Any value but 0 makes the link random."""

    @property
    def unit(self) -> str:
        return self.kind.unit if isinstance(self.kind, Quantity) else ""

    @cached_property
    def column(self) -> str:
        suffix = {"": "", "%": "_pct"}.get(self.unit, f"_{self.unit.lower()}")
        return self.name.replace(".", "_") + suffix

    @cached_property
    def default_value(self) -> Any:
        if self.follows:
            return self.follows.default_value
        return self.read(Node(self.default)) if self.default else None

    def is_unset(self, node: Node) -> bool:
        """A key that has no value unless it is given may also be given as `none`."""
        return not (self.default or self.required or self.follows) and is_none(node)

    def read(self, node: Node) -> Any:
        value = None if self.is_unset(node) else self.kind.read(node)
        # A command is passed on as a list of words, so its words may hold anything.
        if not isinstance(self.kind, Command):
            for part in value if isinstance(value, tuple) else [value]:
                if isinstance(part, str) and CONTROL.search(part):
                    node.fail(f"{part!r} holds a control character")
        return value

    def written(self, value: object) -> str:
        """The value of this key's column, as a scenario would write it."""
        if isinstance(value, int | float) and not isinstance(value, bool):
            return f"{Decimal(repr(value)):f}{self.unit}"
        if "\0" in str(value):
            raise ScenarioError(self.name, f"expected {self.kind.accepts}")
        return self.before or "none" if value is None else str(value)

    def field(self) -> Any:
        """The dataclass field that holds this key's value. Name it as the key's column."""
        default = MISSING if self.required else self.default_value
        return field(default=default, metadata={"key": self})


def by_name(*keys: Key) -> dict[str, Key]:
    return {key.name: key for key in keys}


def keys_of(holder: type) -> dict[str, Key]:
    """The keys that the fields of a dataclass define."""
    return by_name(*(each.metadata["key"] for each in fields(holder) if each.metadata))
