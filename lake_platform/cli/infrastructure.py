"""Commands for the databases and AWS: ddl, doctor and redshift."""

from __future__ import annotations

from collections.abc import Callable

import click

from lake_platform.cli.context import open_deployment, say, showing_progress
from lake_platform.declarations.errors import UsageError


@click.command()
@click.option(
    "--dialect", type=click.Choice(["postgres", "redshift"]), help="Default: the warehouse's."
)
@click.option("--reader", metavar="ROLE", help="Also grant this role read-only access.")
@click.option("--on", type=click.Choice(["warehouse", "rds"]), help="Only that database's tables.")
def ddl(dialect: str | None, reader: str | None, on: str | None) -> None:
    """Print the SQL that creates the served tables."""
    from lake_platform.serving.ddl import DIALECTS, POSTGRES

    deployment = open_deployment()
    chosen = DIALECTS.get(dialect or deployment.kind_of(on or "warehouse"), POSTGRES)
    served = deployment.catalog.served.values()
    tables = [table for table in served if table.serve and on in (None, table.serve.role)]
    click.echo(chosen.script(deployment.settings.schema, tables, reader), nl=False)


@click.command()
def doctor() -> None:
    """Try each configured connection, and say how to mend those that fail."""
    from lake_platform.build.journal import describe
    from lake_platform.cli.probes import probes

    deployment, healthy = open_deployment(), True
    for name, probe in probes(deployment).items():
        try:
            state, message = "ok", probe()
        except Exception as error:
            state, message, healthy = "FAILED", describe(error), False
        click.echo(deployment.settings.redact(f"{state:<7} {name:<10} {message}"))
    if not healthy:
        raise SystemExit(1)


@click.group()
def redshift() -> None:
    """Create, show or delete a Redshift cluster for the warehouse."""
    from lake_platform.settings import Settings

    if Settings.load().demo:
        raise UsageError("The demo uses no cluster. Leave out --demo.")


_yes = click.option("--yes", "-y", is_flag=True, help="Do not ask.")


@redshift.command()
@_yes
def up(yes: bool) -> None:
    """Create the cluster if it is missing, wait for it, and record its endpoint."""
    deployment = open_deployment()
    settings = deployment.settings
    if not settings.lake_location.startswith("s3://"):
        say("Warning: Redshift loads from S3, so runs will fail until LAKE_URL is s3://...")
    if not settings.redshift_iam_role:
        say("Warning: a cluster created without LAKE_REDSHIFT_IAM_ROLE cannot read the lake.")
    with showing_progress():
        state = deployment.cluster.up(_asker(yes))
    click.echo(f"{deployment.cluster.name} is available at {state.url}")
    if settings.warehouse_url:
        say("Runs use LAKE_WAREHOUSE_URL for as long as that is set.")
    else:
        say("It is now the warehouse. Next: lake doctor, then lake run")


@redshift.command()
def status() -> None:
    """Show the cluster's state, size and endpoint."""
    cluster = open_deployment().cluster
    if state := cluster.state():
        click.echo(
            f"{cluster.name} is {state.status}: {state.size}, at {state.url or 'no address'}"
        )
    else:
        click.echo(f"{cluster.name} does not exist. `lake redshift up` creates it.")


@redshift.command()
@_yes
def down(yes: bool) -> None:
    """Take a final snapshot and delete the cluster."""
    cluster = open_deployment().cluster
    if snapshot := cluster.down(_asker(yes)):
        click.echo(f"{cluster.name} is being deleted. Its final snapshot is {snapshot}.")
    else:
        click.echo(f"{cluster.name} does not exist.")


def _asker(yes: bool) -> Callable[[str], object]:
    if yes:
        return lambda question: say(f"{question} Yes.")
    return lambda question: click.confirm(question, abort=True, err=True)


COMMANDS: list[click.Command] = [ddl, doctor, redshift]
