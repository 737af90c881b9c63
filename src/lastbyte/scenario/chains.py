"""From the chain keys that were given to a whole, named chain."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from lastbyte.scenario.keys import CHAIN_KEYS
from lastbyte.scenario.values import STAND_IN_MARK, Column


@dataclass(frozen=True)
class Template:
    """The public certificates that a chain is modelled on."""

    path: str
    certificates: tuple[str, ...]
    """PEM, leaf first, without the root."""
    key_types: tuple[str, ...]
    """Of each certificate, and then of the root."""
    scts: int


@dataclass(frozen=True)
class Chain:
    key: str
    issuer_key: str | None = None
    """None: those of `like`, or else as `key`."""
    intermediates: int = 1
    size_bytes: int | None = None
    scts: int = 0
    ocsp: bool = False
    like: Template | None = None
    name: str = ""

    @property
    def stand_in(self) -> bool:
        return self.size_bytes is not None

    @property
    def key_types(self) -> tuple[str, ...]:
        """From the leaf to the root."""
        issuers: tuple[str, ...] = (self.issuer_key or self.key,)
        if self.like and not self.issuer_key:
            issuers = self.like.key_types[1:]
        return (self.key, *(issuers + issuers[-1:] * self.intermediates)[: self.intermediates + 1])

    @cached_property
    def columns(self) -> dict[str, Column]:
        return {key.column: getattr(self, key.column) for key in CHAIN_KEYS.values()} | {
            "issuer_key": "+".join(dict.fromkeys(self.key_types[1:])),
            "like": self.like.path if self.like else None,
        }


def chain_from_record(record: dict[str, Any]) -> Chain:
    if like := record["like"]:
        certificates, key_types = tuple(like["certificates"]), tuple(like["key_types"])
        like = Template(like["path"], certificates, key_types, like["scts"])
    return Chain(**record | {"like": like})


@dataclass(frozen=True, eq=False)
class ChainSpec:
    """What `chain` says. Keys such as `chain.size` may still change it."""

    given: Mapping[str, Any]
    catalog_name: str = ""
    _built: dict[object, Chain | None] = field(default_factory=dict, repr=False)

    def build(self, changes: Mapping[str, Any]) -> Chain | None:
        """None if nothing says what key the leaf has."""
        which = tuple(changes.items())
        if which not in self._built:
            self._built[which] = _complete({**self.given, **changes}, self.name(changes))
        return self._built[which]

    def name(self, changes: Mapping[str, Any]) -> str:
        """Changes have their own columns, so the name only drops what they make untrue."""
        kept = {key: value for key, value in self.given.items() if key not in changes}
        if self.is_renamed_by(changes):
            kept |= {key: changes[key] for key in ("key", "like") if key in changes}
        padded = self.given.get("size") and changes.get("size", True)
        return (self.catalog_name or _describe(kept)) + (STAND_IN_MARK if padded else "")

    def is_renamed_by(self, changes: Mapping[str, Any]) -> bool:
        """A chain outside the catalog is called after its key or its template."""
        naming = self.given.keys() & {"key", "like"}
        return not self.catalog_name and (not naming or not naming.isdisjoint(changes))


def _complete(given: dict[str, Any], name: str) -> Chain | None:
    values = {key.name: key.default_value for key in CHAIN_KEYS.values()}
    if like := given.get("like"):
        values |= {
            "key": like.key_types[0],
            "issuer_key": given.get("key"),
            "intermediates": len(like.certificates) - 1,
            "scts": like.scts,
        }
    values |= given
    if not values["key"]:
        return None
    if not like:
        values["issuer_key"] = values["issuer_key"] or values["key"]
    return Chain(name=name, **{CHAIN_KEYS[key].column: value for key, value in values.items()})


def _describe(given: Mapping[str, Any]) -> str:
    like, size = given.get("like"), given.get("size")
    intermediates, scts = given.get("intermediates"), given.get("scts")
    parts = [
        given.get("key"),
        like and f"like {like.path}",
        given.get("issuer_key") and f"under {given['issuer_key']}",
        intermediates is not None and _count(intermediates, "intermediate"),
        scts is not None and _count(scts, "SCT"),
        given.get("ocsp") and "OCSP",
        size and (f"{size / 1000:g}KB" if size % 100 == 0 else f"{size} bytes"),
    ]
    return ", ".join(part for part in parts if part)


def _count(number: int, noun: str) -> str:
    return f"{number or 'no'} {noun}{'s' if number > 1 else ''}"
