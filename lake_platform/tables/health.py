"""The state of each table, as `lake status`, alerts and the dashboard report it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Literal

from lake_platform.declarations.table import Table
from lake_platform.deployment import Deployment
from lake_platform.journal import Failure
from lake_platform.lake.load import Load, rejects_of
from lake_platform.tables.recipe import Recipe, recipes_of


@dataclass(frozen=True)
class Health:
    table: str
    domain: str
    served_as: str | None
    state: Literal["ok", "stale", "failed"]
    """Stale: older than its declaration allows, or something that it is made from has failed."""
    rows: int
    rejects: int
    rejects_by_reason: Mapping[str, int]
    partitions: int
    loaded_at: datetime | None
    age_seconds: int | None
    overdue: bool
    last_failure: str | None
    warnings: Sequence[str]
    generated: bool


def health_of(deployment: Deployment) -> list[Health]:
    """Every table that is loaded or has failed, each after those that it is made from."""
    failures = deployment.journal.open_failures()
    report: dict[str, Health] = {}
    for recipe in recipes_of(deployment.catalog, deployment.settings).values():
        table = recipe.table
        loads = list(deployment.lake.table(table).published().values())
        own = [failure for failure in failures if failure.asset in assets_behind(recipe)]
        if loads or own:
            behind = any(report[t.name].state != "ok" for t in recipe.tables if t.name in report)
            report[table.name] = _health(
                table, loads, own, behind, table.max_age(deployment.settings)
            )
    return list(report.values())


def assets_behind(recipe: Recipe) -> set[str]:
    """The assets whose failure is this table's: itself, its sources and its served copy."""
    table = recipe.table
    sources = {input_.asset for input_ in recipe.inputs if input_ not in recipe.tables}
    return sources | {table.name, table.serve.asset if table.serve else table.name}


def age_text(seconds: int | None) -> str:
    if seconds is None:
        return "never loaded"
    for unit, size in (("day", 86_400), ("hour", 3600), ("minute", 60)):
        if count := seconds // size:
            return f"{count} {unit}{'s' * (count > 1)}"
    return "under a minute"


def _health(
    table: Table,
    loads: Sequence[Load],
    failures: Sequence[Failure],
    behind: bool,
    max_age: timedelta | None,
) -> Health:
    loaded_at = max((load.loaded_at for load in loads), default=None)
    age = datetime.now(UTC) - loaded_at if loaded_at else None
    overdue = bool(age and max_age and age > max_age)
    rejects = rejects_of(loads)
    return Health(
        table=table.name,
        domain=table.domain,
        served_as=table.serve.name if table.serve else None,
        state="failed" if failures else "stale" if overdue or behind else "ok",
        rows=sum(load.rows_kept for load in loads),
        rejects=rejects.total(),
        rejects_by_reason=dict(rejects.most_common()),
        partitions=len(loads),
        loaded_at=loaded_at,
        age_seconds=int(age.total_seconds()) if age else None,
        overdue=overdue,
        last_failure=str(failures[-1]) if failures else None,
        warnings=[
            f"{verdict.name} {load.partition}".strip() + f": {verdict.message}"
            for load in loads
            for verdict in load.verdicts
            if not verdict.passed
        ],
        generated=any(load.generated for load in loads),
    )
