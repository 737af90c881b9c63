"""The rates that a speed record holds, each the median of its batches with an interval."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from lastbyte.analysis.statistics import percentiles
from lastbyte.analysis.statistics.estimates import Estimate

PATHS = ("portable", "baseline", "native")
ENDS = ("client", "server")
ARTICLE = "“Better-performing ‘25519’ elliptic-curve cryptography” (Amazon Science)"  # noqa: RUF001
PUBLISHED_GAINS_PCT = {
    ("X25519", "keygen+derive"): 113,
    ("Ed25519", "sign"): 108,
    ("Ed25519", "verify"): 37,
}
BEFORES = (
    "The article's “before” is an older AWS-LC release, and its gains are averages over Ice Lake,"
    " Graviton 2 and Graviton 3. Ours is the portable C of the release in use, on this one CPU."
)


def _median(values: Sequence[float]) -> Estimate:
    return percentiles.of(values, 50)


@dataclass(frozen=True)
class Primitive:
    algorithm: str
    operation: str
    batches: dict[str, list[float]]
    """For each code path, the operations a second in each round of the benchmark."""

    @property
    def name(self) -> str:
        return f"{self.algorithm} {self.operation}"

    @property
    def tuned_path(self) -> str:
        """The code path that the library chooses on this CPU."""
        return max(self.batches, key=PATHS.index)

    def rate(self, path: str) -> Estimate:
        return _median(self.batches[path])

    def gain_pct(self, path: str) -> Estimate:
        """The speed-up over the portable path. Ratios are taken within a round, to cancel drift."""
        if path == "portable" or "portable" not in self.batches:
            return Estimate()
        pairs = zip(self.batches[path], self.batches["portable"], strict=True)
        return _median([100 * (tuned / portable - 1) for tuned, portable in pairs])


@dataclass(frozen=True)
class Handshake:
    measured: Mapping[str, Any]

    @property
    def name(self) -> str:
        name: str = self.measured["name"]
        unmarked = self.measured["stand_in"] and "(stand-in)" not in name
        return f"{name} (stand-in)" if unmarked else name

    def cpu_ms(self, end: str) -> Estimate:
        return _median(self.measured[f"{end}_cpu_ms"])

    def rate(self, end: str) -> Estimate:
        """Handshakes a second on one core."""
        time = self.cpu_ms(end)
        return Estimate(1000 / time.value, 1000 / time.high, 1000 / time.low)


class Rates:
    def __init__(self, record: Mapping[str, Any]) -> None:
        self.record = record
        self.handshakes = [Handshake(measured) for measured in record["handshakes"]]
        self.primitives: dict[tuple[str, str], Primitive] = {}
        for row in record["primitives"]:
            name = row["algorithm"], row["operation"]
            primitive = self.primitives.setdefault(name, Primitive(*name, {}))
            primitive.batches[row["path"]] = row["ops_per_s"]

    @property
    def setting(self) -> str:
        return self._setting_of(["s2n"])

    @property
    def handshake_setting(self) -> str:
        return self._setting_of([handshake.measured["stack"] for handshake in self.handshakes])

    def _setting_of(self, stacks: Sequence[str]) -> str:
        libraries = [self.record["versions"][stack] for stack in dict.fromkeys(stacks)]
        return "; ".join([f"One core of {self.record['machine']['cpu']}", *libraries])

    def path_notes(self) -> list[str]:
        """Describes the code paths of each algorithm family that has more than one."""
        families: dict[str, list[str]] = {}
        for path in self.record["paths"]:
            absent = "" if path["available"] else " (left out: this CPU lacks it)"
            said = f"{path['path']} is {path['description']}{absent}"
            families.setdefault(path["family"], []).append(said)
        return [f"{name}: {'; '.join(said)}." for name, said in families.items() if len(said) > 1]
