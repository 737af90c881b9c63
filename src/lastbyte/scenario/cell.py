"""A cell: one value for every key."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from lastbyte.scenario.connection import Handshake, Request
from lastbyte.scenario.keys import CHAIN_KEYS, CHAINS, FIELD_KEYS, HANDSHAKE_KEYS, Key, as_column
from lastbyte.scenario.link import LINK_KEYS, Link
from lastbyte.scenario.values import Column

_PLAIN = {int, float, str, type(None)}
_CHAIN_COLUMNS = {
    role: {key.column: f"{role}_{key.column}" for key in CHAIN_KEYS.values()} for role in CHAINS
}
REPLACED_BY_PAGE = ("size_bytes", "requests")


@dataclass(frozen=True)
class Group:
    """A TLS group, or a stand-in for a hybrid of `base` and a KEM of the given sizes."""

    name: str
    base: str
    client_bytes: int = 0
    server_bytes: int = 0

    @property
    def stand_in(self) -> bool:
        return self.client_bytes + self.server_bytes > 0


@dataclass(frozen=True, kw_only=True)
class Cell(Link, Request, Handshake):
    number: int
    config: str
    network: str | None
    drawn: tuple[str, ...] = ()
    """The columns that a population draws. Here their fields hold a typical visit's values."""
    derived: Mapping[str, str] = field(default_factory=dict, compare=False, repr=False)
    """The column that each derived column comes from, as `uplink_mbit` from `bandwidth_mbit`."""
    lines: Mapping[str, str] = field(default_factory=dict, compare=False, repr=False)
    """The file and line of each key that was given."""

    @classmethod
    def of_values(cls, **values: Any) -> "Cell":
        """Makes a cell from what each key read."""
        if values["first_share"] in (values["group"], values["group"].base):
            values["first_share"] = None
        values["providers"] = values["providers"] or ()
        return cls(**values)

    @cached_property
    def link(self) -> Link:
        return Link(**{key.column: getattr(self, key.column) for key in LINK_KEYS.values()})

    @property
    def profile_identity(self) -> tuple[object, ...]:
        # TCP takes its congestion control from the route, and QUIC from its own settings.
        congestion = self.protocol == "h3" and self.congestion
        ip = bool(self.server) and self.ip  # the user's server is told one address to listen on
        return *self.values_of(HANDSHAKE_KEYS), congestion, ip

    @property
    def stand_in(self) -> bool:
        parts = (self.group, self.chain, self.client_chain)
        return self.compression != "none" or any(part and part.stand_in for part in parts)

    def values_of(self, keys: Mapping[str, Key]) -> tuple[object, ...]:
        return tuple(getattr(self, key.column) for key in keys.values())

    def columns(self) -> dict[str, Column]:
        return dict(self._columns)

    @cached_property
    def _columns(self) -> dict[str, Column]:
        columns: dict[str, Column] = {"cell": self.number, "config": self.config}
        for key in FIELD_KEYS.values():
            value = getattr(self, key.column)
            columns[key.column] = value if type(value) in _PLAIN else as_column(key.name, value)
        columns["first_share"] = self.first_share or self.group.base
        for role in CHAINS:
            chain = getattr(self, role)
            for own, column in _CHAIN_COLUMNS[role].items():
                columns[column] = chain.columns[own] if chain else None
        blank = (*self.drawn, *REPLACED_BY_PAGE) if self.page else self.drawn
        return columns | dict.fromkeys(blank) | {"stand_in": self.stand_in}

    def plain(self) -> dict[str, Any]:
        """The cell as plain data, which selectors and baselines work on."""
        return {"columns": self._columns, "derived": self.derived, "drawn": list(self.drawn)}

    def locate(self, *keys: str) -> str:
        """`file:line: key` for the first of these keys that the scenario gives."""
        key = next((key for key in keys if key in self.lines), "")
        return f"{self.lines[key]}: {key}" if key else f"{self.lines['grid']}: {keys[0]}"
