"""The kinds of value that a key can take, read from text as people type it."""

import re
import shlex
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from decimal import Decimal
from functools import cached_property
from typing import Protocol

from lastbyte.scenario.document import Node
from lastbyte.scenario.names import fold as fold
from lastbyte.scenario.names import suggest, synonyms

Column = str | int | float | bool | None
STAND_IN_MARK = " (stand-in)"
NONE = frozenset({"none", "null", "~"})
MAX_NAME_LENGTH = 100


class Kind(Protocol):
    @property
    def accepts(self) -> str: ...

    def read(self, node: Node) -> object: ...


def is_none(node: Node) -> bool:
    return isinstance(node.value, str) and node.value.lower() in NONE


@dataclass(frozen=True)
class Quantity:
    """A number, kept in the unit of its column."""

    noun: str
    unit: str = ""
    scales: Mapping[str, str] = field(default_factory=dict)
    """For each spelling of a unit, its factor to `unit`. In lower case, unless case matters."""
    advice: str = ""
    whole: bool = False
    low: str = "0"
    high: str = "0"

    def between(self, low: str, high: str) -> "Quantity":
        return replace(self, low=low, high=high)

    @property
    def accepts(self) -> str:
        return f"{self.noun} from {self.low} to {self.high}"

    @cached_property
    def limits(self) -> tuple[Decimal, Decimal]:
        return self.amount(Node(self.low)), self.amount(Node(self.high))

    def read(self, node: Node) -> int | float:
        amount = self.amount(node)
        if not self.limits[0] <= amount <= self.limits[1]:
            node.fail(f"{node.value} is out of range; expected {self.accepts}")
        if self.whole and amount != int(amount):
            node.fail(f"{node.value} is not a whole number{self.unit and ' of ' + self.unit}")
        return self.plain(amount)

    @staticmethod
    def plain(amount: Decimal) -> int | float:
        return int(amount) if amount == int(amount) else float(amount)

    def amount(self, node: Node) -> Decimal:
        text = node.text(self.accepts)
        match = re.fullmatch(r"([-+]?(?:[0-9]+(?:_[0-9]{3})*(?:\.[0-9]*)?|\.[0-9]+))(\D*)", text)
        if not match:
            node.fail(f"{text} {_why_not_a_number(text)}; expected {self.accepts}")
        digits, unit = match[1], match[2].strip()
        if re.match(r"[-+]?0\d", digits):
            node.fail(f"{text} could be decimal or, to YAML, octal; leave out the leading zero")
        if len(digits) > 30:
            node.fail(f"has too many digits; expected {self.accepts}")
        number = Decimal(digits)
        if not unit and (self.whole or number == 0):
            return number
        scale = self.scales.get(unit) or self.scales.get(unit.lower())
        if not scale:
            problem = "has an unknown or ambiguous unit" if unit else "needs a unit"
            node.fail(f"{text} {problem}; {self.advice.format(digits)}")
        return number * Decimal(scale)


def _why_not_a_number(text: str) -> str:
    if re.search(r"\d,\d", text):
        return "has a comma: write a decimal point, no thousands separator, and a list as [a, b]"
    if re.search(r"\d:\d", text):
        return "has a colon, which YAML reads as base 60"
    return "is not a plain number"


def _rate_scales() -> dict[str, str]:
    # tc reads mbps as megabytes, so that spelling is accepted only with a capital, as Mbps.
    scales = {}
    for prefix, scale in {"k": "0.001", "m": "1", "g": "1000"}.items():
        for suffix in ("bit", "bits", "bit/s", "bits/s", "bitps"):
            scales[prefix + suffix] = scale
        for spelling in (f"{prefix.upper()}bps", f"{prefix.upper()}b/s"):
            scales[spelling] = scale
    return scales


COUNT = Quantity("a whole number", advice="write {0} alone", whole=True)
PERCENTAGE = Quantity("a percentage", "%", {"%": "1"}, "write {0}% for {0} in a hundred")
TIME = Quantity(
    "a time",
    "ms",
    {"us": "0.001", "\N{MICRO SIGN}s": "0.001", "\N{GREEK SMALL LETTER MU}s": "0.001"}
    | dict.fromkeys(["ms", "msec", "millisecond", "milliseconds"], "1")
    | dict.fromkeys(["s", "sec", "secs", "second", "seconds"], "1000")
    | dict.fromkeys(["min", "minute", "minutes"], "60000"),
    "write {0}us, {0}ms, {0}s or {0}min",
)
RATE = Quantity(
    "a rate",
    "Mbit",
    _rate_scales(),
    "write {0}kbit, {0}Mbit or {0}Gbit for bits a second (to tc, mbps means megabytes)",
)
SIZE = Quantity(
    "a size",
    "bytes",
    dict.fromkeys(["b", "byte", "bytes"], "1")
    | {f"{prefix}b": str(1000**power) for power, prefix in enumerate("kmg", 1)}
    | {f"{prefix}ib": str(1024**power) for power, prefix in enumerate("kmg", 1)},
    "write {0} for bytes, {0}KB (1000 bytes each), {0}KiB (1024), {0}MB or {0}MiB",
    whole=True,
)


@dataclass(frozen=True)
class Choice:
    choices: tuple[str, ...]

    @property
    def accepts(self) -> str:
        return "one of " + ", ".join(self.choices)

    def find(self, text: str) -> str | None:
        names = {fold(name) for name in synonyms(text)}
        return next((choice for choice in self.choices if fold(choice) in names), None)

    def read(self, node: Node) -> str:
        text = node.text(self.accepts)
        return self.find(text) or node.fail(f"{text} is unknown{suggest(text, self.choices)}")


@dataclass(frozen=True)
class Free:
    """A kind of value that has its own reading function."""

    accepts: str
    reader: Callable[[Node], object]

    def read(self, node: Node) -> object:
        return self.reader(node)


def read_line(node: Node) -> str:
    text = node.text("text")
    return text if text.isprintable() else node.fail("must be one line of printable characters")


def read_name(node: Node) -> str:
    name = node.text("a name")
    if not name.isprintable() or len(name) > MAX_NAME_LENGTH:
        node.fail(f"a name is one line of at most {MAX_NAME_LENGTH} printable characters")
    return name


def read_word(node: Node) -> str:
    """A name that is passed to another program, so it may hold no punctuation or spaces."""
    word = read_name(node)
    if not re.fullmatch(r"\w[-\w]*", word, re.ASCII):
        node.fail(f"{word} is unknown: such a name has only letters, digits, - and _")
    return word


@dataclass(frozen=True)
class Command:
    placeholders: tuple[str, ...]
    accepts: str = "a command"

    def read(self, node: Node) -> tuple[str, ...]:
        if isinstance(node.value, list):
            words = [item.text("an argument") for item in node.items()]
        else:
            try:
                words = shlex.split(node.text(self.accepts))
            except ValueError as error:
                node.fail(f"the command cannot be split into words: {error}")
        # ${name} is a shell's, and %{name} is curl's.
        for name in re.findall(r"(?<![$%])\{(\w+)\}", " ".join(words)):
            if name not in self.placeholders:
                node.fail(f"{{{name}}} is not a placeholder{suggest(name, self.placeholders)}")
        return tuple(words)


def _read_providers(node: Node) -> tuple[str, ...]:
    texts = [] if node.value == [] else [item.text("a provider") for item in node.items()]
    return tuple(name.strip() for text in texts for name in text.split(":") if name.strip())


FLAG = Free("true or false", lambda node: Choice(("true", "false")).read(node) == "true")
TEXT = Free("text", lambda node: " ".join(node.text("text").split()))
WORD = Free("a name", lambda node: read_word(node).lower())
PROVIDERS = Free("names or paths, joined by colons", _read_providers)
