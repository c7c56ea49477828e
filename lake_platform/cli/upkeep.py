"""Commands for a lake's past: history, rollback, forget and vacuum."""

from __future__ import annotations

import json
from typing import TYPE_CHECKING

import click

from lake_platform.cli.context import open_deployment, say, showing_progress, unknown_table
from lake_platform.cli.output import table_text

if TYPE_CHECKING:
    from lake_platform.build.deployment import Deployment
    from lake_platform.declarations.table import Table

_partition = click.option("--partition", help="Such as 2020-04|green or 2018-Q2.")


@click.command()
@click.argument("name", metavar="TABLE")
@_partition
@click.option("--format", "format_", type=click.Choice(["table", "json"]), default="table")
def history(name: str, partition: str | None, format_: str) -> None:
    """List a table's loads, newest first."""
    from lake_platform.build.going_back import matches_partition

    deployment = open_deployment()
    stored = deployment.lake.table(_table(deployment, name))
    live = stored.published()
    source = deployment.graph.recipe(stored.table.name).source
    tables = source and deployment.tables_of(source)
    loads = [
        {
            "load_id": load.id,
            "partition": load.partition,
            "loaded_at": f"{load.loaded_at:%Y-%m-%d %H:%M:%S}",
            "rows_kept": load.rows_kept,
            "rows_rejected": load.rows_rejected,
            "live": live.get(load.partition) == load,
            "files": [file.name for file in tables.files_of(load)] if tables else [],
        }
        for load in stored.history()
        if matches_partition(partition, load.partition)
        or load.growth.periods.get(partition or "", (0, ""))[1] == load.id
    ]
    if format_ == "json":
        click.echo(json.dumps(loads, indent=1))
    elif loads:
        click.echo(table_text(list(loads[0]), [list(map(_brief, load.values())) for load in loads]))
    else:
        say(f"{name} has no loads.")


@click.command()
@click.argument("name", metavar="TABLE")
@_partition
@click.option(
    "--to", metavar="LOAD", help="A load id from `lake history`. Default: the one before."
)
def rollback(name: str, partition: str | None, to: str | None) -> None:
    """Publish an earlier load again, and bring all downstream along."""
    from lake_platform.build import going_back
    from lake_platform.cli.summary import report

    deployment = open_deployment()
    with showing_progress():
        load, outcome = going_back.rollback(deployment, _table(deployment, name), partition, to)
    lead = (
        f"{name} is back at load {load.id}, with {load.rows_kept:,} rows. It stays there until "
        "its input changes, or `lake run --force`."
    )
    report(deployment, outcome, lead=lead)


@click.command()
@click.argument("file")
@click.option("--undo", is_flag=True, help="Use a forgotten file again.")
def forget(file: str, undo: bool) -> None:
    """Withdraw the newest edition of a file, by name or SHA-256, and rebuild without it."""
    from lake_platform.build import going_back
    from lake_platform.cli.summary import report

    deployment = open_deployment()
    with showing_progress():
        found, outcome = going_back.forget(deployment, file, undo=undo)
    fate = "is used again" if undo else "is ignored from now on, in the inbox too"
    report(deployment, outcome, lead=f"{found.name} (SHA-256 {found.sha256[:12]}) {fate}.")


@click.command()
@click.option(
    "--keep-days",
    type=click.FloatRange(min=0),
    help="How long a replaced load stays, for rollback and open readers. Default: LAKE_KEEP_DAYS.",
)
@click.option("--dry-run", is_flag=True, help="Only list what would go.")
def vacuum(keep_days: float | None, dry_run: bool) -> None:
    """Remove old loads and what killed runs left. Bronze is never touched."""
    from lake_platform.build.vacuum import vacuum

    deployment = open_deployment()
    days = deployment.settings.keep_days if keep_days is None else keep_days
    garbage = vacuum(deployment, days, dry_run=dry_run)
    if garbage:
        click.echo(
            table_text(["of", "name", "bytes"], [(g.owner, g.name, g.size) for g in garbage])
        )
    say(f"{'Would free' if dry_run else 'Freed'} {sum(g.size for g in garbage) / 1e6:,.1f} MB.")


def _table(deployment: Deployment, name: str) -> Table:
    catalog = deployment.catalog
    if table := catalog.queryable.get(name) or catalog.served.get(name):
        return table
    raise unknown_table(catalog, name)


def _brief(value: object) -> object:
    if isinstance(value, list):
        return ", ".join(value[:2]) + (f" and {len(value) - 2} more" if value[2:] else "")
    return ("yes" if value else "") if isinstance(value, bool) else value


COMMANDS = [history, rollback, forget, vacuum]
