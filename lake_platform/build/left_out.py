"""Files that a run leaves out: a source's that add no rows, and SQL that makes no table."""

from collections.abc import Collection
from contextlib import suppress

from lake_platform.build.deployment import Deployment
from lake_platform.build.journal import Failure
from lake_platform.build.snapshot import Snapshot
from lake_platform.declarations.errors import LakeError
from lake_platform.lake.catalog import Catalog
from lake_platform.sources.intake import Intake


def set_aside(deployment: Deployment, snapshot: Snapshot, assets: Collection[str]) -> list[Failure]:
    """A file that cannot be read is an open failure of the tables that it is for, in every home."""
    failures = []
    for recipe in (deployment.graph.recipe(a) for a in assets if a in deployment.catalog.tables):
        for key, delivery in snapshot.bronze(recipe.source).items() if recipe.source else ():
            if broken := [aside for aside in delivery.set_aside if aside.cause]:
                causes = " ".join(dict.fromkeys(aside.cause for aside in broken))
                fate = "It is set aside until it is mended, taken away or forgotten"
                if len(broken) < len(delivery.set_aside):
                    fate += ", and so are the parts that came with it"
                times = max(a.at for a in broken), min(a.at for a in broken)
                partition = key if recipe.table.partitioning else ""
                failures.append(
                    Failure(recipe.table.name, partition, f"{causes} {fate}.", False, *times, "")
                )
    return failures


def undeclared_sql(catalog: Catalog, assets: Collection[str]) -> list[str]:
    """In the folders of these assets' domains."""
    folders = {table.sql_folder for name, table in catalog.tables.items() if name in assets}
    return [
        f"Warning: {file} makes no table. Declare one of that name, and list it in Domain(tables=)."
        for file in sorted(file for folder in folders for file in folder.glob("[!._]*.sql"))
        if file.stem not in catalog.tables
    ]


def passed_over(intake: Intake, snapshot: Snapshot) -> list[str]:
    # Whoever may not read the inbox can still read the lake. A run reports it as a failure.
    with suppress(LakeError, OSError):
        return intake.passed_over(snapshot.bronze(intake.source))
    return []
