"""What a run says at its end."""

from collections import defaultdict

import click

from lake_platform.build.deployment import Deployment
from lake_platform.build.journal import Failure, Step
from lake_platform.build.run import Outcome
from lake_platform.cli.context import say, showing_progress
from lake_platform.cli.output import table_text
from lake_platform.dashboard.builds import site_folder
from lake_platform.lake.load import Load, StagedLoad, rejects_of


def report(
    deployment: Deployment,
    outcome: Outcome,
    *,
    lead: str = "",
    dashboard: bool = False,
    brief: bool = False,
) -> None:
    """What was published, then warnings, then failures, which set the exit status.

    `lead` says what the command did itself, before the run that followed.
    """
    if lead:
        say(lead)
    failures = [*outcome.failures, *outcome.unmet, *_update_dashboard(deployment, dashboard)]
    loads: dict[str, list[Load]] = defaultdict(list)
    warnings, checked, served = {}, set(), set()
    whole: dict[str, dict[str, None]] = defaultdict(dict)
    for result in outcome.results:
        asset, staged = result.step.asset, result.product
        if isinstance(staged, StagedLoad):
            if staged.load == staged.replaces:
                checked.add(asset)
            else:
                loads[asset].append(staged.load)
            if staged.whole_because:
                whole[staged.whole_because][asset] = None
            # Rejects are in the table already. Of other warnings, the newest partition's is shown.
            for check in (c for c in staged.checks if not c.passed and c.name != "no_rejects"):
                warnings[asset, check.name] = f"{result.step}: {check.message}"
        elif staged and asset in deployment.catalog.served:
            served.add(asset)
    if loads:
        click.echo(_by_domain(deployment, loads) if brief else _by_table(deployment, loads))
    if served:
        say(f"Served {len(served)} table{'s' * (len(served) > 1)}. `lake status` lists them all.")
    elif not (lead or loads or failures):
        say("Nothing new to publish.")
    for reason, tables in () if brief else whole.items():
        say(f"Rebuilt whole, since {reason}: {', '.join(tables)}.")
    if checked:
        say(f"Checked again: {', '.join(sorted(checked))}.")
    for warning in () if brief else warnings.values():
        say(f"Warning: {warning}")
    for note in outcome.notes:
        say(note)
    debug = click.get_current_context().meta["debug"]
    for failure in failures:
        say(f"Failed: {failure}" + (f"\n{failure.traceback}" if debug else ""))
    if failures:
        raise SystemExit(1)


def _by_table(deployment: Deployment, loads: dict[str, list[Load]]) -> str:
    rows = []
    for table in (name for name in deployment.catalog.tables if name in loads):
        own, rejects = loads[table], rejects_of(loads[table])
        name = f"{table} ({len(own)} partitions)" if own[1:] else Step(table, own[0].partition)
        reasons = ", ".join(f"{count:,} {reason}" for reason, count in rejects.most_common())
        if superseded := sum(load.rows_superseded for load in own):
            name = f"{name} ({superseded:,} superseded)"
        rows.append((name, sum(load.rows_kept for load in own), rejects.total(), reasons))
    return table_text(["table", "kept", "rejected", "reasons"], rows)


def _by_domain(deployment: Deployment, loads: dict[str, list[Load]]) -> str:
    rows = []
    for name, domain in deployment.catalog.domains.items():
        tables = [table.name for table in domain.tables if table.name in loads]
        if own := [load for table in tables for load in loads[table]]:
            kept = sum(load.rows_kept for load in own)
            rows.append((name, len(tables), kept, rejects_of(own).total(), domain.description))
    return table_text(["domain", "tables", "rows", "rejected", "holds"], rows)


def _update_dashboard(deployment: Deployment, create: bool) -> list[Failure]:
    """After failures too, which a site that someone is reading must show."""
    if not deployment.lake.id or not (create or site_folder(deployment.settings).exists()):
        return []
    from lake_platform.dashboard.staleness import is_stale

    if not is_stale(deployment):
        return []
    from lake_platform.dashboard.site import publish_site

    with showing_progress():
        return list(filter(None, [publish_site(deployment)]))
