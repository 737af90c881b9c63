"""A cell: one value for every key."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from lastbyte.scenario.chains import Chain
from lastbyte.scenario.keys import CHAIN_KEYS, CHAINS, CONNECTION_KEYS, LINK_KEYS, as_column
from lastbyte.scenario.values import Column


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


@dataclass(frozen=True)
class Cell:
    number: int
    config: str
    rtt_ms: float
    bandwidth_mbit: float
    uplink_mbit: float
    loss_pct: float
    jitter_ms: float
    jitter_distribution: str
    queue: int
    mtu: int
    placement: str
    initcwnd: int
    client_initcwnd: int
    congestion: str
    network: str | None
    size_bytes: int
    group: Group
    chain: Chain
    client_chain: Chain | None
    resumption: str
    first_share: str | None
    """None unless it differs from the group, and so forces a retry."""
    cipher: str
    record_size_bytes: int | None
    stack: str
    providers: tuple[str, ...]
    server: tuple[str, ...] | None
    derived: Mapping[str, str] = field(default_factory=dict, compare=False, repr=False)
    """For each column that follows from another in this cell, that other."""
    lines: Mapping[str, str] = field(default_factory=dict, compare=False, repr=False)
    """Where each key that was given stands."""

    @property
    def record_size(self) -> int | None:
        return self.record_size_bytes

    @property
    def stand_in(self) -> bool:
        return any(part and part.stand_in for part in (self.group, self.chain, self.client_chain))

    def columns(self) -> dict[str, Column]:
        columns: dict[str, Column] = {"cell": self.number, "config": self.config}
        for key in (*LINK_KEYS.values(), *CONNECTION_KEYS.values()):
            columns[key.column] = as_column(key.name, getattr(self, key.column))
        columns["first_share"] = self.first_share or self.group.base
        for role in CHAINS:
            chain = getattr(self, role)
            for key in CHAIN_KEYS.values():
                columns[f"{role}_{key.column}"] = chain.columns[key.column] if chain else None
        return columns | {"stand_in": self.stand_in}

    def locate(self, *keys: str) -> str:
        """Where the first of these keys that was given stands, as `file:line: key`."""
        key = next((key for key in keys if key in self.lines), "")
        return f"{self.lines[key]}: {key}" if key else f"{self.lines['grid']}: {keys[0]}"
