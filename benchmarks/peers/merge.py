"""dlt's merge of a CSV file, as Arrow, which skips its normalizer: delta|duckdb FOLDER FILE."""

import os
import sys

kind, folder, file = sys.argv[1:]
os.environ |= {"RUNTIME__DLTHUB_TELEMETRY": "false", "DLT_DATA_DIR": f"{folder}/dlt"}

import dlt  # noqa: E402
from pyarrow import csv  # noqa: E402

os.makedirs(folder, exist_ok=True)
if kind == "delta":
    destination, more = dlt.destinations.filesystem(f"{folder}/lake"), {"table_format": "delta"}
else:
    destination, more = dlt.destinations.duckdb(f"{folder}/lake.duckdb"), {}
sales = dlt.resource(
    [csv.read_csv(file)], name="sales", primary_key="id", write_disposition="merge", **more
)
dlt.pipeline(kind, destination=destination, dataset_name="shop").run(sales)
