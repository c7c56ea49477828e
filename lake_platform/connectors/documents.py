"""What MongoDB, APIs and functions share: records whose fields are known only by reading them."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

import pyarrow as pa

from lake_platform.connectors.server import LONG_TEXT, UNBOUNDED, Field
from lake_platform.declarations.columns import BIGINT, BOOLEAN, DATE, FLOAT, TIMESTAMP, text
from lake_platform.declarations.errors import BadInputError, MisfitError
from lake_platform.declarations.source import Source
from lake_platform.readers.documents import Keys, fields_of, paths_to_read
from lake_platform.readers.headings import named
from lake_platform.readers.records import batch_of
from lake_platform.sources.replica import Extract, Replica

_TYPES = (
    ({"bool"}, BOOLEAN),
    ({"int", "long"}, BIGINT),
    ({"int", "double"}, FLOAT),
    ({"day"}, DATE),
    ({"day", "date"}, TIMESTAMP),
    ({"objectId"}, text(24)),
)


def field_of(name: str, kinds: Collection[str]) -> Field:
    """From the kinds of value that it was seen to hold, by MongoDB's names for them."""
    seen = set(kinds) - {"null", "undefined"}
    type_ = next((type_ for fit, type_ in _TYPES if seen and seen <= fit), LONG_TEXT)
    remark = "mixed types" if len(seen) > 1 and type_ is LONG_TEXT else ""
    if seen and seen <= {"object", "array"}:
        remark = "JSON"
    elif "decimal" in seen and seen <= {"decimal", "int", "long", "double"}:
        remark = UNBOUNDED
    return Field(name, ", ".join(sorted(seen)), type_, remark=remark)


def records_batch(records: Sequence[Any], source: Source, seen: set[Keys]) -> pa.RecordBatch:
    """Their fields are added to `seen`."""
    for record in records:
        if not isinstance(record, Mapping):
            raise BadInputError(
                f"{source.name} gave a {type(record).__name__} where a record was expected."
            )
        seen.update(fields_of(record))
    return batch_of(records, source.columns, paths_to_read(seen, source))


def extract_of(
    origin: str, source: Source, seen: Iterable[Keys], replica: Replica, *, is_whole: bool
) -> Extract:
    """A few records cannot show that a field has gone."""
    fields = {*seen, *((name,) for name in replica.state.types if not is_whole)}
    paths = paths_to_read(fields, source)
    required = (c for c in source.columns if c.absent == "never" and fields and is_whole)
    if missing := [c for c in required if fields.isdisjoint(paths.get(c.name, ()))]:
        raise MisfitError(f"{origin} is missing {named(missing)} in every record.")
    names = sorted({keys[0] for keys in fields})
    read = {keys[0] for own in paths.values() for keys in own}
    return Extract(origin, dict.fromkeys(names, ""), [name for name in names if name not in read])
