"""Where analysts read: embedded DuckDB views, Postgres or Redshift."""
