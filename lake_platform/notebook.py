"""The lake from a notebook or a script, without Dagster."""

from __future__ import annotations

from datetime import datetime
from typing import TYPE_CHECKING

from lake_platform.build.deployment import Deployment
from lake_platform.domains import load_catalog
from lake_platform.lake.frames import as_frame
from lake_platform.reading.answers import moment_of
from lake_platform.settings import Settings

if TYPE_CHECKING:
    import pandas as pd


def query(sql: str, *, as_of: str | datetime | None = None) -> pd.DataFrame:
    """What `lake query` would answer, with the settings of the environment and `.env`."""
    settings = Settings.load()
    with Deployment(settings, load_catalog(settings)).embedded.result(
        sql, moment_of(as_of)
    ) as rows:
        return as_frame(rows.to_arrow_table())
