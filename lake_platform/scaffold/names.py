"""Names for a new domain and its columns that every engine and database takes."""

import keyword
import re
from collections.abc import Sequence
from functools import cache

import duckdb
from unidecode import unidecode

from lake_platform.declarations.errors import UsageError
from lake_platform.lake.catalog import Catalog

_ADDED_BY_THE_LAKE = {"row_id", "source_file", "source_row", "record", "unreadable", "reason"}
_POSTGRES_OWN = {"oid", "tableoid", "xmin", "xmax", "cmin", "cmax", "ctid"}
_USED_BY_THE_LAKE = {"ledger", "dashboard", "rejected", "rejects", "incoming"}
_REFUSED_BY_DAGSTER = {
    *("context", "conf", "config", "meta", "arg_dict", "dict", "input_arg_dict"),
    *("output_arg_dict", "int", "str", "float", "bool", "input", "output", "type"),
}
_LONGEST = 55


def snake_case(text: str) -> str:
    spelled = unidecode(text.replace("%", " pct ").replace("#", " number ").replace("°", " "))
    # Transliteration capitalises each syllable, so only the heading's own capitals start words.
    if not re.search(r"[^\x00-\u024f]", text):
        spelled = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})", "_", spelled)
    words = re.findall(r"[a-z0-9]+", spelled.replace("'", "").lower())
    return "_".join(words)[:_LONGEST].strip("_")


@cache
def sql_keywords() -> set[str]:
    listed = "select keyword_name from duckdb_keywords() where keyword_category in "
    with duckdb.connect() as connection:
        words = connection.execute(f"{listed} ('reserved', 'type_function')").fetchall()
    return {word for (word,) in words}


def require_free_name(name: str, catalog: Catalog) -> None:
    if not re.fullmatch(rf"[a-z](_?[a-z0-9]){{0,{_LONGEST}}}", name) or len(name) > _LONGEST:
        better = snake_case(name)
        hint = f", such as {better}" if better[:1].isalpha() else ""
        raise UsageError(f"{name!r} cannot be a name. Use a-z, then also 0-9 and _{hint}.")
    if name in {*sql_keywords(), *keyword.kwlist, *_USED_BY_THE_LAKE, *_REFUSED_BY_DAGSTER}:
        raise UsageError(f"{name} is a reserved word. Choose another name, such as {name}_data.")
    owners = {taken: item.domain for taken, item in (catalog.assets | catalog.queryable).items()}
    owners |= {source.folder: source.domain for source in catalog.sources.values()}
    owners |= {domain: domain for domain in (*catalog.domains, *catalog.broken)}
    if owner := owners.get(name) or owners.get(f"raw_{name}"):
        raise UsageError(f"The name {name} is taken by the domain {owner}. Choose another.")


def column_names(headings: Sequence[str]) -> list[str]:
    """No column is named as another's heading, which would take that one's values."""
    names: list[str] = []
    for place, heading in enumerate(headings, 1):
        base = snake_case(heading) or f"column_{place}"
        if base[0].isdigit():
            base = f"column_{base}"[:_LONGEST]
        if base in _ADDED_BY_THE_LAKE | _POSTGRES_OWN:
            base += "_value"
        name, number = base, 1
        while name in names or (name in headings and name != heading):
            number += 1
            name = f"{base}_{number}"
        names.append(name)
    return names
