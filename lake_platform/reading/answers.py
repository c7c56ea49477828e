"""Answers a business question on whichever database serves the tables."""

from collections.abc import Mapping
from datetime import UTC, datetime
from pathlib import Path

import pyarrow as pa
from sqlglot import exp

from lake_platform.build.transform import sql_file
from lake_platform.declarations.errors import UsageError
from lake_platform.declarations.question import Question, Value
from lake_platform.serving.target import Target


def answer(question: Question, values: Mapping[str, Value], target: Target) -> pa.Table:
    def run(tree: exp.Expr) -> pa.Table:
        return target.query(tree.sql(target.kind, comments=False))

    if question.compute:
        return question.compute(
            lambda sql: run(exp.maybe_parse(sql, dialect="duckdb")).to_reader(), values
        )
    return run(expanded(question.sql_file, values))


def expanded(path: Path, values: Mapping[str, Value]) -> exp.Expr:
    """A question can read another SQL file of its folder by that file's name."""
    file = sql_file(path)
    beside = {name: path.with_name(f"{name}.sql") for name in file.reads}
    shared = {
        name: expanded(other, values)
        for name, other in beside.items()
        if other != path and other.exists()
    }
    return exp.expand(file.bound(values), shared, copy=False)  # type: ignore[arg-type]


def moment_of(time: str | datetime | None) -> datetime | None:
    if isinstance(time, str):
        try:
            time = datetime.fromisoformat(time.strip())
        except ValueError:
            raise UsageError(
                f"{time!r} is not a time. Write 2024-01-31T18:00, or add +01:00."
            ) from None
    return time and time.replace(tzinfo=time.tzinfo or UTC).astimezone(UTC)
