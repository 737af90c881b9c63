"""`lastbyte list`"""

from typing import Annotated

import typer


def list_(
    scenario: Annotated[
        str | None, typer.Argument(help="Print this scenario's YAML, to start your own from.")
    ] = None,
) -> None:
    """Show the groups, chains, networks, populations and bundled scenarios."""
    from lastbyte.scenario.document import read_text
    from lastbyte.scenario.loading import find

    if scenario:
        typer.echo(read_text(find(scenario)), nl=False)
        return

    from lastbyte.commands.listing import print_tables

    print_tables()
