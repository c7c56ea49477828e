"""Runs SQL, written in DuckDB's dialect, over lake files."""
