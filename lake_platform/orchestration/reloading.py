"""What has changed on disk since Dagster loaded the domains, or since `lake ui` started."""

import os
import sys
from dataclasses import fields
from pathlib import Path

from lake_platform.build.deployment import Deployment
from lake_platform.lake.ids import digest
from lake_platform.orchestration.home import ENV_FILE_VARIABLE
from lake_platform.settings import Settings, read_env_file

# They decide no table's rows.
_PASSED_OVER = {"page.py", "charts", "questions", "tests"}


def read_new_variables() -> None:
    """Those of domains, as `lake new` adds to .env.

    Changed values and the platform's own settings wait for a restart, or a file that is switched
    to another deployment would join its sources or its warehouse to this lake.
    """
    if file := os.environ.get(ENV_FILE_VARIABLE):
        own = {f"LAKE_{setting.name.upper()}" for setting in fields(Settings)}
        for name, text in read_env_file(Path(file)).items():
            if text and name.startswith("LAKE_") and name not in own:
                os.environ.setdefault(name, text)


class LoadedCode:
    def __init__(self, platform: Deployment) -> None:
        self._folders = set() if platform.settings.demo else {platform.settings.domains_dir}
        for domain in platform.catalog.domains.values():
            self._folders |= {domain.sql_folder, *map(Path, sys.modules[domain.package].__path__)}
        self._loaded = self._on_disk()

    def reload_request(self) -> str | None:
        """A run would use the new code, half edited or not, under the old plan."""
        changed = sorted({file for file, _ in self._loaded ^ self._on_disk()})
        if not changed:
            return None
        return (
            f"{changed[0]} has changed since Dagster loaded it. Nothing is launched until you "
            "choose Reload definitions."
        )

    def _on_disk(self) -> set[tuple[Path, str]]:
        return {
            (file, digest(file.read_bytes().hex()))
            for folder in self._folders
            for file in folder.rglob("[!.]*")
            if file.suffix in (".py", ".sql", ".csv")
            and _PASSED_OVER.isdisjoint(file.relative_to(folder).parts)
        }
