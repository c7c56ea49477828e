"""Removes a table, a source or a domain that is no longer declared, with its served copies."""

from collections.abc import Sequence
from dataclasses import dataclass

from lake_platform.build.deployment import ROLES, Deployment
from lake_platform.declarations.errors import UsageError
from lake_platform.reading.leftovers import Leftover, leftovers
from lake_platform.serving.database import Database


@dataclass(frozen=True)
class Removal:
    folders: Sequence[Leftover]
    served: Sequence[tuple[Database, str]]


def removal_of(deployment: Deployment, name: str) -> Removal:
    catalog, store = deployment.catalog, deployment.lake.store
    left = leftovers(deployment)
    folders = [each for each in left if name in (each.domain, each.name, each.asset, each.path)]
    loads = {id_ for each in folders for id_ in store.folders(f"{each.path}/_loads")}
    # Those of a domain that is switched off are served too, under names that are not known here.
    kept = {
        id_
        for domain in catalog.unseen
        for layer in store.folders(domain)
        for table in store.folders(f"{domain}/{layer}")
        for id_ in store.folders(f"{domain}/{layer}/{table}/_loads")
    }
    served = {}
    for role in ROLES:
        if isinstance(database := deployment.target(role), Database):
            own = deployment.url_of(role)
            declared = {
                table.serve.name
                for table in catalog.served.values()
                if table.serve and deployment.url_of(table.serve.role) == own
            }
            for copy, held in database.served().items():
                is_meant = copy == name or not loads.isdisjoint(held.values())
                if is_meant and copy not in declared and kept.isdisjoint(held.values()):
                    served[own, copy] = database, copy
    if not folders and not served:
        is_declared = name in {
            *catalog.domains,
            *catalog.unseen,
            *catalog.assets,
            *catalog.queryable,
        }
        listed = ", ".join(each.path for each in left) or "none"
        raise UsageError(
            f"{name} is still declared. Remove it from its domain, or the domain's folder, first."
            if is_declared
            else f"The lake has no leftover {name}. There are: {listed}."
        )
    return Removal(folders, list(served.values()))


def drop(deployment: Deployment, removal: Removal) -> None:
    """The copies go first, since only the lake's loads tell whose they are."""
    store = deployment.lake.store
    for database, name in removal.served:
        database.drop(name)
    for each in removal.folders:
        # After a kill, what is left is then no table, rather than a damaged one.
        for path in (
            f"{each.path}/_delta_log",
            f"{each.path}/deliveries",
            f"{each.path}.csv",
            each.path,
        ):
            store.delete(path)
    for failure in deployment.journal.open_failures():
        if failure.asset in {each.asset for each in removal.folders} - set(
            deployment.catalog.assets
        ):
            deployment.journal.close(failure.step)
    store.announce()
    deployment.embedded.refresh()
