"""Where builds of the site lie, and the link whose one rename makes a new build the site."""

import json
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from lake_platform.lake.ids import new_id
from lake_platform.settings import Settings

ASSET = "dashboard"
RECORD = "build.json"


def site_folder(settings: Settings) -> Path:
    return settings.home / "dashboard" / "site"


def record_of(folder: Path) -> dict[str, Any]:
    """What a build, or one domain's folder in it, was made from. Empty if there is none."""
    try:
        record: dict[str, Any] = json.loads((folder / RECORD).read_bytes())
    except (FileNotFoundError, ValueError):
        return {}
    return record


@contextmanager
def new_build(settings: Settings) -> Iterator[Path]:
    """An empty folder, which becomes the site if the block ends well. One is built at a time."""
    from filelock import FileLock

    site = site_folder(settings)
    builds = site.with_name("builds")
    builds.mkdir(parents=True, exist_ok=True)
    with FileLock(site.with_name("build.lock")):
        # The build before stays for one more round, since a web server may be reading from it.
        before, draft = site.resolve(), builds / new_id()
        draft.mkdir()
        try:
            yield draft
            link = draft.with_suffix(".link")
            link.symlink_to(draft.relative_to(site.parent), target_is_directory=True)
            if site.is_dir() and not site.is_symlink():
                # Copying a home can turn the link into a folder.
                shutil.rmtree(site)
            link.replace(site)
        finally:
            for old in set(builds.iterdir()) - {before, site.resolve()}:
                old.unlink() if old.is_symlink() else shutil.rmtree(old, ignore_errors=True)
