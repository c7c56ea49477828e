"""Commands that load data: run, demo and sample."""

from __future__ import annotations

import os
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import click

from lake_platform.cli.context import open_deployment, say, showing_progress
from lake_platform.cli.erasing import finish_erasures
from lake_platform.declarations.errors import LakeError, UsageError

if TYPE_CHECKING:
    from lake_platform.build.deployment import Deployment
    from lake_platform.build.request import Request
    from lake_platform.build.run import Outcome

_DEMO_ROWS = 20_000


@click.command()
@click.argument("names", metavar="[DOMAIN or ASSET]...", nargs=-1)
@click.option("--from", "first", metavar="PERIOD", help="First period, as 2020-01 or 2018-Q2.")
@click.option("--to", "last", metavar="PERIOD", help="Last period.")
@click.option("--force", is_flag=True, help="Rebuild what is up to date too.")
@click.option("--allow-shrink", is_flag=True, help="Accept that files or most rows vanish.")
@click.option("--adopt", is_flag=True, help="Take over served tables that this lake did not make.")
@click.option("--engine", type=click.Choice(["duckdb", "spark"]), help="Default: LAKE_ENGINE.")
def run(
    names: tuple[str, ...],
    first: str | None,
    last: str | None,
    force: bool,
    allow_shrink: bool,
    adopt: bool,
    engine: str | None,
) -> None:
    """Bring the selection, or all that has input, up to date."""
    from lake_platform.build.request import Request
    from lake_platform.cli.summary import report
    from lake_platform.orchestration.finishing import STEP as ERASURES

    if engine:
        os.environ["LAKE_ENGINE"] = engine
    selection = [name for name in names if name != "dashboard"]
    request = Request(selection, first, last, force, allow_shrink, adopt)
    deployment = open_deployment()
    # If it fails, this run may be what mends it.
    try:
        deployment = finish_erasures(deployment)
    except (LakeError, OSError):
        deployment = deployment.reopened()
    outcome = _run(deployment, request)
    try:
        finish_erasures(deployment)
    except (LakeError, OSError) as error:
        failure = deployment.journal.failure(ERASURES, error)
        outcome = replace(outcome, failures=[*outcome.failures, failure])
    report(deployment, outcome, dashboard=not names or "dashboard" in names)


@click.command()
def demo() -> None:
    """Build every pipeline on generated data, in a lake of its own."""
    from lake_platform.build.request import Request
    from lake_platform.cli.summary import report
    from lake_platform.dashboard.scripts import bundling_script
    from lake_platform.scaffold.samples import write_sample

    os.environ["LAKE_DEMO"] = "1"
    deployment = open_deployment()
    inbox = Path(deployment.settings.inbox_location)
    say(f"Generating sample data in {inbox}")
    with bundling_script(deployment.settings):
        for domain in deployment.catalog.domains.values():
            if domain.sample:
                write_sample(domain, inbox, _DEMO_ROWS, seed=1)
        outcome = _run(deployment, Request(allow_shrink=True))
    report(deployment, outcome, dashboard=True, brief=True)
    say(
        "\nAll of this is generated data. Next:\n"
        "  lake --demo dashboard    charts, health and the catalog\n"
        "  lake --demo ui           Dagster: lineage, checks and runs\n"
        "  lake --demo ask          the business questions\n"
        '  lake --demo query "select * from ledger"'
    )


@click.command()
@click.argument("domain")
@click.option("--rows", type=click.IntRange(min=1), default=_DEMO_ROWS, help="About how many rows.")
@click.option(
    "--into", type=click.Path(file_okay=False, path_type=Path), required=True, help="An inbox."
)
@click.option(
    "--seed", type=click.IntRange(min=0), default=1, help="The same seed gives the same files."
)
def sample(domain: str, rows: int, into: Path, seed: int) -> None:
    """Write generated files in each source's real format, dirt included."""
    from lake_platform.scaffold.samples import write_sample

    domains = {name: d for name, d in open_deployment().catalog.domains.items() if d.sample}
    if domain not in domains:
        raise UsageError(
            f"There is no sample data for {domain}. Choose from: {', '.join(domains)}."
        )
    for file in write_sample(domains[domain], into, rows, seed):
        click.echo(file)
    say("These files are generated, not real data.")


def _run(deployment: Deployment, request: Request) -> Outcome:
    from lake_platform.build.run import run
    from lake_platform.orchestration.home import configure

    # So that Dagster's own commands can be pointed at this home.
    configure(deployment.settings)
    with showing_progress():
        return run(deployment, request)


COMMANDS = [run, demo, sample]
