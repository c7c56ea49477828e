"""What the health page and every page's warnings say of each table."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from lake_platform.build.checks import checks_of
from lake_platform.build.recipe import Recipe
from lake_platform.dashboard.staleness import published_in
from lake_platform.lake.load import CheckResult
from lake_platform.reading.health import Health, health_of
from lake_platform.reading.status import Status

# Checks quote the first unreadable record, and examples of keys, for whoever mends the file.
_QUOTED_ROWS = re.compile(r"(: \{|, such as |(?<=share the key) ).*", re.DOTALL)


@dataclass(frozen=True)
class CheckStatus:
    name: str
    description: str
    warnings: Sequence[str]


@dataclass(frozen=True)
class TableStatus:
    health: Health
    checks: Sequence[CheckStatus]
    stale_from: datetime | None
    """When it, or a table that it is made from, grows older than its declaration allows."""


def without_rows(message: str) -> str:
    return _QUOTED_ROWS.sub("", message).strip()


def statuses(status: Status) -> dict[str, TableStatus]:
    found: dict[str, TableStatus] = {}
    deployment = status.deployment
    for health in health_of(status):
        recipe = deployment.graph.recipes[health.table]
        deadlines = [found[t.name].stale_from for t in recipe.tables if t.name in found]
        if health.loaded_at and (allowed := recipe.table.max_age(deployment.settings)):
            deadlines.append(health.loaded_at + allowed)
        stale_from = min(filter(None, deadlines), default=None)
        found[health.table] = TableStatus(health, _checks(status, recipe), stale_from)
    return found


def _checks(status: Status, recipe: Recipe) -> list[CheckStatus]:
    """Those that the published loads went through."""
    found: dict[str, list[tuple[str, CheckResult]]] = defaultdict(list)
    for partition, load in published_in(status)[recipe.table].items():
        for result in status.plan.snapshot.checks(recipe, load):
            found[result.name].append((partition.replace("|", " "), result))
    descriptions = {check.name: check.description for check in checks_of(recipe)}
    return [
        CheckStatus(
            name,
            descriptions.get(name, ""),
            [
                f"{partition}: {without_rows(result.message)}".removeprefix(": ")
                for partition, result in results
                if not result.passed
            ],
        )
        for name, results in found.items()
    ]
