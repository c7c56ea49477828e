"""Dagster's IO managers, one for each role: `lake`, `rds` and `warehouse`."""
