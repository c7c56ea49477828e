"""Removing for good: rows by `lake erase`, and what is no longer declared by `lake drop`."""
