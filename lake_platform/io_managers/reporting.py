"""Failures as Dagster gets to see them: recorded, and without secrets."""

from collections.abc import Callable, Sequence

import dagster as dg

from lake_platform.journal import Failure, Journal


def as_dagster_failure(failures: Sequence[Failure]) -> dg.Failure:
    return dg.Failure("\n".join(map(str, failures)), metadata={"traceback": failures[0].traceback})


def store_each(
    journal: Journal, asset: str, partitions: Sequence[str], store: Callable[[str], None]
) -> None:
    """One partition's failure does not stop the others."""
    failures = []
    for partition in partitions:
        try:
            store(partition)
            journal.succeed(asset, partition)
        except Exception as error:
            failures.append(journal.fail(asset, partition, error))
    # Outside the handler, or Dagster would log the original error, whose text may hold a password.
    if failures:
        raise as_dagster_failure(failures)
