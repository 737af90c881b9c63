"""What this installation can measure, as tables for `lastbyte list`."""

from collections.abc import Iterable, Iterator

from rich.console import Console
from rich.table import Table

from lastbyte import programs
from lastbyte.scenario import load
from lastbyte.scenario.catalog import Catalog
from lastbyte.scenario.keys import LINK_KEYS, STACK
from lastbyte.scenario.loading import bundled
from lastbyte.scenario.population.reading import bundled_populations
from lastbyte.scenario.rules import stack_has_chain
from lastbyte.scenario.values import TEXT
from lastbyte.testbed import certificates
from lastbyte.testbed.ends import support

Row = tuple[str, ...]


def print_tables() -> None:
    catalog = Catalog()
    tables = {
        ("Group", "Stacks", "Key shares in bytes, up and down"): _groups(catalog),
        ("Chain", "Bytes*", "Stacks", "About"): _chains(catalog),
        ("Network", "RTT", "Down", "Up", "Source"): _networks(catalog),
        ("Page", "Requests", "Origins", "Bytes", "About"): _pages(catalog),
        ("Population", "About"): _populations(),
        ("Scenario", "Connections", "Question"): _scenarios(),
    }
    console = Console(markup=False, highlight=False)
    for headings, rows in tables.items():
        console.print(_table(headings, rows), "")
    console.print("* The certificates, any stapled response and the handshake's signature.")
    for stack in STACK.choices:
        if stack not in support.built_stacks():
            console.print(f"The {stack} stack is not built; see docs/install.md.")


def _table(headings: Row, rows: Iterable[Row]) -> Table:
    table = Table(*headings, box=None, pad_edge=False)
    for column in table.columns[:-1]:
        column.no_wrap = True
    for row in rows:
        table.add_row(*row)
    return table


def _groups(catalog: Catalog) -> Iterator[Row]:
    for entry in catalog.groups:
        group, about = entry.value, entry.about
        if group.stand_in:
            about += f"; adds {group.client_bytes:,} and {group.server_bytes:,}"
        yield group.name, " ".join(support.stacks_with(group.base)) or "not built", about
    for stack in support.built_stacks():
        others = [name for name in programs.groups(stack) if not catalog.groups.find(name)]
        if others:
            yield "also", stack, ", ".join(others)


def _chains(catalog: Catalog) -> Iterator[Row]:
    for entry in catalog.chains:
        if chain := entry.value.build({}):
            stacks = [stack for stack in support.built_stacks() if stack_has_chain(stack, chain)]
            size = f"{certificates.approximate_bytes(chain):>6,}"
            yield chain.name, size, " ".join(stacks) or "not built", entry.about


def _networks(catalog: Catalog) -> Iterator[Row]:
    for entry in catalog.networks:
        values = dict(entry.value.values)
        shown = (f"{values[key]} {LINK_KEYS[key].unit}" for key in ("rtt", "bandwidth", "uplink"))
        yield entry.name, *shown, entry.about


def _pages(catalog: Catalog) -> Iterator[Row]:
    for entry in catalog.pages:
        page = entry.value
        counts = f"{len(page.requests):>8}", f"{page.origins:>7}", f"{page.size_bytes:>9,}"
        yield entry.name, *counts, entry.about


def _populations() -> Iterator[Row]:
    for name, node in bundled_populations().items():
        yield name, str(TEXT.read(node.mapping("a population")["about"]))


def _scenarios() -> Iterator[Row]:
    for name, path in bundled().items():
        scenario = load(str(path))
        yield name, f"{len(scenario.cells) * scenario.samples:>11,}", scenario.title or ""
