"""Finds the values by which a condition's rows are known: its own columns', and their keys."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from sqlglot import exp

from lake_platform.declarations.table import Table
from lake_platform.erasing.traces import feeders
from lake_platform.erasing.versions import MATCHES, Versions
from lake_platform.lake.erasures import Erasure, Rule
from lake_platform.lake.sqltext import identifier, identifiers, plain_text


class Search:
    def __init__(
        self, versions: Versions, erasure: Erasure, condition: exp.Expr, names: Mapping[str, str]
    ) -> None:
        """`names` has the source's column for each of the condition's."""

        def rename(node: exp.Expr) -> exp.Expr:
            is_column = isinstance(node, exp.Column)
            return exp.column(names[node.name.lower()], quoted=True) if is_column else node

        self._versions, self._erasure = versions, erasure
        self._condition, self._names = condition.transform(rename), sorted(set(names.values()))
        self._where = self._condition.sql("duckdb")
        self.has_matches = False
        self.values: set[str] = set()
        self.notes: list[str] = []

    def rules(self, keyed: Table | None, scratch: Path) -> list[Rule]:
        """`keyed` is the table that says which rows of the source are versions of one."""
        versions, key = self._versions, self._key_at_source(keyed)
        traced = [
            n for t in versions.histories for fed in feeders(versions, t).values() for n in fed
        ]
        versions.collect(scratch, self._where, self._names, [*key, *traced])
        self.has_matches = bool(versions.values(f"select 1 from versions where {MATCHES} limit 1"))
        whole = self._condition.unnest()
        parts = [whole, *(whole.flatten() if isinstance(whole, exp.Or) else ())]
        rules = [self._rule_of(part) for part in parts if part.find(exp.Column)]
        if keyed and key and (keys := self._keys(keyed, key)):
            rules.append(self._rule(key, keys))
        return rules

    def _keys(self, table: Table, key: Sequence[str]) -> set[str]:
        """Those that match now, and those that did by a name or an address of their own.

        Many keys have had an old date or the status 'trial', and that makes them no one's.
        """
        versions, hashed, value = self._versions, self._hash(key), self._hash(self._names)
        current = f"select {hashed} from {versions.as_source(table)} where {self._where}"
        known = " and ".join(f"{identifier(name)} is not null" for name in key)
        rows = f"from versions where {known} and {MATCHES} is not null"
        now = versions.values(current)
        former, own = versions.values(f"select {hashed} {rows} and {MATCHES}") - now, set[str]()
        if former and all(c.type.kind == "text" for c in versions.columns(self._names)):
            filled = " or ".join(f"{identifier(name)} <> ''" for name in self._names)
            own = former & versions.values(
                f"select key from (select *, count(distinct key) over (partition by value) as keys "
                f"from (select {hashed} as key, {value} as value, {MATCHES} {rows} and ({filled}))"
                f") group by key having bool_or({MATCHES}) and max(keys) = 1"
            )
        said = f"Keys of {table.name} that match only in a former or a rejected version"
        if own:
            self.notes.append(f"{said}, and go with all their versions: {len(own):,}.")
        if former - own:
            self.notes.append(
                f"{said}, by a value that need not be theirs alone: {len(former - own):,}. Their "
                "other versions stay, unless they are erased by their key."
            )
        return now | own

    def _rule_of(self, condition: exp.Expr) -> Rule:
        """By the values that meet it: the rows' own, and those that it names."""
        names = sorted({column.name for column in condition.find_all(exp.Column)})
        rows = [f"select {identifiers(names)} from versions where {MATCHES}"]
        [column, *others], name = self._versions.columns(names), identifier(names[0])
        for value in () if others else condition.find_all(exp.Literal):
            cell = f"try_cast({value.sql('duckdb')} as {column.type.sql}) as {name}"
            rows.append(f"from (select {cell}) where {name} is not null")
        found = f"from ({' union '.join(rows)}) where try({condition.sql('duckdb')})"
        # Many people share a day.
        if not others and not column.type.is_time:
            text = f"{name}::varchar" if column.type.kind == "text" else plain_text(name)
            self.values |= self._versions.values(f"select {text} {found}") - {None}
        return self._rule(names, self._versions.values(f"select {self._hash(names)} {found}"))

    def _key_at_source(self, table: Table | None) -> list[str]:
        """Empty unless it has all of that key, and the condition's columns, unchanged."""
        if not table or not self._versions.has(table, self._names):
            return []
        known = {name: column for column, name in self._versions.copies[table].items()}
        return [known[name] for name in table.key] if set(table.key) <= set(known) else []

    def _hash(self, names: Sequence[str]) -> str:
        return self._erasure.hash_sql(self._versions.columns(names))

    def _rule(self, names: Sequence[str], hashes: set[str]) -> Rule:
        versions = self._versions
        places = {versions.source.asset: names} | {
            table.name: [versions.copies[table][name] for name in names]
            for table in versions.histories
            if versions.has(table, names)
        }
        return Rule(places, sorted(hashes))
