"""A Dagster data platform. The names below are all that a domain of your own needs."""

from lake_platform.declarations.columns import (
    BIGINT,
    BOOLEAN,
    DATE,
    FLOAT,
    INT,
    TEXT,
    TIMESTAMP,
    Column,
    decimal,
    text,
)
from lake_platform.declarations.domain import Domain
from lake_platform.declarations.question import Question
from lake_platform.declarations.source import Source
from lake_platform.declarations.table import Check, Layer, Rds, Reference, Table, Warehouse

__all__ = [
    "BIGINT",
    "BOOLEAN",
    "DATE",
    "FLOAT",
    "INT",
    "TEXT",
    "TIMESTAMP",
    "Check",
    "Column",
    "Domain",
    "Layer",
    "Question",
    "Rds",
    "Reference",
    "Source",
    "Table",
    "Warehouse",
    "decimal",
    "text",
]
