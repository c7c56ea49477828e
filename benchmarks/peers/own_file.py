"""A CSV or JSON lines file to Parquet, with its types inferred: duckdb|polars|dlt FILE."""

import os
import sys

tool, file = sys.argv[1:]
is_csv = file.endswith(".csv")
if tool == "duckdb":
    import duckdb

    duckdb.sql(f"set preserve_insertion_order = false; copy (from '{file}') to 'rows.parquet'")
elif tool == "polars":
    import polars as pl

    rows = pl.scan_csv(file, try_parse_dates=True) if is_csv else pl.scan_ndjson(file)
    if not is_csv:
        rows = rows.with_columns(
            pl.col("day").str.to_date(), pl.col("updated_at").str.to_datetime()
        )
    rows.sink_parquet("rows.parquet", compression="snappy")
else:
    os.environ |= {"RUNTIME__DLTHUB_TELEMETRY": "false", "DLT_DATA_DIR": "dlt"}
    import dlt
    from pyarrow import csv, json

    # As Arrow, which skips its normalizer.
    batches = csv.open_csv(file) if is_csv else json.open_json(file)
    sales = dlt.resource(iter(batches), name="sales", table_format="delta")
    lake = dlt.destinations.filesystem(f"{os.getcwd()}/lake")
    dlt.pipeline("own", destination=lake, dataset_name="shop").run(sales)
