"""Commands that load data: run, demo and sample."""

from __future__ import annotations

import os
from pathlib import Path
from typing import TYPE_CHECKING

import click

from lake_platform.cli.context import open_deployment, say
from lake_platform.cli.output import table_text
from lake_platform.declarations.partitions import WHOLE
from lake_platform.errors import LakeError, UsageError
from lake_platform.lake.load import rejects_of

if TYPE_CHECKING:
    from lake_platform.deployment import Deployment
    from lake_platform.planner.refresh import Outcome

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
    from lake_platform.planner.head_start import HeadStart
    from lake_platform.planner.refresh import refresh
    from lake_platform.planner.request import Request

    if engine:
        os.environ["LAKE_ENGINE"] = engine
    selection = [name for name in names if name != "dashboard"]
    request = Request(selection, first, last, force, allow_shrink, adopt)
    deployment = open_deployment()
    with HeadStart(deployment, open_deployment) as head_start:
        outcome = refresh(deployment, request, head_start)
    report(deployment, outcome, dashboard=not names or "dashboard" in names)


@click.command()
def demo() -> None:
    """Build every pipeline on generated data, in a lake of its own."""
    from lake_platform.dashboard.scripts import bundling_script
    from lake_platform.domains.sampling import write_sample
    from lake_platform.planner.head_start import HeadStart
    from lake_platform.planner.refresh import refresh
    from lake_platform.planner.request import Request

    os.environ["LAKE_DEMO"] = "1"
    deployment = open_deployment()
    inbox = Path(deployment.settings.inbox_location)
    say(f"Generating sample data in {inbox}")
    with HeadStart(deployment, open_deployment) as head_start, bundling_script(deployment.settings):
        for domain in deployment.catalog.domains.values():
            if domain.sample:
                write_sample(domain, inbox, _DEMO_ROWS, seed=1)
        outcome = refresh(deployment, Request(allow_shrink=True), head_start)
    report(deployment, outcome, dashboard=True)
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
    from lake_platform.domains.sampling import write_sample

    domains = {name: d for name, d in open_deployment().catalog.domains.items() if d.sample}
    if domain not in domains:
        raise UsageError(
            f"There is no sample data for {domain}. Choose from: {', '.join(domains)}."
        )
    for file in write_sample(domains[domain], into, rows, seed):
        click.echo(file)
    say("These files are generated, not real data.")


def _update_dashboard(deployment: Deployment, outcome: Outcome, *, create: bool) -> None:
    """After failures too, which a site that someone is reading must show."""
    from lake_platform.dashboard.builds import ASSET, site_folder
    from lake_platform.dashboard.staleness import is_stale

    wanted = create or site_folder(deployment.settings).exists()
    if wanted and deployment.lake.id and is_stale(deployment):
        from lake_platform.dashboard.asset import materialize_dashboard

        try:
            materialize_dashboard(deployment)
        except LakeError:
            if not (failure := deployment.journal.outcomes.get((ASSET, WHOLE))):
                raise
            outcome.failures.append(failure)


def report(deployment: Deployment, outcome: Outcome, *, dashboard: bool = False) -> None:
    """What was published, then warnings, then failures, which set the exit status."""
    _update_dashboard(deployment, outcome, create=dashboard)
    rows, warnings = [], []
    for table in deployment.catalog.tables.values():
        keys = [step.partition for step in outcome.done if step.asset == table.name]
        published = deployment.lake.table(table).published() if keys else {}
        loads = [published[key] for key in sorted(keys) if key in published]
        if not loads:
            continue
        rejects = rejects_of(loads)
        name = f"{table.name} ({len(loads)} partitions)" if loads[1:] else f"{table.name} {keys[0]}"
        reasons = ", ".join(f"{count:,} {reason}" for reason, count in rejects.most_common())
        rows.append((name, sum(load.rows_kept for load in loads), rejects.total(), reasons))
        failed = [(v, load) for load in loads for v in load.verdicts if not v.passed]
        # Rejects are in the table already. Of other warnings, the newest partition's is shown.
        latest = {
            v.name: f"{table.name} {load.partition}".strip() + f": {v.message}"
            for v, load in failed
        }
        warnings += [text for name, text in latest.items() if name != "no_rejects"]
    if rows:
        click.echo(table_text(["table", "kept", "rejected", "reasons"], rows))
    if served := sorted({s.asset for s in outcome.done if s.asset in deployment.catalog.served}):
        say(f"Served {len(served)} table{'s' * (len(served) > 1)}. `lake status` lists them all.")
    elif not rows and not outcome.failures:
        say("Nothing new to publish.")
    for warning in dict.fromkeys(warnings):
        say(f"Warning: {warning}")
    for note in outcome.notes:
        say(note)
    debug = click.get_current_context().meta["debug"]
    for failure in outcome.failures:
        say(f"Failed: {failure}" + (f"\n{failure.traceback}" if debug else ""))
    if outcome.failures:
        raise SystemExit(1)


COMMANDS = [run, demo, sample]
