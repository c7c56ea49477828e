"""How the rows of two versions of a table differ."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from duckdb import DuckDBPyConnection

from lake_platform.declarations.columns import Column
from lake_platform.lake.changes import CHANGED, changed_values
from lake_platform.lake.sqltext import identifier, identifiers, plain_text


@dataclass(frozen=True)
class RowDifferences:
    added: int = 0
    removed: int = 0
    changed: int = 0
    """Rows with the same key and other values. Without a key, each is one removed and one added."""
    changed_columns: Mapping[str, int] = field(default_factory=dict)
    examples: Sequence[Mapping[str, Any]] = ()


def comparable(name: str, old: Column, new: Column) -> tuple[str, str]:
    """What to select from each, in a type in which 1 and 1.00 are alike and nothing is rounded."""
    kinds = {old.type.kind, new.type.kind}
    if old.type.sql == new.type.sql:
        template = "{}"
    elif kinds <= {"date", "timestamp"}:
        template = "cast({} as timestamp)"
    elif old.type.is_number and new.type.is_number:
        template = plain_text("{}")
    else:
        template = "cast({} as varchar)"
    before, after = (template.replace("{}", identifier(c.name)) for c in (old, new))
    return f"{before} as {identifier(name)}", f"{after} as {identifier(name)}"


def row_differences(
    connection: DuckDBPyConnection,
    old: str,
    new: str,
    names: Sequence[str],
    key: Sequence[str],
    examples: int,
) -> RowDifferences:
    """`old` and `new` are relations with these columns. Values are compared by their hashes."""

    def rows(query: str) -> list[dict[str, Any]]:
        result = connection.sql(query)
        return [dict(zip(result.columns, row, strict=True)) for row in result.fetchall()]

    if not key:
        connection.execute(
            f"create or replace table {CHANGED} as {changed_values(old, new, names)}"
        )
        [counts] = rows(
            "select coalesce(sum(greatest(lake__gain, 0)), 0) as added, "
            f"coalesce(sum(greatest(-lake__gain, 0)), 0) as removed from {CHANGED}"
        )
        shown = [
            {"change": change, "row": row}
            for change, side, sign in (("added", new, ">"), ("removed", old, "<"))
            if counts[change] and examples
            for row in rows(
                f"from {side} where hash({identifiers(names)}) in "
                f"(select lake__hash from {CHANGED} where lake__gain {sign} 0) limit {examples}"
            )
        ]
        return RowDifferences(**counts, examples=shown)

    values, listed = [name for name in names if name not in key], identifiers(key)
    hashes = "".join(f", hash({identifier(name)}) as lake__{n}" for n, name in enumerate(values))
    before, after = (
        f"(select {listed}, true as lake__is{hashes} from {side})" for side in (old, new)
    )
    flags = [f"a.lake__{n} <> b.lake__{n}" for n in range(len(values))]
    connection.execute(
        f"create or replace table paired as select {listed}, case when a.lake__is is null then "
        "'added' when b.lake__is is null then 'removed' else 'changed' end as lake__change"
        f"{''.join(f', {flag} as lake__{n}' for n, flag in enumerate(flags))} "
        f"from {before} as a full join {after} as b using ({listed}) "
        f"where {' or '.join(['a.lake__is is null', 'b.lake__is is null', *flags])}"
    )
    counts = dict(connection.sql("select lake__change, count(*) from paired group by 1").fetchall())
    sums = "".join(f", count(*) filter (lake__{n})" for n in range(len(values)))
    [(_, *by_column)] = connection.sql(
        f"select count(*){sums} from paired where lake__change = 'changed'"
    ).fetchall()
    shown = []
    for change in (
        change for change in ("added", "removed", "changed") if change in counts and examples
    ):
        few = f"(from paired where lake__change = '{change}' order by {listed} limit {examples})"
        was, now = (
            rows(f"from {side} semi join {few} using ({listed}) order by {listed}")
            for side in (old, new)
        )
        if change != "changed":
            shown += [{"change": change, "row": row} for row in was or now]
            continue
        for a, b in zip(was, now, strict=True):
            differing = [name for name in values if repr(a[name]) != repr(b[name])]
            row = {name: b[name] for name in (*key, *differing)}
            shown.append({"change": change, "row": row, "was": {n: a[n] for n in differing}})
    columns = {name: count for name, count in zip(values, by_column, strict=True) if count}
    return RowDifferences(**counts, changed_columns=columns, examples=shown)
