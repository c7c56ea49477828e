"""Turns a table and a condition into an erasure, which names the rows at their source."""

import secrets
from pathlib import Path

import duckdb
from msgspec import structs
from sqlglot import exp

from lake_platform.build.deployment import Deployment
from lake_platform.build.snapshot import Snapshot
from lake_platform.build.transform import SqlFile
from lake_platform.declarations.errors import LakeError, UsageError
from lake_platform.declarations.source import Source
from lake_platform.declarations.table import Table
from lake_platform.declarations.validation import suggestion
from lake_platform.erasing.removing import tables_below
from lake_platform.erasing.search import Search
from lake_platform.lake.erasures import Erasure
from lake_platform.lake.ids import new_id
from lake_platform.reading.lineage import origin_of


def find(deployment: Deployment, item: Source | Table, where: str) -> Erasure:
    """Nothing is written. If no row matches, it has no rules."""
    graph, query = deployment.graph, SqlFile(Path("--where"), f"select ({where}\n)")
    condition = query.tree.expressions[0]
    names = sorted({column.name.lower() for column in condition.find_all(exp.Column)})
    if query.reads or not names or query.tree.args.get("from_") or query.tree.expressions[1:]:
        raise UsageError(f"--where takes a condition on the columns of {item.asset} alone.")
    known = [column.name for column in item.columns]
    for name in (name for name in names if name not in known):
        raise UsageError(f"{item.asset} has no column {name}.{suggestion(name, known)}")
    origins = [origin_of(graph, item.asset, name) for name in names]
    if not all(origins) or len({origin[0] for origin in origins if origin}) > 1:
        sources = sorted(graph.with_upstream([item.asset]) & set(graph.catalog.sources))
        raise UsageError(
            f"Rows are erased at their source, and {item.asset} does not take {', '.join(names)} "
            f"unchanged from one. Use other columns, or erase from {' or '.join(sources)}."
        )
    source = graph.catalog.sources[next(filter(None, origins))[0]]
    own = {name: origin[1] for name, origin in zip(names, origins, strict=True) if origin}
    tidied = {column.name: (column.fold, column.upper) for column in source.columns}
    erasure = Erasure(new_id(), source.asset, secrets.token_hex(16), [], [], tidied)
    _require_built(deployment, source)
    # The table that says what one row of the source is: the one that was named, or is on the way.
    above = graph.with_upstream([item.asset]) if isinstance(item, Table) else {source.name}
    keyed = [r.table for r in deployment.tables_of(source).recipes if r.table.name in above]
    try:
        with deployment.settings.scratch_folder() as scratch:
            search = Search(deployment, source, erasure, Path(scratch), condition, own)
            erasure = structs.replace(erasure, rules=search.rules([] if keyed[1:] else keyed))
            found = search.rehearse(erasure)
    except (duckdb.BinderException, duckdb.ConversionException) as error:
        raise query.explain(error) from error
    if not found:
        return structs.replace(erasure, rules=[], receipt=list(search.not_searched(erasure)))
    return structs.replace(
        erasure, receipt=[*search.receipt(erasure), *search.not_searched(erasure)]
    )


def _require_built(deployment: Deployment, source: Source) -> None:
    """An erasure rebuilds with the code as it is, and leaves no load to go back to."""
    snapshot = Snapshot(deployment.lake)
    for recipe in deployment.graph.recipes.values():
        if recipe.error:
            raise recipe.error
    for table in tables_below(deployment, source):
        recipe = deployment.graph.recipe(table.name)
        for load in snapshot.loads(table).values():
            is_edited = recipe.fingerprint(load.inputs) != load.fingerprint
            if is_edited and not snapshot.is_held(recipe, load):
                raise LakeError(f"{table.name} has been edited. Run it, or undo the edit, first.")
