"""The `lastbyte` command."""

import sys
from importlib import import_module
from typing import Annotated

import typer

from lastbyte import caller
from lastbyte.errors import LastbyteError

COMMANDS = {
    "run": "run",
    "resume": "resume",
    "report": "report",
    "compare": "compare",
    "trace": "trace",
    "headroom": "headroom",
    "speed": "speed",
    "list": "list_",
    "doctor": "doctor",
}
"""Each command's module in `lastbyte.commands`, and its function."""

app = typer.Typer(no_args_is_help=True, rich_markup_mode=None, pretty_exceptions_enable=False)
for name, function in COMMANDS.items():
    app.command(name)(getattr(import_module(f"lastbyte.commands.{name}"), function))


def _print_version(wanted: bool) -> None:
    if wanted:
        from lastbyte import programs

        print("\n".join(f"{name} {version}" for name, version in programs.versions().items()))
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show versions and exit.")
    ] = False,
) -> None:
    """What does post-quantum TLS 1.3 cost your users, on their networks?"""


def main() -> None:
    caller.become()
    try:
        app(prog_name="lastbyte")
    except LastbyteError as error:
        print(f"lastbyte: {error}", file=sys.stderr)
        sys.exit(error.exit_status)
