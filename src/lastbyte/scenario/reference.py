"""Writes the key tables of docs/scenario.md: `python -m lastbyte.scenario.reference FILE`."""

import re
import sys
from pathlib import Path

from lastbyte.scenario import keys

_TABLE = re.compile(r"(<!-- (\w+_KEYS) -->\n)(?:\|.*\n)*")


def with_current_tables(page: str) -> str:
    """Rewrites the table under each comment such as `<!-- LINK_KEYS -->`."""
    return _TABLE.sub(lambda match: match[1] + _table(getattr(keys, match[2])), page)


def _table(table: dict[str, keys.Key]) -> str:
    rows = [("Key", "Meaning", "Takes", "Default"), ("---",) * 4]
    rows += [
        (f"`{key.name}`", key.meaning, key.kind.accepts, _default(key)) for key in table.values()
    ]
    return "".join(f"| {' | '.join(row)} |\n" for row in rows)


def _default(key: keys.Key) -> str:
    if key.follows:
        return f"as `{key.follows.name}`"
    return "required" if key.required else key.default or "none"


if __name__ == "__main__":
    path = Path(sys.argv[1])
    path.write_text(with_current_tables(path.read_text()))
