"""What JSON and BSON share: fields found by their dotted path."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from lake_platform.readers.headings import matches, spellings
from lake_platform.readers.reading import Reading

Keys = tuple[str, ...]
_DEEPEST_FIELD = 12


def fields_of(document: object, above: Keys = ()) -> Iterator[Keys]:
    if isinstance(document, Mapping) and len(above) < _DEEPEST_FIELD:
        for key, value in document.items():
            # Extended JSON wraps a plain value, as in {"$oid": ...}.
            if not key.startswith("$"):
                yield (*above, key)
                yield from fields_of(value, (*above, key))


def dotted(fields: Iterable[Keys]) -> list[str]:
    return [".".join(keys) for keys in fields]


def paths_to_read(seen: Iterable[Keys], reading: Reading) -> dict[str, Sequence[Keys]]:
    """For each column, the declared spellings, which any document may use, and those seen."""
    columns = reading.source.columns
    declared = [tuple(s.split(".")) for c in columns for s in spellings(c) if "*" not in s]
    known = {".".join(keys): keys for keys in (*declared, *sorted(seen))}
    return {name: [known[h] for h in own] for name, own in matches(columns, known).items()}


def value_at(document: Any, keys: Keys) -> Any:
    for key in keys:
        document = document.get(key) if isinstance(document, Mapping) else None
    return document
