"""Each table's state in sum, with its sources and its served copy."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Literal

from lake_platform.build.checks import passed_over_text
from lake_platform.build.journal import Step
from lake_platform.build.recipe import Recipe
from lake_platform.lake.load import rejects_of
from lake_platform.reading.status import Status


@dataclass(frozen=True)
class Detail:
    """One partition of one asset, as Dagster shows it too."""

    asset: str
    partition: str
    state: Literal["failed", "missing", "stale", "ok"]
    cause: str | None


@dataclass(frozen=True)
class Health:
    table: str
    domain: str
    served_as: str | None
    state: Literal["ok", "stale", "waiting", "failed"]
    """Stale: due to be built, older than its declaration allows, or made from what is not ok.
    Waiting: it has files, and lacks another input."""
    rows: int
    rejects: int
    rejects_by_reason: Mapping[str, int]
    partitions: int
    loaded_at: datetime | None
    age_seconds: int | None
    overdue: bool
    last_failure: str | None
    waits_for: str | None
    warnings: Sequence[str]
    passed_over: Sequence[str]
    """The files, sheets and columns that its loads leave out."""
    rolled_back: Sequence[str]
    """The partitions that a rollback holds until their input changes."""
    generated: bool
    details: Sequence[Detail]

    @property
    def is_due(self) -> bool:
        return any(detail.state in ("stale", "missing") for detail in self.details)


def health_of(status: Status) -> list[Health]:
    """Every table that is loaded, has failed or has files waiting, each after its inputs."""
    report: dict[str, Health] = {}
    for name, recipe in status.deployment.graph.recipes.items():
        behind = any(report[t.name].state != "ok" for t in recipe.tables if t.name in report)
        health = _health(status, recipe, behind)
        if health.partitions or health.state in ("failed", "waiting"):
            report[name] = health
    return list(report.values())


def assets_behind(recipe: Recipe) -> list[str]:
    """The assets whose failure is this table's: its sources, itself and its served copy."""
    table = recipe.table
    sources = [input_.asset for input_ in recipe.inputs if input_ not in recipe.tables]
    return [*sources, table.name, *([table.serve.asset] if table.serve else [])]


def age_text(seconds: int | None) -> str:
    if seconds is None:
        return "never loaded"
    for unit, size in (("day", 86_400), ("hour", 3600), ("minute", 60)):
        if count := seconds // size:
            return f"{count} {unit}{'s' * (count > 1)}"
    return "under a minute"


def _health(status: Status, recipe: Recipe, behind: bool) -> Health:
    table, assets = recipe.table, assets_behind(recipe)
    loads = status.loads(table)
    failures = [failure for failure in status.failures if failure.asset in assets]
    details = [
        Detail(asset, key, state.word, state.failure.message if state.failure else None)
        for asset in assets
        for key, state in sorted(status.states[asset].items())
    ]
    loaded_at = max((load.loaded_at for load in loads), default=None)
    age = datetime.now(UTC) - loaded_at if loaded_at else None
    max_age = table.max_age(status.deployment.settings)
    overdue = bool(age and max_age and age > max_age)
    is_waiting = table.name in status.plan.blocked
    is_stale = overdue or behind or any(detail.state != "ok" for detail in details)
    rejects = rejects_of(loads)
    checks = ((v.partition, c) for v in loads for c in status.plan.snapshot.checks(recipe, v))
    warned = [(key, check) for key, check in checks if not check.passed]
    files = status.passed_over(recipe.source) if recipe.source else []
    # By thing, since a column that is not declared may be in every partition's files.
    inside = {thing: said for load in loads for thing, said in load.growth.passed_over.items()}
    passed_over = list(dict.fromkeys([*inside.values(), *files]))
    return Health(
        table=table.name,
        domain=table.domain,
        served_as=table.serve.name if table.serve else None,
        state="failed" if failures else "waiting" if is_waiting else "stale" if is_stale else "ok",
        rows=sum(load.rows_kept for load in loads),
        rejects=rejects.total(),
        rejects_by_reason=dict(rejects.most_common()),
        partitions=sum(len(load.growth.periods) or 1 for load in loads),
        loaded_at=loaded_at,
        age_seconds=int(age.total_seconds()) if age else None,
        overdue=overdue,
        last_failure=str(failures[-1]) if failures else None,
        waits_for=status.plan.waits_for(table.name) if is_waiting else None,
        warnings=[f"{c.name} {key}".strip() + f": {c.message}" for key, c in warned],
        passed_over=[passed_over_text(passed_over)] if passed_over else [],
        rolled_back=[
            str(Step(table.name, load.partition))
            for load in (() if recipe.error else loads)
            if Step(table.name, load.partition) not in status.plan.due
            and status.plan.snapshot.is_held(recipe, load)
        ],
        generated=any(load.generated for load in loads),
        details=details,
    )
