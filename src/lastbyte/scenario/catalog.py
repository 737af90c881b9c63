"""The named groups, chains, networks and pages: those bundled, and those that a scenario adds."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any, Generic, TypeVar

from lastbyte.scenario import keys
from lastbyte.scenario.cell import Group
from lastbyte.scenario.chains import ChainSpec
from lastbyte.scenario.document import Node, ScenarioError, parse, read_bytes, read_text
from lastbyte.scenario.names import fold, suggest, synonyms
from lastbyte.scenario.pages.har import read_har, split_page_number
from lastbyte.scenario.pages.page import Page
from lastbyte.scenario.pages.written import read_written_page
from lastbyte.scenario.values import STAND_IN_MARK, TEXT, read_line, read_name, read_word

BUNDLED = Path(__file__).parent.parent / "scenarios"
SECTIONS = ("groups", "chains", "networks", "pages")
Value = TypeVar("Value")


@dataclass(frozen=True)
class Network:
    name: str
    values: tuple[tuple[str, Any], ...]


@dataclass(frozen=True)
class Entry(Generic[Value]):
    name: str
    value: Value
    about: str = ""


class Section(Generic[Value]):
    """The entries of one kind. Any spelling or synonym of a name finds its entry."""

    def __init__(self, read: Callable[[Node, str], Value]) -> None:
        self._read = read
        self._entries: dict[str, Entry[Value]] = {}

    def __iter__(self) -> Iterator[Entry[Value]]:
        return iter(self._entries.values())

    def add(self, entry: Entry[Value]) -> Value:
        self._entries[fold(entry.name)] = entry
        return entry.value

    def extend(self, node: Node) -> None:
        for text, item in node.mapping("a mapping of names to entries").items():
            name = read_name(replace(item, value=text))
            if fold(name) in self._entries:
                item.fail("the catalog already has this name; choose another")
            fields = dict(item.mapping("a mapping of keys"))
            about = str(TEXT.read(fields.pop("about"))) if "about" in fields else ""
            self.add(Entry(name, self._read(replace(item, value=fields), name), about))

    def find(self, name: str) -> Value | None:
        spellings = (fold(each) for each in (name, *synonyms(name)))
        return next(
            (self._entries[each].value for each in spellings if each in self._entries), None
        )

    def named(self, node: Node) -> Value:
        name = read_name(node)
        names = (entry.name for entry in self)
        return self.find(name) or node.fail(f"{name} is unknown{suggest(name, names)}")


class Catalog:
    def __init__(self, directory: Path = Path()) -> None:
        """`directory` is what the scenario's paths are relative to."""
        self.directory = directory
        self.groups = Section(self._group_entry)
        self.chains = Section(self._chain_entry)
        self.networks = Section(_network_entry)
        self.pages = Section(read_written_page)
        self._recorded_pages: dict[tuple[Path, str], Page] = {}
        for key_type in keys.KEY_TYPE.choices:
            self.chains.add(
                Entry(key_type, ChainSpec({"key": key_type}), "a leaf and an intermediate")
            )
        self.extend(_bundled())

    def extend(self, node: Node) -> None:
        for name, section in node.mapping("groups, chains, networks or pages", SECTIONS).items():
            getattr(self, name).extend(section)

    def read(self, key: keys.Key, node: Node) -> Any:
        """The value of any key of a cell, with names looked up and files read."""
        if key.is_unset(node):
            return None
        readers: dict[str, Callable[[Node], Any]] = {
            "group": self._group,
            "first_share": lambda node: self._real_group(node).base,
            "chain": self._chain,
            "client_chain": self._chain,
            "like": self._template,
            "page": self._page,
            "network": self.networks.named,
            "providers": lambda node: tuple(
                str(self.path(node, name)) if "/" in name else name for name in key.read(node)
            ),
        }
        return readers.get(key.name.rpartition(".")[2], key.read)(node)

    def path(self, node: Node, text: str) -> Path:
        """Relative to the scenario's folder, or to the working directory if `--set` gave it."""
        directory = Path() if node.line.startswith("--set") else self.directory
        return (directory / text).absolute()

    def _group(self, node: Node) -> Group:
        if isinstance(node.value, dict):
            return self._group_entry(node, "")
        if known := self.groups.find(read_name(node)):
            return known
        # Not in the catalog: support.check() later asks the TLS library about this group. Add it
        # under its usual name, so that other spellings give the same group.
        name = synonyms(read_word(node))[0]
        return self.groups.add(Entry(name, Group(name, name)))

    def _real_group(self, node: Node) -> Group:
        group = self._group(node)
        if group.stand_in:
            node.fail(f"must be a real group, such as {group.base}, and not a stand-in")
        return group

    def _group_entry(self, node: Node, name: str) -> Group:
        if name and node.value == {}:
            return Group(name, read_word(replace(node, value=name)))
        given = keys.with_defaults(node, keys.STAND_IN_KEYS, "base, client_bytes and server_bytes")
        base_node = node.mapping("a group")["base"]
        base = self._real_group(base_node).base
        group = Group(name or base, base, given["client_bytes"], given["server_bytes"])
        if not group.stand_in:
            return group
        name = name or f"{base} + {group.client_bytes}/{group.server_bytes} bytes"
        return replace(group, name=name + STAND_IN_MARK)

    def _chain(self, node: Node) -> ChainSpec:
        if isinstance(node.value, dict):
            return self._chain_entry(node, "")
        return self.chains.named(node)

    def _chain_entry(self, node: Node, name: str) -> ChainSpec:
        known = keys.CHAIN_KEYS | {"padding": keys.PADDING}
        fields = node.mapping("chain keys", known)
        given = {key: self.read(known[key], item) for key, item in fields.items()}
        return ChainSpec(given, name)

    def _page(self, node: Node) -> Page:
        name = read_line(node)
        if known := self.pages.find(name):
            return known
        text, number = split_page_number(name)
        path = self.path(node, text)
        if not {".", "/"} & set(text):
            return self.pages.named(node)
        if (path, name) not in self._recorded_pages:
            self._recorded_pages[path, name] = read_har(path, number, name, node)
        return self._recorded_pages[path, name]

    def _template(self, node: Node) -> object:
        from lastbyte.scenario.template import read_template  # slow to import, and seldom needed

        path = read_line(node)
        try:
            content = read_bytes(self.path(node, path))
        except ScenarioError as error:
            node.fail(str(error))
        return read_template(content, path, node)


def _network_entry(node: Node, name: str) -> Network:
    return Network(name, tuple(keys.read_keys(node, keys.LINK_KEYS, "link keys").items()))


@cache
def _bundled() -> Node:
    paths = {section: BUNDLED / "catalog" / f"{section}.yaml" for section in SECTIONS}
    return Node({name: parse(read_text(path), path.name) for name, path in paths.items()})
