"""The checks that staged files must pass before they are published."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING

from lake_platform.build.recipe import Recipe
from lake_platform.declarations.columns import arrow_schema
from lake_platform.declarations.errors import shortened
from lake_platform.declarations.table import Check, Reference
from lake_platform.engines.session import Session
from lake_platform.lake.load import ORIGIN, UNREADABLE, CheckResult, Load
from lake_platform.lake.sqltext import identifier, identifiers

if TYPE_CHECKING:
    import pyarrow as pa

PASSED_OVER = "nothing_passed_over"
KEY_UNIQUE = "key_unique"
WRITTEN_REJECTS = "lake__written_rejects"
_MOST_NAMED = 30
_LONGEST_MESSAGE = 1500
_UNREADABLE_SHARE, _UNREADABLE_ROWS = 0.05, 10


@dataclass(frozen=True)
class Staged:
    """A session in which the table's name stands for its staged files."""

    session: Session
    recipe: Recipe
    partition: str
    schema: pa.Schema
    published: Load | None
    attached: Sequence[str]
    allow_shrink: bool
    nulls: Mapping[str, int] = field(default_factory=dict)
    rows_read: int = 0
    rows_kept: int = 0
    rows_superseded: int = 0
    rejects: Mapping[str, int] = field(default_factory=dict)
    passed_over: Sequence[str] = ()
    keyed: str = ""
    """A view of the only rows among which a key can repeat, if those are not all."""

    @property
    def name(self) -> str:
        return identifier(self.recipe.table.name)


Found = tuple[bool, str]
"""Whether a check passed, and its message."""


@dataclass(frozen=True)
class TableCheck:
    name: str
    description: str
    function: Callable[[Staged], Found]
    blocking: bool = True

    def run(self, staged: Staged) -> CheckResult:
        passed, message = self.function(staged)
        return CheckResult(self.name, passed, self.blocking, message)


def checks_of(recipe: Recipe) -> list[TableCheck]:
    return [*built_in_checks(recipe), *declared_checks(recipe)]


def built_in_checks(recipe: Recipe) -> list[TableCheck]:
    table = recipe.table
    checks = [
        TableCheck("schema", "The columns and their types are the declared ones.", _schema),
        TableCheck("not_null", "Required columns have no NULL.", _not_null),
    ]
    if not table.may_be_empty:
        checks += [
            TableCheck("not_empty", "Some row is kept.", _not_empty),
            TableCheck("no_shrink", "No more than half of the published rows vanish.", _no_shrink),
        ]
    if table.key:
        about = f"No two rows share {', '.join(table.key)}."
        checks.append(TableCheck(KEY_UNIQUE, about, _key_unique))
    if recipe.source:
        checks += [
            TableCheck("row_accounting", "Rows read = kept + rejected + superseded.", _accounting),
            TableCheck("readable", "At most 5% of the rows, or ten, are unreadable.", _readable),
            TableCheck(
                "no_rejects",
                "No row is rejected, other than for a routine reason.",
                _no_rejects,
                blocking=False,
            ),
            TableCheck(
                PASSED_OVER,
                "No column, sheet or packed file is left out.",
                _nothing_passed_over,
                False,
            ),
        ]
    return checks


def declared_checks(recipe: Recipe) -> list[TableCheck]:
    references = [
        TableCheck(
            f"{reference.column}_in_{reference.table.name}",
            f"Each {reference.column} is in {reference.table.name}.",
            partial(_reference, reference),
            reference.blocking,
        )
        for reference in recipe.table.references
    ]
    return references + [
        TableCheck(check.name, check.description, partial(_declared, check), check.blocking)
        for check in recipe.table.checks
    ]


def _schema(staged: Staged) -> Found:
    declared = {f"{f.name} {f.type}" for f in arrow_schema(staged.recipe.table.columns)}
    written = {f"{f.name} {f.type}" for f in staged.schema if f.name != ORIGIN.name}
    problems = [f"{column} is missing" for column in sorted(declared - written)]
    problems += [f"{column} is not declared" for column in sorted(written - declared)]
    if problems and staged.recipe.sql:
        problems[-1] += f". Make {staged.recipe.sql.path} and the declaration agree"
    return not problems, "; ".join(problems) or f"{len(declared)} columns"


def _not_null(staged: Staged) -> Found:
    required = [column.name for column in staged.recipe.table.columns if not column.nullable]
    problems = [f"{n} is NULL in {staged.nulls[n]:,} rows" for n in required if staged.nulls[n]]
    if problems:
        problems[-1] += ". A column that may be NULL needs nullable=True"
    return not problems, "; ".join(problems) or f"{len(required)} required columns"


def _not_empty(staged: Staged) -> Found:
    if staged.rows_kept:
        return True, f"{staged.rows_kept:,} rows"
    found = "no row is kept" + (f" ({_by_reason(staged.rejects)})" if staged.rejects else "")
    if staged.allow_shrink:
        return True, found
    return False, f"{found}. If that is intended, run with --allow-shrink, or declare may_be_empty"


def _no_shrink(staged: Staged) -> Found:
    before = staged.published.rows_kept if staged.published else 0
    change = f"{before:,} published rows become {staged.rows_kept:,}"
    if staged.rows_kept * 2 >= before or staged.allow_shrink:
        return True, change
    return False, f"{change}. If that is intended, run with --allow-shrink"


def _key_unique(staged: Staged) -> Found:
    table = staged.recipe.table
    key = [name for name in table.key if name not in table.partition_values(staged.partition)]
    repeats = staged.session.repeated(staged.keyed or table.name, key or table.key)
    examples = ", ".join("/".join(map(str, row)) for row in repeats)
    return (
        not repeats,
        f"different rows share the key {'/'.join(key)}: {examples}" if repeats else "",
    )


def _accounting(staged: Staged) -> Found:
    rejected = sum(staged.rejects.values())
    counts = f"{staged.rows_read:,} rows read, {staged.rows_kept:,} kept, {rejected:,} rejected"
    counts += f", {staged.rows_superseded:,} superseded" if staged.rows_superseded else ""
    return staged.rows_read == staged.rows_kept + rejected + staged.rows_superseded, counts


def _readable(staged: Staged) -> Found:
    count = staged.rejects.get(UNREADABLE, 0)
    message = f"{count:,} of {staged.rows_read:,} rows are unreadable"
    most = max(_UNREADABLE_ROWS, staged.rows_read * _UNREADABLE_SHARE)
    if not count or (count < staged.rows_read and count <= most):
        return True, message
    [(file, row, record)] = staged.session.rows(
        f"select source_file, source_row, record from {WRITTEN_REJECTS} "
        f"where reason = '{UNREADABLE}' order by source_file, source_row limit 1"
    )
    return False, f"{message}. The first is row {row:,} of {file}: {shortened(record)}"


def _no_rejects(staged: Staged) -> Found:
    routine = staged.recipe.table.routine_rejects
    return set(staged.rejects) <= set(routine), _by_reason(staged.rejects)


def _nothing_passed_over(staged: Staged) -> Found:
    return not staged.passed_over, passed_over_text(staged.passed_over)


def passed_over_text(things: Sequence[str]) -> str:
    more = f"; and {len(things) - _MOST_NAMED:,} more" if things[_MOST_NAMED:] else ""
    return f"passed over: {'; '.join(things[:_MOST_NAMED])}{more}" if things else ""


def _reference(reference: Reference, staged: Staged) -> Found:
    target = reference.table
    if target.name not in staged.attached:
        return False, f"{target.name} is not loaded yet"
    column, key = identifier(reference.column), identifiers(target.key)
    [(strays, example)] = staged.session.rows(
        f"select coalesce(sum(n), 0), min({column}) "
        f"from (select {column}, count(*) as n from {staged.name} group by {column}) as used "
        f"where {column} not in (select {key} from {identifier(target.name)})"
    )
    share = f"{strays:,} rows ({strays / max(staged.rows_kept, 1):.1%})"
    message = f"{share} have a {reference.column} that is not in {target.name}"
    return not strays, f"{message}, such as {example}" if strays else message


def _declared(check: Check, staged: Staged) -> Found:
    file = staged.recipe.check_sql[check.name]
    query = file.render(staged.recipe.parameters(staged.partition))
    try:
        rows = staged.session.rows(
            f"select passed, message from ({query}) as found order by passed nulls first limit 100"
        )
    except staged.session.mistakes as error:
        raise file.explain(error) from error
    failed = [message for passed, message in rows if not passed]
    messages = failed or [message for _, message in rows]
    return not failed, "; ".join(sorted(map(str, messages)))[:_LONGEST_MESSAGE]


def _by_reason(rejects: Mapping[str, int]) -> str:
    return ", ".join(f"{count:,} {reason}" for reason, count in rejects.items())
