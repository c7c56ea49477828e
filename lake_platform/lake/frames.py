"""Rows for pandas."""

from typing import Any


def as_frame(rows: Any) -> Any:
    """Arrow-backed, so that integers with gaps stay integers and money stays exact."""
    import pandas as pd

    return rows.to_pandas(types_mapper=pd.ArrowDtype)
