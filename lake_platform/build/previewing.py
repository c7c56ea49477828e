"""A deployment to try a run on: it reads the lake, and writes to a folder of its own."""

import shutil
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from lake_platform.build.deployment import Deployment
from lake_platform.lake.preview import Overlay, PreviewLake


def preview_of(deployment: Deployment, folder: Path) -> tuple[Deployment, PreviewLake]:
    real = deployment.settings
    # What this home has seen of its inbox decides what is news.
    with suppress(FileNotFoundError):
        shutil.copytree(real.home / "seen", folder / "seen")
    settings = replace(real, home=folder, engine="duckdb", rds_url=None, warehouse_url=None)
    preview = deployment.reopened(
        replace(settings, url=real.lake_location, inbox=real.inbox_location)
    )
    preview.store = Overlay(deployment.store, folder / "lake")
    preview.lake = lake = PreviewLake(preview.store)
    return preview, lake
