from contextlib import closing
from unittest.mock import patch

import pyarrow as pa

from lake_platform.domains.taxi.trips import clean_taxi_trips
from lake_platform.engines.duckdb_session import DuckDbSession
from lake_platform.lake.store import Folder
from lake_platform.tables.transform import sql_file


def test_the_trips_search_for_shared_routes_sorts_instead_of_grouping(tmp_path):
    """The engine knows the query by its text, so a new sqlglot could lose the fast way unnoticed."""
    sql = sql_file(clean_taxi_trips.sql_folder / "clean_taxi_trips.sql")
    steps = sql.steps("result", {"service": "green", "source_month": "2024-01"}, {})
    [search] = [step for step in steps if step.name == "shared_routes"]
    with closing(DuckDbSession(Folder(str(tmp_path)), tmp_path, 1, 100)) as session:
        session.attach_arrow("routed", pa.table({"route": [5, -7, None, 5, None, 9, -7, 5]}))
        with patch.object(session, "_repeats", wraps=session._repeats) as sorting:
            session.materialize(search.name, search.query)
        assert session.rows("from shared_routes order by 1") == [(-7,), (5,)]
    assert sorting.called
