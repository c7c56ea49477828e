"""Redshift, provisioned or Serverless. It copies the lake's Parquet files from S3 itself."""

import json
import uuid
from contextlib import suppress
from typing import Any
from urllib.parse import urlsplit

import pyarrow as pa
import redshift_connector

from lake_platform.declarations.table import Table
from lake_platform.errors import LakeError, UsageError
from lake_platform.lake.load import Load
from lake_platform.resources import aws
from lake_platform.serving.database import Cursor, Database
from lake_platform.serving.ddl import REDSHIFT
from lake_platform.sqltext import identifiers, literal

_PORT = 5439


class Redshift(Database):
    dialect = REDSHIFT

    def _connect(self) -> Any:
        if self._lake.store.is_local:
            raise LakeError(f"Redshift ({self._setting}) loads from S3. Set LAKE_URL to s3://...")
        return redshift_connector.connect(**self.login())

    def login(self) -> dict[str, Any]:
        """With no password in the URL, AWS issues one for the caller's IAM identity."""
        url = self._url.requiring_tls()
        address, mode = urlsplit(f"//{url.location}"), url.options.get("sslmode", "disable")
        login = {
            "host": url.host,
            "port": address.port or _PORT,
            "database": address.path.strip("/") or "dev",
            "ssl": mode != "disable",
            "sslmode": "verify-ca" if mode == "verify-ca" else "verify-full",
            "application_name": "lake_platform",
        }
        if url.password:
            return login | {"user": url.user, "password": url.password}
        name, *rest = url.host.split(".")
        login |= {"iam": True, "region": rest[1] if rest[3:] else aws.region()}
        if "redshift-serverless" in rest:
            return login | {"is_serverless": True, "serverless_work_group": name}
        if not url.user:
            raise UsageError(f"{self._setting} needs a user, as in redshift://user@host/database.")
        return login | {"cluster_identifier": url.options.get("cluster", name), "db_user": url.user}

    def _state_of(self, error: Exception) -> str | None:
        if not isinstance(error, redshift_connector.Error):
            return None
        fields = error.args[0] if error.args and isinstance(error.args[0], dict) else {}
        # Redshift reports a serialization conflict as an internal error with this number.
        return "40001" if fields.get("M", "").startswith("1023") else str(fields.get("C", "08"))

    def _lock(self, cursor: Cursor, name: str) -> None:
        """As the first statement, so that the transaction sees what the last load committed.

        Readers never touch this table. Locking theirs would hold them up for the whole COPY.
        """
        cursor.execute(f"lock {self._loads}")

    def _replace_rows(
        self, cursor: Cursor, table: Table, name: str, load: Load, delete: str
    ) -> None:
        """COPY goes by position, so it fills a temporary table shaped like the files."""
        store, token = self._lake.store, uuid.uuid4().hex
        columns = {column.name: column for column in table.columns}
        shape = ", ".join(self.dialect.column(columns[column]) for column in load.columns)
        entries = [
            {"url": store.uri(file.path), "mandatory": True, "meta": {"content_length": file.size}}
            for file in load.files
        ]
        manifest = f"{self._lake.table(table).record_folder(load.id)}/redshift.manifest"
        store.write(manifest, json.dumps({"entries": entries}).encode())
        role = self._settings.redshift_iam_role
        cursor.execute(f"create temporary table staging_{token} ({shape})")
        try:
            cursor.execute(
                f"copy staging_{token} from {self.dialect.text(store.uri(manifest))} "
                f"iam_role {literal(role) if role else 'default'} format as parquet manifest"
            )
        except redshift_connector.Error as error:
            with suppress(IndexError, TypeError, KeyError):
                error.args[0]["M"] += " (SYS_LOAD_ERROR_DETAIL has more.)"
            raise
        cursor.execute(f"lock {name}")
        cursor.execute(delete)
        listed = identifiers(load.columns)
        cursor.execute(f"insert into {name} ({listed}) select {listed} from staging_{token}")

    def _result(self, cursor: Cursor) -> pa.Table:
        names = [column[0] for column in cursor.description]
        rows = cursor.fetchall()
        return pa.Table.from_arrays(
            [pa.array([row[n] for row in rows]) for n in range(len(names))], names
        )
