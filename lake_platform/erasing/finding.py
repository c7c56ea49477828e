"""Turns a table and a condition into an erasure, which names the rows at their source."""

import secrets
from contextlib import suppress
from pathlib import Path

import duckdb
from msgspec.structs import replace
from sqlglot import exp

from lake_platform.build.deployment import Deployment
from lake_platform.build.snapshot import Snapshot
from lake_platform.build.transform import SqlFile
from lake_platform.declarations.errors import BadInputError, LakeError, UsageError
from lake_platform.declarations.source import Source
from lake_platform.declarations.table import Table
from lake_platform.declarations.validation import suggestion
from lake_platform.erasing.receipt import masked, not_searched, what_follows, what_goes
from lake_platform.erasing.removing import tables_reached
from lake_platform.erasing.search import Search
from lake_platform.erasing.traces import traces
from lake_platform.erasing.versions import Versions, screened_files
from lake_platform.lake import duck
from lake_platform.lake.delivery import BronzeFile
from lake_platform.lake.erasures import Erasure
from lake_platform.lake.ids import new_id
from lake_platform.reading.lineage import origin_of

_MISTAKES = (duckdb.BinderException, duckdb.ConversionException, duckdb.InvalidInputException)


def find(deployment: Deployment, item: Source | Table, where: str) -> Erasure:
    """Nothing is written. If no row matches, it has no rules."""
    graph, query = deployment.graph, SqlFile(Path("--where"), f"select ({where}\n)")
    condition = query.tree.expressions[0]
    names = sorted({column.name.lower() for column in condition.find_all(exp.Column)})
    if query.reads or not names or query.tree.args.get("from_") or query.tree.expressions[1:]:
        raise UsageError(f"--where takes a condition on the columns of {item.asset} alone.")
    known = [column.name for column in item.columns]
    for name in (name for name in names if name not in known):
        hint = suggestion(name, known) or " A text value goes in single quotes."
        raise UsageError(f"{item.asset} has no column {name}.{hint}")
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
    beside = sorted(set(graph.catalog.sources) - {source.asset})
    salt, former = secrets.token_hex(16), _former_readers(deployment, source)
    erasure = Erasure(new_id(), source.asset, source.domain, beside, salt, tidied, former)
    _require_built(deployment, erasure)
    # The table that says what one row of the source is: the one that was named, or is on the way.
    above = graph.with_upstream([item.asset]) if isinstance(item, Table) else graph.recipes
    keyed = [r.table for r in deployment.tables_of(source).recipes if r.table.name in above]
    with deployment.settings.scratch_folder() as folder, duck.connect(Path(folder)) as connection:
        versions = Versions(deployment, erasure, connection)
        search = Search(versions, erasure, condition, own)
        try:
            rules = search.rules(keyed[0] if len(keyed) == 1 else None, Path(folder))
        except _MISTAKES as error:
            raise query.explain(error) from error
        erasure = replace(erasure, rules=rules).with_phrases(search.values)
        rows, files = _rehearse(deployment, source, erasure)
        if not files and not search.has_matches:
            return replace(erasure, rules=[], receipt=list(not_searched(versions)))
        places = [
            *what_follows(versions, dict.fromkeys(file.origin for file in files)),
            *not_searched(versions),
        ]
        return replace(
            erasure,
            rules=[*rules, *traces(versions, erasure, Path(folder))],
            found_in=sorted({file.origin if file.is_replica else file.sha256 for file in files}),
            receipt=[
                *what_goes(erasure, rows),
                *search.notes,
                *masked(places, erasure, search.values),
            ],
        )


def _rehearse(
    deployment: Deployment, source: Source, erasure: Erasure
) -> tuple[int, list[BronzeFile]]:
    """How many rows would go, and the files that change. Raises if one could not be rewritten."""
    rows, files = 0, []
    for file, path, screen in screened_files(deployment, source, [erasure]):
        # A replica's file from before a column was declared goes whole.
        with suppress(*[BadInputError] * file.is_replica):
            if (
                screen.rest_of_part(file.name, path)[1]
                if file.is_replica
                else screen.remainder(file.name, path)
            ):
                files.append(file)
        rows += screen.erased_rows
    return rows, files


def _former_readers(deployment: Deployment, source: Source) -> list[str]:
    read = {
        name: {asset for load in deployment.lake.table(table).history() for asset in load.inputs}
        for name, table in deployment.catalog.tables.items()
    }
    reached, found = set(deployment.graph.with_downstream(source.asset)), []
    while more := [name for name in read if name not in reached and read[name] & reached]:
        found += more
        reached.update(*map(deployment.graph.with_downstream, more))
    return found


def _require_built(deployment: Deployment, erasure: Erasure) -> None:
    """An erasure rebuilds with the code as it is, and leaves no load to go back to."""
    snapshot = Snapshot(deployment.lake)
    for recipe in deployment.graph.recipes.values():
        if recipe.error:
            raise recipe.error
    for table in tables_reached(deployment, erasure):
        recipe = deployment.graph.recipe(table.name)
        for load in snapshot.loads(table).values():
            is_edited = recipe.fingerprint(load.inputs) != load.fingerprint
            if is_edited and not snapshot.is_held(recipe, load):
                raise LakeError(f"{table.name} has been edited. Run it, or undo the edit, first.")
