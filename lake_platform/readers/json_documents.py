"""JSON: an array of objects, one object a line, or a single object. Extended JSON included."""

import json
import re
from collections.abc import Iterator, Sequence
from itertools import accumulate
from pathlib import Path

import duckdb
import pyarrow as pa

from lake_platform.declarations.errors import BadInputError
from lake_platform.lake.duck import exact_path
from lake_platform.lake.sqltext import identifier, literal
from lake_platform.readers.arrays import texts
from lake_platform.readers.documents import Keys, dotted, fields_of, paths_to_read
from lake_platform.readers.headings import require_columns
from lake_platform.readers.reading import BATCH_ROWS, BROKEN, Reading
from lake_platform.sources.limits import MAX_JSON_DEPTH, MAX_JSON_DOCUMENT_BYTES

_SAMPLE_DOCUMENTS = 20
_SHAPES = 2000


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
            seen = _survey(name, documents, cursor)
            if seen is None:
                return
            require_columns(name, sorted(dotted(seen)), reading, documents=True)
            query = _extraction(documents, paths_to_read(seen, reading))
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


def _survey(name: str, documents: str, cursor: duckdb.DuckDBPyConnection) -> set[Keys] | None:
    """The fields of the first documents, and of one document for each set of keys."""
    brackets = "strlen(json) - strlen(replace(replace(json, '{', ''), '[', ''))"
    may_be_deep = f"strlen(json) > {2 * MAX_JSON_DEPTH} and {brackets} > {MAX_JSON_DEPTH}"
    samples = cursor.execute(
        f"(select first(json) from {documents} group by hash(json_keys(json)), "
        f"if({may_be_deep}, {brackets}, 0) order by max(strlen(json)) desc limit {_SHAPES}) "
        f"union all (select json from {documents} limit {_SAMPLE_DOCUMENTS})"
    ).fetchall()
    if not samples:
        return None
    sampled = [text for (text,) in samples if text]
    if not sampled:
        raise BadInputError(f"{name} is truncated or malformed JSON.")
    if any(_depth(text) > MAX_JSON_DEPTH for text in sampled if len(text) > 2 * MAX_JSON_DEPTH):
        raise BadInputError(f"{name} nests JSON past the limit of {MAX_JSON_DEPTH} levels.")
    return {keys for text in sampled for keys in fields_of(_parsed(text))}


def _parsed(text: str) -> object:
    try:
        return json.loads(text)
    except ValueError:
        # DuckDB also takes a comma after the last item.
        return json.loads(re.sub(r",(\s*[}\]])", r"\1", text))


def _depth(text: str) -> int:
    brackets = re.findall(r"[][{}]", re.sub(r'"(?:[^"\\]|\\.)*"', "", text))
    return max(accumulate(1 if bracket in "[{" else -1 for bracket in brackets), default=0)


def _extraction(documents: str, paths: dict[str, Sequence[Keys]]) -> str:
    """One parse of each document gives every field, as text."""

    def pointer(keys: Keys) -> str:
        return literal("".join("/" + key.replace("~", "~0").replace("/", "~1") for key in keys))

    every = [keys for own in paths.values() for keys in own]
    pointers = ", ".join(map(pointer, every))
    picks = {
        name: "coalesce(" + ", ".join(f"found[{every.index(keys) + 1}]" for keys in own) + ")"
        for name, own in paths.items()
    }
    unwrapped = (
        f"""case when starts_with({pick}, '{{"$') then coalesce("""
        f"""json_extract_string({pick}, '$.*')[1], {pick}) else {pick} end as {identifier(name)}"""
        for name, pick in picks.items()
    )
    return (
        f"select {', '.join(unwrapped)}, "
        f"if(starts_with(json, '{{'), null, coalesce(json::varchar, '')) as {identifier(BROKEN)} "
        f"from (select json, json_extract_string(json, [{pointers}]) as found "
        f"from {documents})"
    )


def _with_broken_lines(
    name: str, path: Path, layout: str, batches: pa.RecordBatchReader, reading: Reading
) -> Iterator[pa.RecordBatch]:
    """DuckDB gives NULL for a malformed line, whose text is then fetched from the file."""
    with path.open(encoding="utf-8", errors="replace", newline="\n") as stream:
        lines = enumerate(line for line in stream if line.strip())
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
