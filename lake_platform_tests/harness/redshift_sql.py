"""Where Redshift differs from Postgres: what it lacks, how it reads types, and its COPY."""

import json
import re
import uuid
from collections import Counter

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import sqlglot
from adbc_driver_postgresql import dbapi
from botocore.exceptions import ClientError
from sqlglot import exp

ROLE = "arn:aws:iam::123456789012:role/lake-reader"
"""The one role that is attached to the stand-in, and its default."""

# The mean of integers is an integer.
SET_UP = "create schema redshift;" + "".join(
    f"""
    create function redshift.add(state {state}[], value {kind}) returns {state}[] strict
        language sql as 'select array[state[1] + value, state[2] + 1]';
    create or replace function redshift.mean(state {state}[]) returns {state}
        language sql as 'select state[1] / nullif(state[2], 0)';
    create aggregate redshift.avg({kind})
        (sfunc = redshift.add, stype = {state}[], finalfunc = redshift.mean, initcond = '{{0,0}}');
    """
    for kind, state in [("int", "int8"), ("int8", "int8"), ("numeric",) * 2, ("float8",) * 2]
)
SET_UP += """
    create function public.fnv_hash(value anyelement) returns int8 strict
        language sql as 'select hashtextextended(value::text, 0)';
"""

_LACKS = re.compile(
    r"filter\s*\(\s*where|on\s+conflict|create\s+(unique\s+)?index|\bcheck\s*\(|distinct\s+on\b"
    r"|\b(generate_series|string_agg|array_agg|unnest|make_date|regr_\w+|corr|pg_advisory\w+)\s*\("
    r"|\blateral\b|\breturning\b|\bas\s+materialized\b|\bcollate\b|set\s+transaction|create\s+trigger|^truncate"
    r"|\bas\s+(partition|raw|snapshot|offset|tag|percent|top|system|identity|delta|language)\b",
    re.IGNORECASE,
)
_QUOTED = re.compile(r"'(?:[^'\\]|''|\\.)*'|\"[^\"]*\"", re.DOTALL)
_COPY = re.compile(
    r"copy (\w+) from 's3://([^']+)' iam_role (?:default|'([^']+)') format as parquet manifest"
)
_FRAMED = (exp.Sum, exp.Avg, exp.Count, exp.Min, exp.Max, exp.FirstValue, exp.LastValue)
_PARQUET_TYPES = {
    "INT": pa.int32(),
    "BIGINT": pa.int64(),
    "DOUBLE PRECISION": pa.float64(),
    "BOOLEAN": pa.bool_(),
    "DATE": pa.date32(),
    "TIMESTAMP": pa.timestamp("us"),
    "VARCHAR": pa.string(),
    "DECIMAL": pa.decimal128,
}


class RefusedError(Exception):
    pass


class Session:
    def __init__(self, server, database):
        self._server, self._database = server, database
        self._columns, self._read_only = {}, False

    def translate(self, sql):
        if lacking := _LACKS.search(_QUOTED.sub("''", sql)):
            raise RefusedError(f"Redshift does not support {lacking[0]}")
        verb = sql.split()[0].lower()
        if verb == "commit" and self._server.conflicts:
            self._server.conflicts -= 1
            raise RefusedError("1023")
        if sql.startswith("alter table"):
            return _altering(sql)
        if verb == "copy":
            return self._copy(sql)
        if verb == "grant" or sql.startswith("alter default"):
            if " to role " not in sql:
                raise RefusedError("user does not exist")
            return sql.replace(" to role ", " to ")
        if verb in ("begin", "commit", "rollback"):
            self._read_only = "read only" in sql
        if verb in ("begin", "commit", "rollback", "set", "lock", "show", "explain"):
            return sql
        try:
            tree = sqlglot.parse_one(sql, "redshift")
        except sqlglot.ParseError as error:
            raise RefusedError(f"syntax error: {error.errors[0]['description']}") from None
        if isinstance(tree, exp.Create) and tree.kind == "TABLE":
            self._create_table(tree)
        self._refuse_unrunnable(tree)
        for window in tree.find_all(exp.Window):
            unframed = window.args.get("order") and not window.args.get("spec")
            if unframed and isinstance(window.this, _FRAMED):
                raise RefusedError("Aggregate window functions with ORDER BY need a frame clause")
        for size in tree.find_all(exp.DataTypeParam):
            if size.name.upper() == "MAX":
                size.set("this", exp.Literal.number(65535))
        for column in tree.find_all(exp.ColumnDef):
            _limit_bytes(column)
        for mean in list(tree.find_all(exp.Avg))[::-1]:
            mean.replace(exp.Anonymous(this="redshift.avg", expressions=[mean.this]))
        return tree.sql("postgres")

    def _refuse_unrunnable(self, tree):
        read = Counter(table.name for table in tree.find_all(exp.Table))
        # A CTE that is read twice goes into a work table.
        if self._read_only and any(read[cte.alias] > 1 for cte in tree.find_all(exp.CTE)):
            raise RefusedError("transaction is read-only")

    def _create_table(self, tree):
        """Keys are accepted and never enforced."""
        for ignored in list(
            tree.find_all(exp.PrimaryKey, exp.DistStyleProperty, exp.SortKeyProperty)
        ):
            ignored.pop()
        self._columns[tree.this.this.name] = list(tree.find_all(exp.ColumnDef))

    def _copy(self, sql):
        parts = _COPY.fullmatch(sql)
        if not parts:
            raise RefusedError("COPY of Parquet takes a manifest and IAM_ROLE, and nothing else")
        table, manifest, role = parts.groups()
        if role not in (None, ROLE):
            raise RefusedError(f"User is not authorized to assume IAM Role {role}")
        rows = pa.concat_tables(
            self._file(entry, self._columns[table])
            for entry in json.loads(self._download(manifest))["entries"]
        )
        copied = f"copy_{uuid.uuid4().hex}"
        url = self._server.postgres.url(self._database)
        with dbapi.connect(url, autocommit=True) as connection, connection.cursor() as cursor:
            cursor.adbc_ingest(copied, rows, db_schema_name="redshift")
        return f"insert into {table} select * from redshift.{copied}"

    def _file(self, entry, columns):
        content = self._download(entry["url"].removeprefix("s3://"))
        if not entry.get("mandatory") or entry["meta"]["content_length"] != len(content):
            raise RefusedError("A manifest entry needs mandatory and the right content_length")
        rows = pq.ParquetFile(pa.BufferReader(content)).read()
        if rows.num_columns != len(columns):
            raise RefusedError("Spectrum Scan Error: Unmatched number of columns")
        for values, column in zip(rows.columns, columns, strict=True):
            kind = column.kind.sql("postgres").partition("(")[0]
            sizes = [int(size.name) for size in column.kind.expressions]
            wanted = _PARQUET_TYPES[kind]
            if values.type != (wanted(*sizes) if kind == "DECIMAL" else wanted):
                raise RefusedError(f"Spectrum Scan Error: incompatible type for {column.name}")
            if kind == "VARCHAR" and (pc.max(pc.binary_length(values)).as_py() or 0) > sizes[0]:
                raise RefusedError(
                    f"Spectrum Scan Error: The length of the data column {column.name} is longer "
                    "than the length defined in the table"
                )
        return rows.rename_columns([f"c{n}" for n in range(len(columns))])

    def _download(self, location):
        bucket, _, key = location.partition("/")
        try:
            return self._server.s3.get_object(Bucket=bucket, Key=key)["Body"].read()
        except ClientError as error:
            raise RefusedError(f"S3ServiceException: {error}") from None


def _altering(sql):
    if re.search(r"alter column|add column .* not null", sql):
        raise RefusedError("ALTER COLUMN cannot run in a transaction, and NOT NULL needs a default")
    return "select 1" if " add primary key " in sql else sql


def _limit_bytes(column):
    """VARCHAR counts bytes, and TEXT or a bare VARCHAR holds 256."""
    if column.kind.is_type("text", "varchar"):
        sizes = column.kind.expressions
        size = int(sizes[0].name) if sizes else 256
        column.set("kind", exp.DataType.build(f"varchar({size})"))
        fits = sqlglot.condition(f'octet_length("{column.name}") <= {size}')
        column.append(
            "constraints", exp.ColumnConstraint(kind=exp.CheckColumnConstraint(this=fits))
        )
