"""The text of a new domain's declaration and SQL files."""

import ast
import json
import textwrap
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import lake_platform
from lake_platform.declarations.columns import Column, DataType
from lake_platform.lake.sqltext import identifiers

_LINE = 100


@dataclass(frozen=True)
class Pair:
    """A source, and the table that has its columns."""

    name: str
    description: str
    columns: Sequence[Column]
    remarks: Sequence[str]
    """One for each column."""
    source_options: Sequence[str] = ()
    table_options: Sequence[str] = ()
    """Keyword arguments, as Python."""


@dataclass(frozen=True)
class Scaffold:
    about: str
    tables: Sequence[Pair]
    notes: list[str]
    connection: str = ""
    """A statement that the tables' options refer to."""


def write_domain(folder: Path, made: Scaffold) -> None:
    tables = made.tables
    prefixes = [f"{table.name}_" * (len(tables) > 1) for table in tables]
    blocks = [
        f"about = {code(made.about)}\n{made.connection}".strip(),
        *(_declaration(*pair, made.about) for pair in zip(tables, prefixes, strict=True)),
        _call(
            "domain = Domain",
            f'name="{folder.name}"',
            "description=about",
            *(f"{kind}s=[{', '.join(p + kind for p in prefixes)}]" for kind in ("source", "table")),
        ),
    ]
    body = "\n\n".join(blocks)
    used = {node.id for node in ast.walk(ast.parse(body)) if isinstance(node, ast.Name)}
    imports = [public for public in lake_platform.__all__ if public in used]
    folder.mkdir(parents=True)
    for table in tables:
        (folder / f"{table.name}.sql").write_text(_select(table), encoding="utf-8")
    (folder / "__init__.py").write_text(
        '"""Proposed by `lake new`. Review the types, and add descriptions, keys and checks."""\n\n'
        f"{_imports(imports)}\n\n{body}\n",
        encoding="utf-8",
    )


def code(value: str | Iterable[str]) -> str:
    """Python for any text, or a list of them. What cannot be seen is written as an escape."""
    if not isinstance(value, str):
        return f"[{', '.join(map(code, value))}]"
    return json.dumps(value, ensure_ascii=False) if value.isprintable() else repr(value)


def _declaration(table: Pair, prefix: str, about: str) -> str:
    described = "about" if table.description == about else code(table.description)
    lines = "".join(f"    {_column(column)},\n" for column in table.columns)
    shared = (
        f'name="{table.name}"',
        f"description={described}",
        f"columns={prefix}columns",
    )
    source = _call(f"{prefix}source = Source", *shared, *table.source_options)
    arguments = shared[0], "layer=Layer.SILVER", *shared[1:], f'serve=Warehouse("{table.name}")'
    made = _call(f"{prefix}table = Table", *arguments, *table.table_options)
    return f"{prefix}columns = [\n{lines}]\n{source}\n{made}"


def _imports(names: Sequence[str]) -> str:
    line = f"from lake_platform import {', '.join(names)}"
    return line if len(line) <= _LINE else _call("from lake_platform import ", *names)


def _call(start: str, *arguments: str) -> str:
    listed, apart = ", ".join(arguments), "".join(f"    {argument},\n" for argument in arguments)
    forms = f"{start}({listed})", f"{start}(\n    {listed}\n)"
    fitting = (form for form in forms if max(map(len, form.splitlines())) <= _LINE)
    return next(fitting, f"{start}(\n{apart})")


def _column(column: Column) -> str:
    arguments = [code(column.name), _type_code(column.type)]
    arguments += [code(column.description)] * bool(column.description)
    arguments += ["nullable=True"] * column.nullable
    for option in ("aliases", "absent", "format", "decimal_mark", "missing_text"):
        if (value := getattr(column, option)) and value != "never":
            arguments.append(f"{option}={code(value)}")
    return f"Column({', '.join(arguments)})"


def _type_code(type_: DataType) -> str:
    names = (name for name in lake_platform.__all__ if getattr(lake_platform, name) == type_)
    sized = f"text({type_.max_bytes})" if type_.max_bytes else type_.sql.replace(",", ", ")
    return next(names, sized)


def _select(table: Pair) -> str:
    names = identifiers(column.name for column in table.columns)
    listed = textwrap.fill(f"select {names}", _LINE, subsequent_indent="    ")
    return f"{listed}\nfrom raw_{table.name}\n"
