"""The command that starts a domain of the user's own."""

import click

from lake_platform.cli.context import say
from lake_platform.cli.output import table_text


@click.command()
@click.argument("name")
@click.argument("given", metavar="FILE|URL")
@click.option("--table", "tables", multiple=True, help="Only this table or view. Repeatable.")
@click.option("--header", default="", help="Send LAKE_<NAME>_TOKEN in this header, not as bearer.")
def new(name: str, given: str, tables: tuple[str, ...], header: str) -> None:
    """Write the domain ./domains/NAME for a database, an API, or files like FILE.

    A URL begins with postgresql://, mysql://, sqlite:///, mongodb:// or https://.
    """
    from lake_platform.scaffold.domain import scaffold
    from lake_platform.settings import Settings

    settings = Settings.load()
    made = scaffold(settings, name, given, tables, header)
    for table in made.tables:
        rows = [
            ([*column.aliases, column.name][0], column.name, column.type.sql, remark)
            for column, remark in zip(table.columns, table.remarks, strict=True)
        ]
        heading = table.name if made.connection else "heading"
        click.echo(table_text([heading, "column", "type", "note"], rows) + "\n")
    for note in made.notes:
        say(note)
    first = made.tables[0].name
    say(
        f"Review it in {settings.domains_dir / name}. To test its SQL with `lake test`, put "
        f"raw_{first}.csv and expected.csv in tests/{first}/<case>/ there."
    )
    say(f'Then:\n  lake run {name}\n  lake query "select * from {first} limit 5"')


COMMANDS = [new]
