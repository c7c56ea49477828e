"""Proposes a source for each table of a database, with the types and keys that it has there."""

import re
from collections.abc import Collection, Iterable, Sequence
from contextlib import closing, suppress
from itertools import chain, count

from lake_platform.connectors.database import open_server
from lake_platform.connectors.server import Description, Named
from lake_platform.declarations.columns import Column
from lake_platform.declarations.errors import LakeError, UsageError, shortened
from lake_platform.declarations.remote import Connection
from lake_platform.lake.catalog import Catalog
from lake_platform.scaffold.names import column_names, require_free_name, snake_case
from lake_platform.scaffold.writing import Pair, Scaffold, code
from lake_platform.settings import Settings


def from_database(
    settings: Settings, catalog: Catalog, name: str, wanted: Sequence[str]
) -> Scaffold:
    url, pairs, notes = Connection(name).url, list[Pair](), []
    server = open_server(settings[url], url.variable, settings, [])
    with closing(server), server.explaining():
        known = server.names()
        if views := "" if wanted else _listed(server.views()):
            notes.append(f"Views are copied only if --table names them, and are left out: {views}.")
        for table in dict.fromkeys(server.named(text) for text in wanted) or known:
            try:
                found = server.describe(table)
            except LakeError as error:
                raise type(error)(f"{error} Its tables: {_listed(known) or 'none'}.") from None
            if not found.fields:
                notes.append(f"Passed over: {table}, which has no columns or documents.")
                continue
            own = _free_name(table, name, catalog, [pair.name for pair in pairs])
            if own != table.name:
                notes.append(f"{table} is called {own} here.")
            where = code(table.name) + f", schema={code(table.schema)}" * bool(table.schema)
            about = found.comment or f"An exact copy of {table}."
            remote = f"remote=database.table({where})"
            pairs.append(pair_of(own, about, found, remote, "may_be_empty=True"))
    if not pairs:
        raise LakeError(
            f"{server} has no table with columns that the login may read (see GRANT SELECT). "
            f"{' '.join(notes)}".strip()
        )
    return Scaffold(f"The {name} database.", pairs, notes, f'database = Database("{name}")')


def pair_of(name: str, about: str, found: Description, remote: str, *options: str) -> Pair:
    names = column_names([field.name for field in found.fields])
    columns = [
        Column(
            own,
            field.type,
            field.comment,
            nullable=field.nullable and field.name not in found.key,
            aliases=[field.name] * (field.name != own),
            absent="in_documents"
            if found.of_documents and field.name not in found.key
            else "never",
        )
        for field, own in zip(found.fields, names, strict=True)
    ]
    by_field = dict(zip((field.name for field in found.fields), names, strict=True))
    key = [f"key={code(by_field[part] for part in found.key)}"] if found.key else []
    return Pair(name, about, columns, [f.remark for f in found.fields], [remote], [*key, *options])


def _listed(tables: Iterable[Named]) -> str:
    return shortened(", ".join(map(str, tables)))


def _free_name(table: Named, domain: str, catalog: Catalog, taken: Collection[str]) -> str:
    """Its own, unless that is reserved or another table's."""
    plain = table.name if re.fullmatch(r"[a-z0-9_]+", table.name) else snake_case(table.name)
    longer = snake_case(f"{table.schema or domain} {table.name}")
    for name in chain([plain, longer], (f"{domain[:40]}_table_{n}" for n in count(1))):
        with suppress(UsageError):
            require_free_name(name, catalog)
            if name not in taken:
                break
    return name
