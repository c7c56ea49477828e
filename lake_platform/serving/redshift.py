"""Redshift, provisioned or Serverless. It copies the lake's Parquet files from S3 itself."""

import json
import socket
import struct
import uuid
from collections.abc import Collection, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pyarrow as pa
import redshift_connector

from lake_platform.declarations.columns import INT, Column
from lake_platform.declarations.errors import LakeError, UsageError
from lake_platform.declarations.table import Table
from lake_platform.lake import aws
from lake_platform.lake.load import ORIGIN, DataFile
from lake_platform.lake.sqltext import identifier, identifiers, literal, literals
from lake_platform.lake.store import Folder
from lake_platform.lake.waiting import CONNECT_SECONDS
from lake_platform.serving.cursor import Cursor, rows_of
from lake_platform.serving.database import Database
from lake_platform.serving.ddl import REDSHIFT, partition_rows, qualified
from lake_platform.serving.difference import Rows
from lake_platform.serving.schema import Schema

_PORT = 5439
_SEALS = "_lake_seals"
# Firewalls drop a connection that is silent during a long COPY. The values are AWS's advice.
_KEEPALIVE = {"tcp_keepalive_idle": 200, "tcp_keepalive_interval": 200, "tcp_keepalive_count": 5}
_COPY_ADVICE = (
    "SYS_LOAD_ERROR_DETAIL may say more. The bucket must be in Redshift's region, and the role "
    "in LAKE_REDSHIFT_IAM_ROLE, or else Redshift's default role, must be allowed to read it"
)


class Redshift(Database):
    dialect = REDSHIFT

    def check(self) -> None:
        """Also copies one row, because Redshift reads S3 with a role of its own."""
        import pyarrow.parquet as pq

        super().check()
        with TemporaryDirectory() as scratch, self._session() as cursor:
            pq.write_table(pa.table({"n": pa.array([1], pa.int32())}), file := Path(scratch, "n"))
            probe = Rows(Folder(scratch), [DataFile("n", file.stat().st_size, 1)], ["n"])
            self._copy(cursor, [Column("n", INT)], probe)

    def _connect(self) -> Any:
        if self._lake.store.is_local:
            raise LakeError(f"Redshift ({self._setting}) loads from S3. Set LAKE_URL to s3://...")
        login = self.login()
        try:
            # The driver's only time-out would also cut off a long COPY.
            socket.create_connection((login["host"], login["port"]), CONNECT_SECONDS).close()
        except OSError as error:
            raise self._failure("08", f"it cannot be reached: {error}") from error
        with aws.calling(f"The IAM login to Redshift at {self.url}"):
            if login.get("iam"):
                names = "access_key_id", "secret_access_key", "session_token"
                login |= dict(zip(names, aws.keys(), strict=True))
            connection = redshift_connector.connect(**login, **_KEEPALIVE)
        connection.autocommit = True
        return connection

    def login(self) -> dict[str, Any]:
        """With no password in the URL, AWS issues one for the caller's IAM identity."""
        url = self.url.requiring_tls()
        mode = url.options.get("sslmode", "disable")
        login = {
            "host": url.host,
            "port": url.port or _PORT,
            "database": url.database or "dev",
            "ssl": mode != "disable",
            "sslmode": "verify-ca" if mode == "verify-ca" else "verify-full",
            "application_name": "lake_platform",
        }
        if url.password:
            return login | {"user": url.user, "password": url.password}
        # <cluster or workgroup>.<id>.<region>.redshift[-serverless].amazonaws.com
        name, *rest = url.host.split(".")
        region = rest[1] if "amazonaws" in rest[3:] else aws.region()
        login |= {"iam": True, "ssl": True, "region": region}
        if workgroup := url.options.get("workgroup", "redshift-serverless" in rest and name):
            return login | {"is_serverless": True, "serverless_work_group": workgroup}
        if not url.user:
            raise UsageError(f"{self._setting} needs a user, as in redshift://user@host/database.")
        return login | {"cluster_identifier": url.options.get("cluster", name), "db_user": url.user}

    def _diagnose(self, error: Exception) -> tuple[str, str] | None:
        # The driver lets the socket's errors through, and unpacks a reply that never came.
        if isinstance(error, ConnectionError | TimeoutError | struct.error):
            return "08", f"the connection failed: {error}"
        if not isinstance(error, redshift_connector.Error):
            return None
        fields = error.args[0] if error.args else None
        if not isinstance(fields, dict):
            return "08", str(error)
        cause = ". ".join(fields[part] for part in "MDH" if part in fields)
        # A serialization conflict comes as an internal error with this number.
        return "40001" if cause.startswith("1023") else fields["C"], cause

    def _lock(self, cursor: Cursor, served_name: str) -> None:
        """As the first statement, so that the transaction sees what the last load committed.

        Readers never touch this table. Locking theirs would hold them up for the whole COPY.
        """
        cursor.execute(f"lock {self._loads}")

    def _seal(self, cursor: Cursor, table: Table, partitions: Collection[str] | None) -> None:
        """Redshift has no triggers, so each partition's checksum is kept."""
        assert table.serve
        seals, own = qualified(self._schema, _SEALS), literal(table.serve.name)
        cursor.execute(
            f"create table if not exists {seals} (table_name varchar(64) not null, "
            "partition_key varchar(256) not null, row_sum bigint not null)"
        )
        which = "" if partitions is None else f" and partition_key in ({literals(partitions)})"
        cursor.execute(f"delete from {seals} where table_name = {own}{which}")
        if partitions is None:
            partitions = self._records(cursor, [table.serve.name])[table.serve.name]
        checksum = self._checksum(cursor, table.serve.name)
        for key in partitions:
            cursor.execute(
                f"insert into {seals} select {own}, {literal(key)}, {checksum} "
                f"from {self._name_of(table)} where {partition_rows(table, key)}"
            )

    def _unsealed(self, cursor: Cursor, names: Collection[str]) -> list[str]:
        if _SEALS not in Schema(cursor, self.dialect, self._schema).owners():
            return list(names)

        def is_sealed(name: str) -> bool:
            [(found, kept)] = rows_of(
                cursor,
                f"select found, kept from (select {self._checksum(cursor, name)} as found "
                f"from {qualified(self._schema, name)}) as f cross join "
                f"(select sum(row_sum) as kept from {qualified(self._schema, _SEALS)} "
                f"where table_name = {literal(name)}) as k",
            )
            return bool(found == kept)

        return [name for name in names if not is_sealed(name)]

    def _checksum(self, cursor: Cursor, name: str) -> str:
        """A sum over rows, so that the partitions' add up to the table's."""
        columns = Schema(cursor, self.dialect, self._schema).columns(name)
        hashes = (f"cast(nvl(fnv_hash({identifier(c)}), 0) as varchar)" for c in sorted(columns))
        return f"nvl(sum(mod(fnv_hash({' || '.join(hashes)}), 1000000007)), 0)"

    def _replace_rows(self, cursor: Cursor, table: Table, delete: str, come: Sequence[Rows]) -> int:
        name, inserts = self._name_of(table), []
        for rows in come:
            listed = identifiers(column for column in rows.columns if column != ORIGIN.name)
            staging = self._stage(cursor, table, rows)
            inserts.append(f"insert into {name} ({listed}) select {listed} from {staging}")
        cursor.execute(f"lock {name}")
        deleted = cursor.execute(delete).rowcount if delete else 0
        for insert in inserts:
            cursor.execute(insert)
        return int(deleted)

    def _stage(self, cursor: Cursor, table: Table, rows: Rows) -> str:
        columns = [ORIGIN if name == ORIGIN.name else table.column(name) for name in rows.columns]
        return self._copy(cursor, columns, rows)

    def _copy(self, cursor: Cursor, columns: Sequence[Column], rows: Rows) -> str:
        store, folder = self._lake.store, f"_scratch/{uuid.uuid4().hex}"
        try:
            entries = []
            for file in rows.files:
                if rows.store is not store:
                    store.put(Path(rows.store.uri(file.path)), f"{folder}/{file.path}")
                url = store.uri(file.path if rows.store is store else f"{folder}/{file.path}")
                entries.append(
                    {"url": url, "mandatory": True, "meta": {"content_length": file.size}}
                )
            store.write(manifest := f"{folder}/manifest", json.dumps({"entries": entries}).encode())
            return self._copy_listed(cursor, columns, manifest)
        finally:
            store.delete(folder)

    def _copy_listed(self, cursor: Cursor, columns: Sequence[Column], manifest: str) -> str:
        """COPY goes by position, so it fills a temporary table that is shaped like the files."""
        store, staging = self._lake.store, f"staging_{uuid.uuid4().hex}"
        role, text = self._settings.redshift_iam_role, self.dialect.text
        shape = ", ".join(map(self.dialect.column, columns))
        cursor.execute(f"create temporary table {staging} ({shape})")
        try:
            cursor.execute(
                f"copy {staging} from {text(store.uri(manifest))} "
                f"iam_role {text(role) if role else 'default'} format as parquet manifest"
            )
        except redshift_connector.ProgrammingError as error:
            state, cause = self._diagnose(error) or ("", "")
            raise self._failure(state, f"{cause[:400]}. {_COPY_ADVICE}") from error
        return staging

    def _fetch(self, cursor: Cursor, sql: str) -> pa.Table:
        cursor.execute(sql)
        names = [column[0] for column in cursor.description]
        rows = cursor.fetchall()
        return pa.Table.from_arrays(
            [pa.array([row[n] for row in rows]) for n in range(len(names))], names
        )
