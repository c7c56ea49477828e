"""What JSON and BSON share: fields found by their dotted path."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from lake_platform.declarations.source import Source
from lake_platform.readers.headings import matches, require_columns, spellings
from lake_platform.readers.reading import Reading, Undeclared

Keys = tuple[str, ...]
PLAIN_WRAPPERS = ("$oid", "$uuid", "$symbol")
NUMBER_WRAPPERS = ("$numberInt", "$numberLong", "$numberDouble", "$numberDecimal")
_WRAPPERS = {
    *PLAIN_WRAPPERS,
    *NUMBER_WRAPPERS,
    *("$date", "$binary", "$timestamp", "$regularExpression", "$minKey", "$maxKey"),
}
"""Extended JSON wraps one value in each of these. Any other key is a field, `$city` too."""
MIXED = "JSON"
"""The kind of a field that is an object in some documents only."""
RECORDS = "RECORDS"
"""The kind of a list of objects in a file's only document."""
_DEEPEST_FIELD = 12


def fields_of(document: object, above: Keys = ()) -> Iterator[Keys]:
    if not isinstance(document, Mapping) or len(above) == _DEEPEST_FIELD:
        return
    if not above or _WRAPPERS.isdisjoint(document):
        for key, value in document.items():
            yield (*above, key)
            yield from fields_of(value, (*above, key))


def paths_to_read(seen: Iterable[Keys], source: Source) -> dict[str, Sequence[Keys]]:
    """For each column, the declared spellings, which any document may use, and those seen."""
    columns = source.columns
    declared = [tuple(s.split(".")) for c in columns for s in spellings(c) if "*" not in s]
    known = defaultdict(list)
    for keys in dict.fromkeys((*declared, *sorted(seen))):
        known[".".join(keys)].append(keys)
    # To a program, Q and q are two fields.
    exact = {s for column in columns for s in spellings(column)} if source.verbatim else known
    found = matches(columns, [heading for heading in known if heading in exact])
    return {name: [keys for h in own for keys in known[h]] for name, own in found.items()}


def locate_fields(
    name: str, seen: Mapping[Keys, str], reading: Reading
) -> dict[str, Sequence[Keys]]:
    """`seen` has every field of a file, with its kind if that is `MIXED` or `RECORDS`."""
    paths = paths_to_read(seen, reading.source)
    read = {keys for own in paths.values() for keys in own}
    possible = [keys for keys in read if any(seen.get(above) == MIXED for above in _above(keys))]
    require_columns(name, sorted(map(".".join, {*seen, *possible})), reading, documents=True)
    parents = {keys[:-1] for keys in seen}
    for keys, kind in seen.items():
        if keys not in parents and read.isdisjoint(_above(keys)):
            reading.note_undeclared(".".join(keys), Undeclared(name, kind, in_documents=True))
    return paths


def _above(keys: Keys) -> list[Keys]:
    """Itself too."""
    return [keys[: depth + 1] for depth in range(len(keys))]


def value_at(document: Any, keys: Keys) -> Any:
    for key in keys:
        document = document.get(key) if isinstance(document, Mapping) else None
    return document
