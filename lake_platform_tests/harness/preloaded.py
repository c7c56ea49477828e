"""Imported once by the fork server, so that each run to kill starts warm."""

from importlib import import_module

from lake_platform.domains import BUILT_IN

for module in (
    *(f"lake_platform.domains.{name}" for name in BUILT_IN),
    "lake_platform.cli.main",
    "lake_platform.cli.summary",
    "lake_platform.build.staging",
    "chardet",
    "pandas",
    "pyarrow.dataset",
    "pytest",
    "sqlglot.dialects.duckdb",
):
    import_module(module)
