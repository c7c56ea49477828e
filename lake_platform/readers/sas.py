"""SAS7BDAT data sets, plain or compressed. Only the declared columns are decoded."""

import uuid
from collections.abc import Iterator

import polars as pl
import pyarrow as pa
from polars_readstat import ScanReadstat

from lake_platform.declarations.columns import Column
from lake_platform.declarations.errors import BadInputError
from lake_platform.readers.files import InputFile
from lake_platform.readers.headings import locate_columns
from lake_platform.readers.reading import BATCH_ROWS, Reading

_DAYS_FROM_1960_TO_1970 = 3653


def read_sas(file: InputFile, reading: Reading) -> Iterator[pa.RecordBatch]:
    # The library goes by the suffix, which a file in bronze or from an archive lacks.
    link = reading.scratch / f"{uuid.uuid4().hex}.sas7bdat"
    link.symlink_to(file.path.resolve())
    try:
        scan = ScanReadstat(str(link), preserve_order=True, batch_size=BATCH_ROWS)
        yield from _batches(file, scan, reading)
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, RuntimeError) as error:
        raise BadInputError(f"{file.name} is a truncated or damaged SAS file.") from error


def _batches(file: InputFile, scan: ScanReadstat, reading: Reading) -> Iterator[pa.RecordBatch]:
    headings, promised = list(scan.schema), scan.metadata["row_count"]
    places = locate_columns(file.name, headings, reading)
    wanted = [
        _as_declared(column, headings[places[column.name]], scan.schema)
        for column in reading.source.columns
        if column.name in places
    ]
    rows = 0
    for frame in scan.df.select(wanted).collect_batches(chunk_size=BATCH_ROWS):
        rows += len(frame)
        yield from frame.to_arrow(compat_level=pl.CompatLevel.newest()).to_batches()
    # The library stops at the end of the file without complaint.
    if rows != promised:
        raise BadInputError(
            f"{file.name} is truncated: it holds {rows:,} of the {promised:,} rows in its header."
        )


def _as_declared(column: Column, heading: str, schema: pl.Schema) -> pl.Expr:
    """SAS stores a date as a count of days, which only a display format marks as a date."""
    values = pl.col(heading)
    if column.type.is_number and schema[heading] == pl.Date:
        values = values.cast(pl.Int32) + _DAYS_FROM_1960_TO_1970
    return values.alias(column.name)
