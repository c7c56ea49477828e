"""A Dagster data platform. The names below are all that a domain needs, built in or your own."""

from importlib import import_module
from typing import TYPE_CHECKING

from lake_platform.connectors.api import Api, Since
from lake_platform.connectors.database import Database
from lake_platform.connectors.function import Records
from lake_platform.connectors.paging import Paging
from lake_platform.declarations.columns import (
    BIGINT,
    BOOLEAN,
    DATE,
    FLOAT,
    INT,
    TEXT,
    TIMESTAMP,
    Column,
    DataType,
    arrow_schema,
    category,
    decimal,
    one_of,
    text,
)
from lake_platform.declarations.domain import Domain
from lake_platform.declarations.errors import (
    BadInputError,
    MisfitError,
    NotPublishedError,
    UsageError,
)
from lake_platform.declarations.folding import folded
from lake_platform.declarations.partitions import Day, Month, Partitioning, group_of, period_of
from lake_platform.declarations.question import Parameter, Question, Value
from lake_platform.declarations.remote import Offer, Remote
from lake_platform.declarations.setting import Setting
from lake_platform.declarations.source import Source
from lake_platform.declarations.table import (
    Check,
    Fetch,
    Layer,
    Lookup,
    Rds,
    Reference,
    Table,
    Warehouse,
)
from lake_platform.settings import Settings
from lake_platform.sources.remotes import (
    Connections,
    HttpFile,
    HttpPartitions,
    http_offer,
)

__all__ = [
    "BIGINT",
    "BOOLEAN",
    "DATE",
    "FLOAT",
    "INT",
    "TEXT",
    "TIMESTAMP",
    "Api",
    "BadInputError",
    "Check",
    "Column",
    "Connections",
    "DataType",
    "Database",
    "Day",
    "Domain",
    "Fetch",
    "HttpFile",
    "HttpPartitions",
    "Layer",
    "Lookup",
    "MisfitError",
    "Month",
    "NotPublishedError",
    "Offer",
    "Paging",
    "Parameter",
    "Partitioning",
    "Question",
    "Rds",
    "Records",
    "Reference",
    "Remote",
    "Setting",
    "Settings",
    "Since",
    "Source",
    "Table",
    "UsageError",
    "Value",
    "Warehouse",
    "arrow_schema",
    "category",
    "decimal",
    "folded",
    "group_of",
    "http_offer",
    "one_of",
    "period_of",
    "text",
]

# These need Arrow or an engine, so each is imported when it is asked for.
_HEAVY = {
    "InputFile": "readers.files",
    "Reading": "readers.reading",
    "as_utf8": "readers.text",
    "fixed_width": "readers.fixed_width",
    "query": "notebook",
    "query_offer": "readers.offers",
    "read_delimited": "readers.delimited",
}

if TYPE_CHECKING:
    from lake_platform.notebook import query as query
    from lake_platform.readers import fixed_width as fixed_width
    from lake_platform.readers.delimited import read_delimited as read_delimited
    from lake_platform.readers.files import InputFile as InputFile
    from lake_platform.readers.offers import query_offer as query_offer
    from lake_platform.readers.reading import Reading as Reading
    from lake_platform.readers.text import as_utf8 as as_utf8
else:

    def __getattr__(name: str) -> object:
        if name not in _HEAVY:
            raise AttributeError(f"lake_platform has no name {name}")
        module = import_module(f"{__name__}.{_HEAVY[name]}")
        return module if _HEAVY[name].endswith(f".{name}") else getattr(module, name)
