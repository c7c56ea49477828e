"""dlt from Postgres into Delta with connectorx, its fastest backend: URL FOLDER.

It follows `updated_at` and merges by key, so it sees no delete and no late commit.
"""

import os
import sys

url, folder = sys.argv[1:]
os.environ |= {"RUNTIME__DLTHUB_TELEMETRY": "false", "DLT_DATA_DIR": f"{folder}/dlt"}

import dlt  # noqa: E402
from dlt.sources.sql_database import sql_table  # noqa: E402

is_first = not os.path.exists(f"{folder}/lake")
orders = sql_table(
    url.replace("postgresql:", "postgresql+psycopg2:"),
    "orders",
    backend="connectorx",
    backend_kwargs={"conn": url, "return_type": "arrow_stream"},
    chunk_size=500_000,
    # Without a key here, it does not hash the rows at the cursor's edge.
    incremental=dlt.sources.incremental("updated_at", primary_key=(), range_start="open"),
)
orders.apply_hints(table_format="delta", write_disposition="append" if is_first else "merge")
destination = dlt.destinations.filesystem(f"{folder}/lake")
dlt.pipeline("shop", destination=destination, dataset_name="shop").run(orders)
