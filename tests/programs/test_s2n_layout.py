"""A fork whose structures differ from its headers is refused, not measured."""

import json
import shlex
import subprocess
from pathlib import Path

BUILD = Path(__file__).parents[2] / "build"
MAIN = """
#include <stdio.h>
#include "tls/tls.h"
int main(void) { return puts(tls_start() ? "started" : tls_error()) < 0; }
"""


def start_with(folder, *flags):
    """Compiles the file that uses s2n's internals again, with these flags first."""
    entries = json.loads((BUILD / "compile_commands.json").read_text())
    entry = next(
        each for each in entries if each["output"].endswith("s2n.dir/tls/s2n_internals.c.o")
    )
    compiler, *words = shlex.split(entry["command"])
    includes = words[: words.index("-o")]
    libraries = [BUILD / f"lib{name}.a" for name in ("tls-s2n", "tls", "common")]
    libraries += [BUILD / f"libraries/prefix/lib/lib{name}.a" for name in ("s2n", "crypto")]
    (folder / "main.c").write_text(MAIN)
    sources = [folder / "main.c", entry["file"]]
    subprocess.check_call(
        [compiler, *flags, *includes, *sources, *libraries, "-o", folder / "main"]
    )
    return subprocess.check_output(folder / "main", text=True)


def test_a_field_that_only_the_header_has_is_noticed(tmp_path):
    assert start_with(tmp_path) == "started\n"
    header = (BUILD / "libraries/sources/s2n/tls/s2n_connection.h").read_text()
    (tmp_path / "tls").mkdir()
    opening = "struct s2n_connection {"
    (tmp_path / "tls/s2n_connection.h").write_text(header.replace(opening, opening + "long extra;"))
    assert "lays out its structures differently" in start_with(tmp_path, "-iquote", tmp_path)
