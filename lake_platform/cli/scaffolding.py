"""The command that starts a domain of the user's own."""

from pathlib import Path

import click

from lake_platform.cli.context import say
from lake_platform.cli.output import table_text


@click.command()
@click.argument("name")
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
def new(name: str, file: Path) -> None:
    """Write the domain ./domains/NAME for files like FILE, with proposed columns and types."""
    from lake_platform.scaffold.domain import scaffold
    from lake_platform.settings import Settings

    made = scaffold(Settings.load(), name, file)
    rows = [(p.heading, p.column.name, p.column.type.sql, p.remark) for p in made.proposal.columns]
    click.echo(table_text(["heading", "column", "type", "note"], rows))
    say(f"\nThe types are proposed from {made.proposal.rows:,} rows. Review them in {made.folder}.")
    for note in made.notes:
        say(note)
    say(f'Then:\n  lake run {name}\n  lake query "select * from {name} limit 5"')


COMMANDS = [new]
