import subprocess
import sys

import pytest

SCRIPT = """
import sys
from lake_platform.lean_imports import allow_lean_imports
if sys.argv[1] == "allowed":
    allow_lean_imports()
import lake_platform.readers.bson_documents, lake_platform.serving.postgres, pyarrow as pa
print("pandas" in sys.modules or "polars" in sys.modules)
import polars
print(pa.table({"n": [1]}).to_pandas().n.sum(), polars.Series([2]).sum())
"""


@pytest.mark.parametrize(("process", "imported"), [("allowed", "False"), ("a user's", "True")])
def test_drivers_go_without_dataframes_only_where_allowed_and_both_still_work(process, imported):
    output = subprocess.check_output([sys.executable, "-c", SCRIPT, process], text=True)
    assert output.split() == [imported, "1", "2"]
