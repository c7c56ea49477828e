"""Refuses a mistaken declaration where it is written, and says how to mend it."""

import re
import traceback
from collections.abc import Iterable
from difflib import get_close_matches
from pathlib import Path

from lake_platform.declarations.errors import UsageError


def require_plain_name(name: str) -> None:
    """Names become folders, asset keys and SQL identifiers in four dialects."""
    if not isinstance(name, str) or not re.fullmatch(r"[a-z_][a-z0-9_]{0,62}", name):
        raise UsageError(f"{name!r} is not a valid name: use up to 63 of a-z, 0-9 and _.")


def require_lists(declaration: object, **item_types: type) -> None:
    """A bare text would be taken letter by letter."""
    for argument, item_type in item_types.items():
        given, kind = getattr(declaration, argument), item_type.__name__
        if not isinstance(given, list | tuple):
            example = f'"{given}"' if isinstance(given, str) and item_type is str else "..."
            raise UsageError(f"{argument} takes a list. Write {argument}=[{example}].")
        if unfit := [item for item in given if not isinstance(item, item_type)]:
            found = type(unfit[0]).__name__
            raise UsageError(f"Each item of {argument} must be a {kind}, not a {found}.")


def require_type(argument: str, given: object, type_: type, examples: str) -> None:
    if not isinstance(given, type_):
        raise UsageError(f"{argument} cannot be {given!r}. Write {examples}, without quotes.")


def suggestion(name: str, known: Iterable[str]) -> str:
    close = get_close_matches(name, list(known), 1)
    return f" Did you mean {close[0]}?" if close else ""


def placed(error: Exception, file: Path, hint: str = "") -> UsageError:
    """At the last line of the files beside this one that led to it."""
    frames = [(f.filename, f.lineno) for f in traceback.extract_tb(error.__traceback__)]
    cause = str(error) if isinstance(error, UsageError) else f"{type(error).__name__}: {error}"
    if isinstance(error, SyntaxError):
        frames.append((error.filename or "", error.lineno))
        cause = f"not valid Python: {error.msg}"
    own = [f"{name}, line {line}" for name, line in frames if file.parent in Path(name).parents]
    return UsageError(f"{own[-1] if own else file}: {cause}{hint}")
