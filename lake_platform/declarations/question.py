"""A business question, answered by `questions/<name>.sql` over the served tables."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from math import isfinite
from pathlib import Path
from typing import TYPE_CHECKING

from lake_platform.declarations.errors import UsageError

if TYPE_CHECKING:
    import pyarrow as pa

    from lake_platform.declarations.table import Fetch

Value = str | int | float | None


@dataclass(frozen=True)
class Parameter:
    """`$name` in the question's SQL, set with `--set name=value`."""

    name: str
    description: str
    default: Value = None
    parse: Callable[[str], Value] = str
    choices: Sequence[str] = ()
    minimum: float = 0
    """The least that a number may be."""


@dataclass(eq=False)
class Question:
    name: str
    title: str
    _: KW_ONLY
    parameters: Sequence[Parameter] = ()
    note: str = ""
    """How to read the answer; shown with it."""
    when_empty: str = "No rows match."
    """Why there may be no answer. `{name}` is a parameter's value."""
    compute: Callable[[Fetch, Mapping[str, Value]], pa.Table] | None = None
    """Python in place of the SQL file."""

    domain: str = field(init=False, default="")
    sql_folder: Path = field(init=False, default=Path())

    def values(self, given: Mapping[str, str]) -> dict[str, Value]:
        """The defaults, overlaid with what the user set."""
        known = {parameter.name: parameter for parameter in self.parameters}
        values = {name: parameter.default for name, parameter in known.items()}
        for name, text in given.items():
            if name not in known:
                takes = ", ".join(known) or "none"
                raise UsageError(f"{self.name} has no parameter {name}. It takes: {takes}.")
            parameter = known[name]
            try:
                values[name] = value = parameter.parse(text)
            except ValueError:
                raise UsageError(f"{text!r} does not fit {name}: {parameter.description}") from None
            if isinstance(value, int | float) and not (
                isfinite(value) and value >= parameter.minimum
            ):
                raise UsageError(f"{name} must be a number of at least {parameter.minimum:g}.")
            if parameter.choices and value not in parameter.choices:
                raise UsageError(f"{name} must be one of: {', '.join(parameter.choices)}.")
        return values

    @property
    def sql_file(self) -> Path:
        return self.sql_folder / "questions" / f"{self.name.replace('-', '_')}.sql"
