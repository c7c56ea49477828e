"""Finds the erased rows' past in histories that have their values only in some other form.

Such a history cannot be rebuilt, and does not say where its versions came from. So a key goes if a
trial build shows that only erased rows gave it, and a version if it has a value of theirs alone.
"""

from collections.abc import Iterator, Sequence
from pathlib import Path

from lake_platform.build.previewing import preview_of
from lake_platform.declarations.table import Table
from lake_platform.erasing.removing import clear_bronze, rebuild
from lake_platform.erasing.versions import HISTORY, MATCHES, Versions, published_rows
from lake_platform.lake.erasures import Erasure, Rule, erased_sql
from lake_platform.lake.sqltext import identifier, literals
from lake_platform.reading.lineage import made_from


def feeders(versions: Versions, history: Table) -> dict[str, list[str]]:
    """For each of its columns that can tell who a version is about, the source's that make it."""
    table = history.history_of
    assert table
    source, graph = versions.source, versions.deployment.graph
    texts = {column.name for column in source.columns if column.type.kind == "text"}
    found = {
        column.name: sorted(texts & made_from(graph, table.name, column.name, source))
        for column in table.columns
        if column.type.kind == "text"
    }
    found |= {own: [n] for n, own in versions.copies[table].items() if [own] == list(table.key)}
    return {name: fed for name, fed in found.items() if fed}


def traces(versions: Versions, erasure: Erasure, scratch: Path) -> Iterator[Rule]:
    deployment, source = versions.deployment, versions.source
    parents = {
        history: history.history_of
        for history in versions.histories
        if history.history_of
        and deployment.lake.table(history).published()
        and not all(history.name in rule.columns for rule in erasure.rules)
    }
    if not parents:
        return
    above = deployment.graph.with_upstream([table.name for table in parents.values()])
    names = [table.name for table in versions.tables if table.name in above]
    trial, lake = preview_of(deployment, scratch / "trial")
    # Both sides are built, since a published table may be behind its input.
    rebuild(trial, names)
    before = {table: published_rows(lake, table) for table in parents.values()}
    lake.erasures.record(erasure)
    clear_bronze(trial, source)
    rebuild(trial, names)
    erased = f"({MATCHES} is true or {erased_sql([erasure], source.asset, source.columns)})"
    # Whose these histories' other versions are is the very question, so they are no evidence.
    erased = (
        f"if({erased} or {HISTORY} not in ({literals(t.name for t in parents)}), {erased}, null)"
    )
    for history, table in parents.items():
        after, past = published_rows(lake, table), published_rows(deployment.lake, history)
        key = erasure.hash_sql([table.column(name) for name in table.key])
        gone = versions.values(
            f"select {key} from {before[table]} except select {key} from {after}"
        )
        yield Rule({history.name: table.key}, sorted(gone))
        whole, found = erasure.hash_sql(table.columns), set[str]()
        for name, fed in feeders(versions, history).items():
            cell = identifier(name)
            _keep_own_values(
                versions, fed, erased, f"select {cell} from {after}", name in table.key
            )
            found |= versions.values(f"select version from {_having(f'{whole}, {cell}', past)}")
        yield Rule({history.name: table.column_names}, sorted(found))


def _keep_own_values(
    versions: Versions, names: Sequence[str], erased: str, staying: str, is_key: bool
) -> None:
    """Makes the table `own`, of the erased rows' values that are in no row that stays."""
    listed = ", ".join(f"{identifier(name)}::varchar" for name in names)
    cells = f"select unnest([{listed}]) as cell from versions"
    nested = "if(json_valid(cell), json_extract_string(cell, '$..*'), [])"
    telling = "value <> '  '" if is_key else r"regexp_matches(value, '\pL{3}|\d{3}.*\d{3}')"
    versions.connection.execute(
        f"create or replace table own as select distinct {_words('cell')} as value from "
        f"(select unnest([cell] || {nested}) as cell from ({cells} where {erased})) where {telling}"
    )
    others = f"({cells} where not {erased} union all select columns(*)::varchar from ({staying}))"
    versions.connection.execute(
        f"delete from own where value in (select value from {_having('0, cell', others)})"
    )


def _having(selected: str, rows: str) -> str:
    """Each `version` and each `value` of `own` that stands in its text, as whole words."""
    cells = f"(select {selected} from {rows}) as t(version, cell)"
    texts = f"select version, {_words('cell')} as words from {cells}"
    # Joined on each value's rarest word, so that not every text is compared with every value.
    split = "(select value, unnest(string_split(trim(value), ' ')) as word from own)"
    counted = f"(select *, count(*) over (partition by word) as n from {split})"
    return (
        f"(select *, unnest(string_split(words, ' ')) as word from ({texts})) "
        f"join (select value, arg_min(word, n) as rarest from {counted} group by value) "
        "on word = rarest and contains(words, value)"
    )


def _words(cell: str) -> str:
    """Without case, accents and punctuation, and with a space around each word."""
    plain = rf"regexp_replace(lower(strip_accents({cell}::varchar)), '[^\pL\pN]+', ' ', 'g')"
    return f"' ' || trim({plain}) || ' '"
