"""The dbt project's SQL with no orchestration: a month at a time, into Parquet."""

import re
import sys
from pathlib import Path

import duckdb

inbox = Path(sys.argv[1])
models = Path(__file__).parent / "dbt_taxi" / "models"
connection = duckdb.connect(config={"preserve_insertion_order": False})


def model(name, trips=""):
    sql = re.sub(r'{{ ref\("(\w+)"\) }}', r"\1", (models / f"{name}.sql").read_text())
    return sql.replace('{{ env_var("INBOX") }}', str(inbox)).replace(
        '{{ env_var("TRIPS") }}', str(trips)
    )


connection.execute(f"create table zones as {model('zones')}")
for file in sorted(inbox.glob("taxi_trips/*.parquet")):
    connection.execute(f"create or replace view source_trips as {model('source_trips', file)}")
    for name in ("rejects", "trips", "trip_cube"):
        connection.execute(f"copy ({model(name)}) to '{name}-{file.name}'")
        connection.execute(f"create or replace view {name} as from '{name}-{file.name}'")
    assert connection.sql("select count(*) = count(distinct trip_id) from trips").fetchall()[0][0]
