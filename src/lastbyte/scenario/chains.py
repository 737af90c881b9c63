"""A certificate chain: completes the keys that were given, names it, and reads it from a record."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

from lastbyte.scenario.document import Node, ScenarioError, from_plain
from lastbyte.scenario.keys import CHAIN_KEYS, PADDING
from lastbyte.scenario.values import FLAG, STAND_IN_MARK, Column, read_line

if TYPE_CHECKING:
    from lastbyte.scenario.cell import Cell


@dataclass(frozen=True)
class Template:
    """The public certificates in the file that `like` names."""

    path: str
    certificates: tuple[str, ...]
    """PEM, from the leaf up to the root but without it."""
    extras: tuple[str, ...]
    """The file's other certificates, which a server sends too: a root, a repeat, a second path."""
    key_types: tuple[str, ...]
    """The key type that lastbyte issues for each of `certificates`, and then for the root."""
    scts: int
    der_bytes: int
    leaf_signature_bytes: int
    """The size of a CertificateVerify signature by the original leaf's key."""
    foreign_leaf: tuple[str, ...]
    foreign_issuers: tuple[str, ...]
    """The file's algorithms that lastbyte cannot issue."""
    keeps_size: bool = True
    """False for a run.json of format 1, whose copies were a little larger than the originals."""

    @property
    def count(self) -> int:
        return len(self.certificates) + len(self.extras)

    @property
    def summary(self) -> str:
        parts = [
            f"a leaf with {_count(self.scts, 'SCT')}",
            _count(len(self.certificates) - 1, "intermediate"),
            *(
                [f"{len(self.extras)} extra (such as a root or a repeat), sent too"]
                if self.extras
                else []
            ),
        ]
        foreign = " and ".join(dict.fromkeys(self.foreign_leaf + self.foreign_issuers))
        issued = f"keys from leaf to root: {', '.join(self.key_types)}"
        keys = f"a stand-in of the same size replaces {foreign}" if foreign else issued
        return (
            f"Read {self.path}: {self.der_bytes:,} bytes in {_count(self.count, 'certificate')}:"
            f" {', '.join(parts)}; {keys}."
        )


@dataclass(frozen=True)
class Chain:
    key: str
    issuer_key: str | None = None
    """If None, the issuers keep their key types from `like`, or without `like` use `key`."""
    intermediates: int = 1
    """The number of certificates sent after the leaf, including the extras of `like`."""
    size_bytes: int | None = None
    scts: int = 0
    ocsp: bool = False
    like: Template | None = None
    name: str = ""
    padding: str | None = None
    """What the padding of `size_bytes` stands for, which decides how it compresses."""
    keeps_leaf_key: bool = False
    """True if `key` was not given, and so comes from `like`."""

    @property
    def stand_in(self) -> bool:
        return self.size_bytes is not None or self.has_foreign_algorithm

    @property
    def has_foreign_algorithm(self) -> bool:
        leaf = self.like and self.keeps_leaf_key and self.like.foreign_leaf
        return bool(leaf or (self.like and not self.issuer_key and self.like.foreign_issuers))

    @property
    def extras(self) -> tuple[str, ...]:
        """The extras of `like` that are sent. Lowering `intermediates` drops the extras first."""
        if not self.like:
            return ()
        return self.like.extras[: max(0, self.intermediates + 1 - len(self.like.certificates))]

    @property
    def key_types(self) -> tuple[str, ...]:
        """From the leaf to the root."""
        issuers: tuple[str, ...] = (self.issuer_key or self.key,)
        if self.like and not self.issuer_key:
            issuers = self.like.key_types[1:]
        count = self.intermediates - len(self.extras) + 1
        return (self.key, *(issuers + issuers[-1:] * count)[:count])

    @cached_property
    def columns(self) -> dict[str, Column]:
        return {key.column: getattr(self, key.column) for key in CHAIN_KEYS.values()} | {
            "issuer_key": "+".join(dict.fromkeys(self.key_types[1:])),
            "like": self.like.path if self.like else None,
        }


def template_summaries(cells: Iterable["Cell"]) -> list[str]:
    """A line for each file that `like` names."""
    chains = (chain for cell in cells for chain in (cell.chain, cell.client_chain) if chain)
    return [each.summary for each in dict.fromkeys(chain.like for chain in chains) if each]


def chain_from_record(record: Any) -> Chain:
    """Checks each value as a scenario's is checked, since `run.json` may come from a stranger."""
    try:
        values = {
            key.column: key.read(_recorded(record, key.column))
            for key in CHAIN_KEYS.values()
            if key.name != "like" and not (key.follows and record[key.column] is None)
        }
        return Chain(
            **values,
            like=_template_from_record(record["like"]) if record["like"] else None,
            name=read_line(_recorded(record, "name")),
            padding=PADDING.read(_recorded({"padding": None} | record, "padding")),
            keeps_leaf_key=_recorded_flag(record, "keeps_leaf_key"),
        )
    except (KeyError, TypeError) as error:
        raise ScenarioError("run.json: chains", f"a chain is damaged ({error})") from None


def _template_from_record(record: Any) -> Template:
    """Reads the certificates again, rather than trust what the record says about them."""
    from lastbyte.scenario.template import read_template  # slow to import, and seldom needed

    path = _recorded(record, "path")
    text = "".join([*record["certificates"], *record.get("extras", ())])
    template = read_template(text.encode(errors="replace"), read_line(path), path)
    if _recorded_flag(record, "keeps_size"):
        return template
    return replace(template, keeps_size=False, foreign_leaf=(), foreign_issuers=())


def _recorded(record: Any, name: str) -> Node:
    return replace(from_plain(record[name]), line="run.json: chains", key=name)


def _recorded_flag(record: Any, name: str) -> bool:
    """False if the flag is missing, as in a run.json of format 1."""
    return name in record and bool(FLAG.read(_recorded(record, name)))


@dataclass(frozen=True, eq=False)
class ChainSpec:
    """The value of `chain`, before keys such as `chain.size` change it."""

    given: Mapping[str, Any]
    catalog_name: str = ""
    _built: dict[object, Chain | None] = field(default_factory=dict, repr=False)

    def build(self, changes: Mapping[str, Any]) -> Chain | None:
        """None if neither `key` nor `like` was given."""
        which = tuple(changes.items())
        if which not in self._built:
            self._built[which] = _complete({**self.given, **changes}, self.name(changes))
        return self._built[which]

    def name(self, changes: Mapping[str, Any]) -> str:
        """A key such as `chain.size` has its own column, so the name leaves its value out."""
        kept = {key: value for key, value in self.given.items() if key not in changes}
        if self.is_renamed_by(changes):
            kept |= {key: changes[key] for key in ("key", "like") if key in changes}
        padded = self.given.get("size") and changes.get("size", True)
        return (self.catalog_name or _describe(kept)) + (STAND_IN_MARK if padded else "")

    def is_renamed_by(self, changes: Mapping[str, Any]) -> bool:
        """Whether `changes` rename the chain. Outside the catalog, `key` or `like` names it."""
        naming = self.given.keys() & {"key", "like"}
        return not self.catalog_name and (not naming or not naming.isdisjoint(changes))


def _complete(given: dict[str, Any], name: str) -> Chain | None:
    values = {key.name: key.default_value for key in CHAIN_KEYS.values()}
    if like := given.get("like"):
        values |= {
            "key": like.key_types[0],
            "issuer_key": given.get("key"),
            "intermediates": like.count - 1,
            "scts": like.scts,
        }
    values |= given
    if not values["key"]:
        return None
    if not like:
        values["issuer_key"] = values["issuer_key"] or values["key"]
    padding = values.pop("padding", None)
    if "size" in given and not given["size"]:
        padding = None  # `chain.size: none` takes a catalog chain's padding away
    fields = {CHAIN_KEYS[key].column: value for key, value in values.items()}
    chain = Chain(**fields, name=name, padding=padding, keeps_leaf_key="key" not in given)
    if chain.has_foreign_algorithm:
        return replace(chain, name=name.removesuffix(STAND_IN_MARK) + STAND_IN_MARK)
    return chain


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
        given.get("padding") and f"padded as {given['padding']}",
    ]
    return ", ".join(part for part in parts if part)


def _count(number: int, noun: str) -> str:
    return f"{number or 'no'} {noun}{'s' if number > 1 else ''}"
