"""Looks inside a file before it is taken into bronze."""

from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from lake_platform.declarations.columns import Column
from lake_platform.declarations.partitions import WHOLE
from lake_platform.declarations.remote import Offer
from lake_platform.declarations.source import Source
from lake_platform.lake import duck
from lake_platform.readers.files import InputFile
from lake_platform.readers.landing import land
from lake_platform.readers.reading import Reading

_MEMORY_MB = 512


def query_offer(offer: Offer, columns: Sequence[Column], sql: str) -> list[tuple[Any, ...]]:
    """`sql` reads these columns of the file's readable rows as `offered`."""
    source = Source(name="offered", description="", columns=columns, confidential=True)
    with (
        TemporaryDirectory() as folder,
        duck.connect(scratch := Path(folder), threads=1, memory_mb=_MEMORY_MB) as database,
    ):
        offer.save(scratch / "offer")
        file = InputFile(offer.name, scratch / "offer", scratch)
        rows = land([file], Reading(source, WHOLE, database, scratch)).typed
        database.execute(f"create view offered as from ({rows}) where not unreadable")
        return database.execute(sql).fetchall()
