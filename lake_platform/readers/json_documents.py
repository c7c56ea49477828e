"""JSON: an array of objects, one object a line, or a single object. Extended JSON included."""

import json
import re
from collections.abc import Iterator
from pathlib import Path

import duckdb
import numpy as np
import pyarrow as pa

from lake_platform.declarations.errors import BadInputError
from lake_platform.lake.duck import exact_path
from lake_platform.lake.sqltext import literal
from lake_platform.readers.arrays import texts
from lake_platform.readers.documents import (
    MIXED,
    RECORDS,
    Keys,
    fields_of,
    locate_fields,
    value_at,
)
from lake_platform.readers.json_values import STRING, extraction
from lake_platform.readers.reading import BATCH_ROWS, BROKEN, Reading
from lake_platform.sources.limits import MAX_JSON_DEPTH, MAX_JSON_DOCUMENT_BYTES


def read_json(name: str, path: Path, reading: Reading) -> Iterator[pa.RecordBatch]:
    layout = _layout(path)
    # DuckDB sizes its buffers by this bound, which would cost a small file most of its time.
    bound = min(path.stat().st_size + 1024, MAX_JSON_DOCUMENT_BYTES)
    documents = (
        f"read_json_objects({literal(exact_path(path))}, format = {literal(layout)}, "
        f"compression = 'uncompressed', hive_partitioning = false, maximum_object_size = {bound}, "
        f"ignore_errors = {layout == 'newline_delimited'})"
    )
    try:
        with reading.connection.cursor() as cursor:
            cursor.execute("set session preserve_insertion_order = true")
            if path not in reading.surveys:
                reading.surveys[path] = _survey(name, documents, cursor)
            seen, kinds = reading.surveys[path]
            if not seen:
                return
            paths = locate_fields(name, seen, reading)
            query = extraction(documents, paths, reading.source.columns, kinds)
            batches = cursor.sql(query).to_arrow_reader(BATCH_ROWS)
            yield from _with_broken_lines(name, path, layout, batches, reading)
    except duckdb.InvalidInputException as error:
        if "maximum_object_size" in str(error):
            cause = f"has a document past the limit of {MAX_JSON_DOCUMENT_BYTES >> 20} MiB"
        else:
            where = re.search(r"at byte \d+ in \S+ \d+: [^.]*", str(error))
            cause = "is truncated or malformed JSON" + (f" ({where[0]})" if where else "")
        raise BadInputError(f"{name} {cause}.") from None


def _layout(path: Path) -> str:
    with path.open("rb") as stream:
        lines = stream.read(2**20).lstrip().splitlines()
    if lines[0].startswith(b"["):
        return "array"
    whole = [line[:1] == b"{" and line.rstrip()[-1:] == b"}" for line in lines[:2]]
    return "newline_delimited" if any(whole) else "unstructured"


def _survey(
    name: str, documents: str, cursor: duckdb.DuckDBPyConnection
) -> tuple[dict[Keys, str], dict[Keys, set[str]]]:
    """Every field of every document, as `locate_fields` and as `extraction` take them."""
    fields: dict[Keys, str] = {}
    kinds: dict[Keys, set[str]] = {}
    parents: set[Keys] = set()
    plain, count = set(), 0
    for shape, alike in _shapes(name, documents, cursor):
        document, count = json.loads(shape or "null"), count + alike
        own = dict.fromkeys(fields_of(document))
        parents |= (above := {keys[:-1] for keys in own})
        for keys in own:
            value = value_at(document, keys)
            kinds.setdefault(keys, set()).add(value if isinstance(value, str) else "JSON")
            has_records = isinstance(value, list) and value and isinstance(value[0], dict)
            fields[keys] = RECORDS if has_records else ""
            if keys not in above and value not in ("NULL", "JSON"):
                plain.add(keys)
    if count and not fields:
        raise BadInputError(f"{name} holds no JSON objects, or is truncated or malformed.")
    mixed = plain & parents
    return {
        keys: MIXED if keys in mixed else kind * (count == 1)
        for keys, kind in fields.items()
        if not any(keys[:depth] in mixed for depth in range(len(keys)))
    }, kinds


def _shapes(
    name: str, documents: str, cursor: duckdb.DuckDBPyConnection
) -> Iterator[tuple[str | None, int]]:
    """The commonest first, with their counts. One that nests too deep would crash DuckDB."""
    brackets = "strlen(json) - strlen(replace(replace(json, '{', ''), '[', ''))"
    may_be_deep = f"(strlen(json) > {2 * MAX_JSON_DEPTH} and {brackets} > {MAX_JSON_DEPTH})"
    others = literal(rf'{STRING}|[^\[\]{{}}"]+')
    nesting = f"regexp_replace(json, {others}, '', 'g')"
    cursor.execute(
        f"create or replace temporary table shapes as select if({may_be_deep}, {nesting}, null) "
        "as nesting, if(nesting is null, json_structure(json), null) as shape, count(*) as alike "
        f"from {documents} group by all"
    )
    cursor.execute("select nesting from shapes where nesting is not null")
    depths = {_depth(nesting) for (nesting,) in iter(cursor.fetchone, None)}
    if max(depths, default=0) > MAX_JSON_DEPTH:
        raise BadInputError(f"{name} nests JSON past the limit of {MAX_JSON_DEPTH} levels.")
    found = "select shape, alike from shapes where nesting is null"
    if depths:
        found += f" union all select json_structure(json), 1 from {documents} where {may_be_deep}"
    cursor.execute(f"select shape, sum(alike) as n from ({found}) group by 1 order by n desc, 1")
    return iter(cursor.fetchone, None)


def _depth(brackets: str) -> int:
    opens = np.isin(np.frombuffer(brackets.encode(), np.uint8), list(b"[{"))
    return int(np.cumsum(np.where(opens, 1, -1)).max(initial=0))


def _with_broken_lines(
    name: str, path: Path, layout: str, batches: pa.RecordBatchReader, reading: Reading
) -> Iterator[pa.RecordBatch]:
    """DuckDB gives NULL for a malformed line, whose text is then fetched from the file."""
    with path.open(encoding="utf-8", errors="replace", newline="\n") as stream:
        lines = enumerate(line for line in stream if line.strip(" \t\n\r\v\f"))
        start = 0
        for batch in batches:
            if batch[BROKEN].null_count < len(batch):
                broken = batch[BROKEN].to_pylist()
                for place in (p for p, text in enumerate(broken) if text is not None):
                    text = broken[place]
                    if layout == "newline_delimited":
                        text = next(line for n, line in lines if n == start + place)
                        if not text.endswith("\n"):
                            raise BadInputError(f"{name} is truncated: its last line is cut off.")
                    broken[place] = reading.quote_broken(text.strip())
                batch = batch.set_column(batch.num_columns - 1, BROKEN, texts(broken))
            start += len(batch)
            yield batch
