"""A team's own databases, APIs and functions, as rows for a replica in bronze."""
