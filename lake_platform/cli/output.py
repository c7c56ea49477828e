"""Results on the terminal or in a file."""

from __future__ import annotations

import re
import shutil
import sys
from collections.abc import Iterable, Sequence
from decimal import Decimal
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

import click

from lake_platform.cli.context import say
from lake_platform.declarations.errors import UsageError

if TYPE_CHECKING:
    from duckdb import DuckDBPyRelation

FORMATS = ("table", "csv", "json", "parquet", "xlsx")
_TERMINAL_ROWS = 1000


def table_text(
    headings: Sequence[str], rows: Iterable[Sequence[object]], *, group: bool = True
) -> str:
    """`group` separates thousands, which suits counts but not years or ids."""
    listed = list(rows)
    cells = [list(headings), *([_cell(value, group) for value in row] for row in listed)]
    widths = [max(len(row[n]) for row in cells) for n in range(len(headings))]
    numeric = [any(_is_number(row[n]) for row in listed) for n in range(len(headings))]
    cells.insert(1, ["-" * width for width in widths])
    return "\n".join(
        "  ".join(
            cell.rjust(width) if right else cell.ljust(width)
            for cell, width, right in zip(row, widths, numeric, strict=True)
        ).rstrip()
        for row in cells
    )


def choose_format(format_: str | None, output: Path | None) -> str:
    suffix = output.suffix.lower().lstrip(".") if output else ""
    chosen = format_ or (suffix if suffix in FORMATS else "csv" if output else "table")
    if chosen in ("parquet", "xlsx") and not output:
        raise UsageError(f"--format {chosen} needs --output FILE.")
    return chosen


def emit(result: DuckDBPyRelation, format_: str, output: Path | None) -> None:
    """A query that fails half way leaves an existing file as it was."""
    from lake_platform.lake.exports import WRITERS

    if output and not output.parent.is_dir():
        raise UsageError(f"The folder {output.parent} does not exist.")
    with TemporaryDirectory() as scratch:
        file = Path(scratch, "result")
        if format_ == "table":
            cut = not output and sys.stdout.isatty()
            rows = (result.limit(_TERMINAL_ROWS + 1) if cut else result).fetchall()
            if cut and rows[_TERMINAL_ROWS:]:
                rows.pop()
                say(f"The first {_TERMINAL_ROWS:,} rows follow. --format csv gives them all.")
            file.write_text(table_text(result.columns, rows, group=False) + "\n", encoding="utf-8")
        else:
            WRITERS[format_](result, file)
        with (
            file.open("rb") as written,
            click.open_file(output or "-", "wb", atomic=bool(output)) as to,
        ):
            shutil.copyfileobj(written, to)


def _is_number(value: object) -> bool:
    return isinstance(value, int | float | Decimal) and not isinstance(value, bool)


def _cell(value: object, group: bool) -> str:
    if value is None:
        return ""
    if isinstance(value, float):
        return f"{value:.12g}"
    if group and _is_number(value):
        return f"{value:,}"
    # Control characters in a source's text would drive the terminal.
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", lambda found: repr(found[0])[1:-1], str(value))
