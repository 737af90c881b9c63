"""Names for results, made of the columns that tell them apart."""

import math
from collections.abc import Collection, Iterable, Sequence
from functools import cache
from typing import Any

from lastbyte import selection
from lastbyte.analysis.pooling import Bin, Mix
from lastbyte.analysis.results import Result, grouped
from lastbyte.analysis.run import Run
from lastbyte.analysis.text import wording
from lastbyte.scenario.figures import PERCENTILE
from lastbyte.scenario.values import STAND_IN_MARK

SIZE = "size_bytes"
HANDSHAKE_ONLY = "handshake only"
STAND_IN = "A stand-in has the real thing's bytes, not its computation."
LINK = ("network", "bandwidth_mbit", "rtt_ms", "loss_pct", "jitter_ms")

_OF_REQUEST = (SIZE, "requests")
_ORDER = ("config", "group", "chain", *LINK, "jitter_distribution")
_COMPARED = ("config", "group", "chain", "chain_size_bytes", "client_chain")
# A label of one of these columns gets " (stand-in)" if the column that it maps to is set.
_PADDING = {
    "config": "stand_in",
    **dict.fromkeys(("chain", "chain_size_bytes"), "chain_size_bytes"),
    **dict.fromkeys(("client_chain", "client_chain_size_bytes"), "client_chain_size_bytes"),
}
_PHRASES = {
    **dict.fromkeys(("config", "group", "bandwidth_mbit", SIZE, PERCENTILE), "{}"),
    "page": "{} page",
    "network": "{} network",
    "rtt_ms": "{} RTT",
    "loss_pct": "{} loss",
    "jitter_ms": "{} jitter",
    "jitter_distribution": "{} distribution",
    "uplink_mbit": "{} up",
    "chain_size_bytes": "{} chain",
}
# Without jitter its distribution means nothing, so it is named only where it makes a difference.
_DETAILS = {"jitter_distribution": "jitter_ms"}


class Labels:
    def __init__(self, run: Run) -> None:
        cells, view, self._drawn = run.cells, run.view, run.drawn
        self._population = run.scenario["population"]
        self._columns = {column["name"]: column for column in run.scenario["columns"]}
        self._order = [name for name in _ORDER if name in self._columns]
        self._order += [name for name in self._columns if name not in (*_ORDER, SIZE)] + [SIZE]
        self._described = cache(self._describe)
        differing = {*splitting(cells, self._order, []), *self._drawn} - selection.LABELS
        self._may_differ = [name for name in self._order if name in differing]
        varying = self.varying(cells)
        self.contenders = list(view["baseline"]) or [n for n in varying if n in _COMPARED][:1]
        """The columns that say what is compared, such as `config`."""
        has_configs = any("config" in cell.derived.values() for cell in cells)
        self.identity = self.contenders or (["config"] if has_configs else ["group", "chain"])
        """The columns that name a result, even if nothing is compared."""
        self.conditions = splitting(cells, varying, self.contenders)
        """The other columns that vary, such as the link and the size."""

    def varying(self, results: Sequence[Result]) -> list[str]:
        """Returns the columns that differ between results, except those that another determines.

        For example, `rtt_ms` is left out if it differs only because `network` does.
        """
        derivations = {frozenset(result.derived.items()) for result in results}
        chains = [_DETAILS | dict(derived) for derived in derivations]
        differing = splitting(results, self._may_differ, [])
        return [
            name
            for name in differing
            if all(
                splitting(results, [name], [source])
                for source in {s for derived in chains for s in selection.sources(derived, name)}
            )
        ]

    def heading(self, name: str) -> str:
        return str(self._columns.get(name, {}).get("label", wording.sentence_case(name)))

    def noun(self, name: str) -> str:
        heading = self.heading(name)
        return heading if heading[:2].isupper() else heading[:1].lower() + heading[1:]

    def key(self, name: str) -> str:
        return str(self._columns.get(name, {}).get("key", name))

    def value(self, name: str, value: Any) -> str:
        if value is None or isinstance(value, bool):
            return {None: "none", True: "yes", False: "no"}[value]
        if isinstance(value, str):
            return value
        if isinstance(value, Bin):
            return self._bin(name, value)
        if name == PERCENTILE:
            return wording.percentile_name(value)
        unit = self._columns.get(name, {}).get("unit", "")
        if unit in ("bytes", "Mbit"):
            return wording.byte_size(value) if unit == "bytes" else wording.rate(value)
        return f"{value:g}%" if unit == "%" else f"{value:g} {unit}".strip()

    def _bin(self, name: str, ends: Bin) -> str:
        low, high = (self.value(name, end) if math.isfinite(end) else "" for end in ends)
        if not high:
            return f"{low} or more" if low else "any"
        return f"{low} to {high}" if low else f"under {high}"

    def phrase(self, name: str, value: Any) -> str:
        """A value with its key, such as "35 ms RTT"."""
        key = self.key(name)
        if name in ("server", "client") and value is None:
            return f"lastbyte's {name}"
        if value is None or (name in ("loss_pct", "jitter_ms") and not value):
            return f"no {key}"
        if name == SIZE and not value:
            return HANDSHAKE_ONLY
        return _PHRASES.get(name, f"{key} {{}}").format(self.value(name, value))

    def describe(self, result: Result, names: Iterable[str]) -> str:
        return self._described(result, tuple(names))

    def _describe(self, result: Result, names: Sequence[str]) -> str:
        undrawn = [name for name in self._drawn if result.columns.get(name) is None]
        names = [name for name in names if name in result.columns and name not in undrawn]
        if result.columns.get("page"):
            names = list(dict.fromkeys("page" if name in _OF_REQUEST else name for name in names))
        if len(names) > 1 and not result.columns.get("jitter_ms"):
            names = [name for name in names if name != "jitter_ms"]
        phrases = {name: self.phrase(name, result.columns[name]) for name in names}
        if mark := self.stand_in_mark(result, names):
            phrases[[name for name in names if self.stand_in_mark(result, [name])][-1]] += mark
        return ", ".join(phrases.values())

    def stand_in_mark(self, result: Result, names: Collection[str]) -> str:
        """Returns " (stand-in)" if these columns name a stand-in and no value says so already."""
        marked = any(result.columns.get(_PADDING[name]) for name in names if name in _PADDING)
        if not marked or any(
            str(value).endswith(STAND_IN_MARK) for value in result.values_of(names)
        ):
            return ""
        return STAND_IN_MARK

    def population(self) -> str:
        """Names the population. A name with spaces, such as "given in the scenario", goes last."""
        name = self._population["name"]
        return f"the population {name}" if " " in name else f"the {name} population"

    def contender(self, result: Result) -> str:
        """Names what is compared, such as the config. A pool over that same key is "the mix"."""
        return self.describe(result, self.identity) or "the mix"

    def setting(self, result: Result) -> str:
        """The conditions of a result: those that vary in the run, or else its link and size."""
        if self._drawn and not self.conditions:
            return "the population"
        return self.describe(result, self.conditions or [*LINK[1:], SIZE])

    def shared(self, results: Sequence[Result], also: Collection[str] = ()) -> str:
        """Describes what all the results share: link, size, stand-in and the columns `also`."""
        first = results[0]
        padded = [
            name
            for name in _COMPARED[1:]
            if name not in first.derived and self.describe(first, [name]).endswith(STAND_IN_MARK)
        ]
        return self._alike(
            results, [n for n in self._order if n in (*LINK, SIZE, "page", *padded, *also)]
        )

    def _alike(self, results: Sequence[Result], names: Sequence[str]) -> str:
        differing = splitting(results, names, [])
        first = results[0]
        said = [n for n in names if n not in differing and first.columns.get(n) is not None]
        return self.describe(first, [n for n in said if n != "jitter_ms" or first.columns[n]])

    def networks(self, results: Sequence[Result]) -> str:
        """Returns a sentence that gives each named network's link, if there are several."""
        named = grouped(
            (r for r in results if r.columns.get("network")), lambda r: r.columns["network"]
        )
        meanings = [f"{name} ({self._alike(users, LINK[1:])})" for name, users in named.items()]
        is_told = len(named) > 1 and "network" not in self._drawn
        return f"Networks: {wording.listed(meanings, 8)}." if is_told else ""

    def constants(self, results: Sequence[Result]) -> dict[str, str]:
        """Each key that is set, and alike in all the results, with its value."""
        unsaid = selection.LABELS.union(splitting(results, self._may_differ, []))
        return {
            self.key(name): self.value(name, value)
            for name, value in results[0].columns.items()
            if name not in unsaid and value is not None
        }

    def mix(self, mix: Mix) -> str:
        return "; ".join(self._weights(name, pairs) for name, pairs in mix.items())

    def _weights(self, name: str, pairs: Sequence[Sequence[Any]]) -> str:
        total = sum(weight for _, weight in pairs)
        equal = len({weight for _, weight in pairs}) == 1
        values = [
            self.value(name, value) + ("" if equal else f" ({weight / total:.0%})")
            for value, weight in pairs
        ]
        return f"{self.noun(name)} {wording.listed(values, 8)}"


def splitting(results: Sequence[Result], names: Iterable[str], given: Sequence[str]) -> list[str]:
    """Returns the columns in `names` that differ between results with equal `given` columns."""
    columns = [result.columns for result in results]
    keys = [result.values_of(given) for result in results] if given else [()] * len(results)
    groups = len(set(keys))
    return [
        name
        for name in names
        if len(set(zip(keys, [own.get(name) for own in columns], strict=True))) > groups
    ]
