"""Names and values as DuckDB SQL, quoted so that text stays text."""

from collections.abc import Iterable


def identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def identifiers(names: Iterable[str]) -> str:
    return ", ".join(map(identifier, names))


def literal(value: object) -> str:
    if value is None:
        return "null"
    if isinstance(value, bool | int | float):
        return str(value).lower()
    return "'" + str(value).replace("'", "''") + "'"


def literals(values: Iterable[object]) -> str:
    return ", ".join(map(literal, values))


def plain_text(value: str) -> str:
    """A number or a time as text that its type does not show in: 2.00 is 2, midnight its day."""
    return rf"regexp_replace(cast({value} as varchar), '(\.\d*[1-9])0+$|\.0+$| 00:00:00$', '\1')"
