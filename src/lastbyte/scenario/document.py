"""Reads YAML into a tree of text values, each with its file and line.

Each key converts its own text. YAML's rules would read `010` as 8, `1:30` as 90 and `off` as false.
"""

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NoReturn

import yaml

from lastbyte.errors import UsageError
from lastbyte.scenario.names import suggest as suggest

MAX_FILE_BYTES = 256 * 1024
MAX_VALUES = 50_000
MAX_DEPTH = 20
_TOO_MANY = f"more than {MAX_VALUES:,} values once aliases are expanded"
_TOO_DEEP = f"nested more than {MAX_DEPTH} deep"
_NOT_TEXT = "holds a character that is not text"


class ScenarioError(UsageError):
    """A fault in a scenario, with its file, line and key."""

    def __init__(self, place: str, problem: str) -> None:
        super().__init__(place, problem)
        self.place, self.problem = place, problem

    def __str__(self) -> str:
        return f"{self.place}: {self.problem}"


@dataclass(frozen=True)
class Node:
    value: "str | list[Node] | dict[str, Node]"
    line: str = ""
    """Where the value came from: `file:12`, or a command-line option."""
    key: str = ""
    decimal_comma: str = ""
    """Set if YAML may have split a number at a decimal comma: the `5%` of `[0,5%]` has `0,5%`."""

    @property
    def place(self) -> str:
        return f"{self.line}: {self.key}" if self.key else self.line

    def fail(self, problem: str) -> NoReturn:
        raise ScenarioError(self.place, problem)

    def text(self, expected: str) -> str:
        if not isinstance(self.value, str):
            found = "a list" if isinstance(self.value, list) else "a mapping"
            self.fail(f"expected {expected}, not {found}")
        if not self.value.strip():
            self.fail(f"has no value; expected {expected}")
        return self.value.strip()

    def mapping(self, expected: str, keys: Collection[str] | None = None) -> dict[str, "Node"]:
        if not isinstance(self.value, dict):
            self.fail(f"expected {expected}")
        for key, node in self.value.items():
            if keys is not None and key not in keys:
                node.fail(f"unknown key{suggest(key, keys)}")
        return self.value

    def items(self) -> list["Node"]:
        """The members of a list; anything else is a list of one."""
        if self.value == []:
            self.fail("the list is empty")
        return self.value if isinstance(self.value, list) else [self]

    def plain(self) -> Any:
        if isinstance(self.value, dict):
            return {key: node.plain() for key, node in self.value.items()}
        if isinstance(self.value, list):
            return [node.plain() for node in self.value]
        return self.value


def from_plain(value: object) -> Node:
    if isinstance(value, dict):
        return Node({str(key): from_plain(item) for key, item in value.items()})
    if isinstance(value, list):
        return Node([from_plain(item) for item in value])
    return Node(str(value))


def read_bytes(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            content = file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise ScenarioError(str(path), f"cannot be read: {error.strerror}") from error
    if len(content) > MAX_FILE_BYTES:
        raise ScenarioError(str(path), f"is larger than the limit of {MAX_FILE_BYTES // 1024} KiB")
    return content


def read_text(path: Path) -> str:
    content = read_bytes(path)
    try:
        return content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise ScenarioError(f"{path}:{line}", "is not UTF-8; save the file as UTF-8") from error


def parse(text: str, origin: str, *, key: str = "", numbered: bool = True) -> Node:
    """`origin` names the text in messages, followed by a line number if it is `numbered`."""
    builder = _Builder(origin, numbered)
    text = text.replace("\N{NO-BREAK SPACE}", " ")  # common in YAML copied from a web page
    if control := yaml.reader.Reader.NON_PRINTABLE.search(text):
        line = builder.line(text.count("\n", 0, control.start()))
        raise ScenarioError(line, _NOT_TEXT)
    try:
        builder.check_limits(yaml.parse(text, yaml.CBaseLoader))
        root = yaml.compose(text, yaml.CBaseLoader)
    except yaml.MarkedYAMLError as error:
        raise builder.syntax_error(error, text) from error
    if root is None:
        raise ScenarioError(origin, "is empty")
    return builder.build(root, key, depth=0)


@dataclass
class _Builder:
    """Expands aliases and merge keys, within the limits."""

    origin: str
    numbered: bool

    def line(self, index: int) -> str:
        return f"{self.origin}:{index + 1}" if self.numbered else self.origin

    def syntax_error(self, error: yaml.MarkedYAMLError, text: str) -> ScenarioError:
        problem, mark = f"not valid YAML: {error.problem}", error.problem_mark
        if error.context_mark and self.numbered:
            problem += f" ({error.context}, from line {error.context_mark.line + 1})"
        if mark and (found := text[mark.index : mark.index + 1].strip("\r\n")):
            problem += "; use spaces, not tabs" if found == "\t" else f", at {found!r}"
        return ScenarioError(self.line(mark.line if mark else 0), problem)

    def check_limits(self, events: Iterable[Any]) -> None:
        """Counts the values that aliases would expand to, before any are built."""
        values = 0
        sizes: dict[str | None, int] = {}
        unclosed: list[tuple[str | None, int]] = []
        for event in events:
            if isinstance(event, yaml.CollectionStartEvent):
                unclosed.append((event.anchor, values))
                sizes[event.anchor] = MAX_VALUES  # an alias inside its own anchor is endless
            elif isinstance(event, yaml.CollectionEndEvent):
                anchor, before = unclosed.pop()
                sizes[anchor] = values - before
            if isinstance(event, yaml.NodeEvent):
                values += sizes.get(event.anchor, 1) if isinstance(event, yaml.AliasEvent) else 1
            if len(unclosed) > MAX_DEPTH:
                raise ScenarioError(self.line(event.start_mark.line), _TOO_DEEP)
            if values > MAX_VALUES:
                raise ScenarioError(self.line(event.start_mark.line), _TOO_MANY)

    def build(self, source: yaml.Node, key: str, depth: int) -> Node:
        line = self.line(source.start_mark.line)
        if depth > MAX_DEPTH:
            raise ScenarioError(line, _TOO_DEEP)
        if isinstance(source, yaml.MappingNode):
            return Node(self.mapping(source, depth + 1), line, key)
        if isinstance(source, yaml.SequenceNode):
            return Node(self.sequence(source, key, depth + 1), line, key)
        if "\0" in source.value:
            raise ScenarioError(line, _NOT_TEXT)
        return Node(source.value, line, key)

    def sequence(self, source: yaml.SequenceNode, key: str, depth: int) -> list[Node]:
        nodes = []
        for before, item in zip([None, *source.value], source.value, strict=False):
            node, joined = self.build(item, key, depth), _split_at_comma(before, item)
            nodes.append(replace(node, decimal_comma=joined) if joined else node)
        return nodes

    def mapping(self, source: yaml.MappingNode, depth: int) -> dict[str, Node]:
        own: dict[str, Node] = {}
        before = None
        for name, value in source.value:
            label = self.build(name, "", depth)
            key = label.text("a key")
            if joined := _split_at_comma(before, name):
                label.fail(f"{joined} has a comma: write a decimal point, and no other separator")
            node = replace(self.build(value, key, depth), line=label.line)
            if key in own:
                node.fail(f"is given twice, first at {own[key].line}; keep one, or use a list")
            own[key], before = node, value
        merged: dict[str, Node] = {}
        for base in own.pop("<<").items() if "<<" in own else []:
            merged = base.mapping("a mapping to merge, such as *name") | merged
        return merged | own


def _split_at_comma(before: yaml.Node | None, after: yaml.Node) -> str:
    if isinstance(before, yaml.ScalarNode) and isinstance(after, yaml.ScalarNode):
        joined = f"{before.value},{after.value}"
        touching = before.end_mark.index + 1 == after.start_mark.index
        if touching and re.match(r"\d+,\d", joined):
            return joined
    return ""
