"""What the health page and every page's warnings say of each table."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime

from lake_platform.deployment import Deployment
from lake_platform.lake.load import Verdict
from lake_platform.tables.audits import audits_of
from lake_platform.tables.health import Health, health_of
from lake_platform.tables.recipe import Recipe

# Audits quote the first unreadable record, and examples of keys, for whoever mends the file.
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


def statuses(deployment: Deployment, recipes: Mapping[str, Recipe]) -> dict[str, TableStatus]:
    found: dict[str, TableStatus] = {}
    for health in health_of(deployment):
        recipe = recipes[health.table]
        deadlines = [found[t.name].stale_from for t in recipe.tables if t.name in found]
        if health.loaded_at and (allowed := recipe.table.max_age(deployment.settings)):
            deadlines.append(health.loaded_at + allowed)
        stale_from = min(filter(None, deadlines), default=None)
        found[health.table] = TableStatus(health, _checks(deployment, recipe), stale_from)
    return found


def _checks(deployment: Deployment, recipe: Recipe) -> list[CheckStatus]:
    """Those that the published loads went through."""
    verdicts: dict[str, list[tuple[str, Verdict]]] = defaultdict(list)
    for partition, load in deployment.lake.table(recipe.table).published().items():
        for verdict in load.verdicts:
            verdicts[verdict.name].append((partition.replace("|", " "), verdict))
    descriptions = {audit.name: audit.description for audit in audits_of(recipe)}
    return [
        CheckStatus(
            name,
            descriptions.get(name, ""),
            [
                f"{partition}: {without_rows(verdict.message)}".removeprefix(": ")
                for partition, verdict in results
                if not verdict.passed
            ],
        )
        for name, results in verdicts.items()
    ]
