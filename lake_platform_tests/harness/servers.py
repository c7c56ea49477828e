"""Real MongoDB, Postgres and S3 (SeaweedFS) on loopback. `make services` runs this module."""

import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from urllib.parse import quote

PASSWORD = "p@ss/w%rd-of-the-tests"
"""With every character that has a meaning in a URL."""
AWS = {
    "AWS_ACCESS_KEY_ID": "LOOPBACKACCESSKEY",
    "AWS_SECRET_ACCESS_KEY": "loopback/secret+key",
    "AWS_DEFAULT_REGION": "us-east-1",
    "AWS_EC2_METADATA_DISABLED": "true",
}
_INSTALLED = Path(__file__).parents[2] / ".servers" / "bin"


def find_program(name):
    debian = sorted(Path("/usr/lib/postgresql").glob("*/bin"))
    return shutil.which(
        name, path=os.pathsep.join(map(str, [_INSTALLED, os.environ["PATH"], *debian, "/usr/sbin"]))
    )


def free_ports(count):
    with ExitStack() as stack:
        return [
            stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1]
            for _ in range(count)
        ]


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


class Server:
    program = ""
    user = None

    def __init__(self):
        self.folder = Path(tempfile.mkdtemp(prefix=f"lake-{self.program}-"))
        self.port, *self.other_ports = free_ports(8)
        self.process = None

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.kill()
        shutil.rmtree(self.folder, ignore_errors=True)

    def start(self):
        command = [find_program(self.program), *map(str, self.arguments())]
        with (self.folder / "log").open("ab") as log:
            self.process = subprocess.Popen(
                command,
                stdout=log,
                stderr=log,
                cwd=self.folder,
                user=self.user,
                env=os.environ | AWS,
                start_new_session=True,
            )
        deadline = time.monotonic() + 120
        while not (is_listening(self.port) and self.is_ready()):
            if self.process.poll() is not None or time.monotonic() > deadline:
                raise RuntimeError((self.folder / "log").read_text()[-2000:])
            time.sleep(0.1)

    def kill(self):
        with suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()

    def is_ready(self):
        return True


class Mongo(Server):
    program = "mongod"

    @property
    def url(self):
        return f"mongodb://127.0.0.1:{self.port}"

    def arguments(self):
        return [
            "--dbpath",
            self.folder,
            "--bind_ip",
            "127.0.0.1",
            "--port",
            self.port,
            "--nounixsocket",
            "--wiredTigerCacheSizeGB",
            2,
        ]


class ReplicaSet(Mongo):
    """Of one member."""

    def arguments(self):
        return [*super().arguments(), "--replSet", "lake"]

    def is_ready(self):
        from pymongo import MongoClient

        with MongoClient(self.url, directConnection=True) as client:
            state = client.admin.command("hello")
            if "setName" not in state:
                members = [{"_id": 0, "host": f"127.0.0.1:{self.port}"}]
                client.admin.command("replSetInitiate", {"_id": "lake", "members": members})
            return state["isWritablePrimary"]


class Postgres(Server):
    program = "postgres"
    # Postgres refuses to run as root.
    user = "nobody" if os.geteuid() == 0 else None

    def __init__(self):
        super().__init__()
        (self.folder / "password").write_text(PASSWORD)
        if self.user:
            shutil.chown(self.folder, self.user)
        initdb = Path(find_program(self.program)).with_name("initdb")
        options = [
            "-U",
            "lake",
            # This means SCRAM, except for a role whose password is stored as MD5.
            "--auth-host=md5",
            "--auth-local=scram-sha-256",
            "--pwfile",
            "password",
            "-E",
            "UTF8",
            "--no-locale",
            "--no-sync",
        ]
        subprocess.run(
            [initdb, *options, "data"],
            cwd=self.folder,
            user=self.user,
            check=True,
            capture_output=True,
        )

    def url(self, database="postgres"):
        return f"postgresql://lake:{quote(PASSWORD, safe='')}@127.0.0.1:{self.port}/{database}"

    def arguments(self):
        # Without fsync (-F), only a crash of the machine loses data, not one of the server.
        return ["-D", "data", "-h", "127.0.0.1", "-p", self.port, "-k", "", "-F"]

    def kill(self):
        """As a crash does, but with its workers, which are in sessions of their own."""
        self.process.send_signal(signal.SIGQUIT)
        self.process.wait()

    def is_ready(self):
        import psycopg2

        with suppress(psycopg2.OperationalError):
            return bool(self.execute("select 1"))

    @contextmanager
    def connection(self, database="postgres"):
        import psycopg2

        with closing(psycopg2.connect(self.url(database))) as connection:
            connection.autocommit = True
            yield connection.cursor()

    def execute(self, sql, database="postgres"):
        with self.connection(database) as cursor:
            cursor.execute(sql)
            return cursor.fetchall() if cursor.description else None

    def new_database(self):
        name = f"lake_{os.urandom(4).hex()}"
        self.execute(f"create database {name}")
        return name


class S3(Server):
    program = "weed"
    bucket = "lake"

    @property
    def env(self):
        return AWS | {"AWS_ENDPOINT_URL": f"http://127.0.0.1:{self.port}"}

    def arguments(self):
        names = [
            "master.port",
            "master.port.grpc",
            "volume.port",
            "volume.port.grpc",
            "filer.port",
            "filer.port.grpc",
            "s3.port.grpc",
        ]
        return [
            *(
                "server",
                "-dir=.",
                "-ip=127.0.0.1",
                "-ip.bind=127.0.0.1",
                "-s3",
                f"-s3.port={self.port}",
            ),
            *(f"-{name}={port}" for name, port in zip(names, self.other_ports, strict=True)),
            *(
                "-master.telemetry=false",
                "-master.peers=none",
                "-s3.port.iceberg=0",
                "-volume.max=100",
                "-master.volumeSizeLimitMB=1024",
            ),
        ]

    def client(self):
        import boto3
        from botocore.config import Config

        return boto3.client(
            "s3",
            endpoint_url=self.env["AWS_ENDPOINT_URL"],
            region_name=AWS["AWS_DEFAULT_REGION"],
            aws_access_key_id=AWS["AWS_ACCESS_KEY_ID"],
            aws_secret_access_key=AWS["AWS_SECRET_ACCESS_KEY"],
            config=Config(retries={"max_attempts": 0}),
        )

    def is_ready(self):
        from botocore.exceptions import BotoCoreError, ClientError

        client = self.client()
        with suppress(BotoCoreError, ClientError):
            client.create_bucket(Bucket=self.bucket)
        with suppress(BotoCoreError, ClientError):
            return bool(client.put_object(Bucket=self.bucket, Key="ready", Body=b"yes"))

    def new_prefix(self):
        return f"s3://{self.bucket}/{os.urandom(4).hex()}"


if __name__ == "__main__":
    if missing := [
        kind.program for kind in (Mongo, Postgres, S3) if not find_program(kind.program)
    ]:
        raise SystemExit(f"Not installed: {', '.join(missing)}. `make servers` installs them.")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with Mongo() as mongo, Postgres() as postgres, S3() as s3, suppress(KeyboardInterrupt):
        settings = s3.env | {
            "LAKE_URL": f"s3://{s3.bucket}/lake",
            "LAKE_MONGO_URL": mongo.url,
            "LAKE_RDS_URL": postgres.url(postgres.new_database()),
            "LAKE_WAREHOUSE_URL": postgres.url(postgres.new_database()),
            "LAKE_DAGSTER_DB_URL": postgres.url(postgres.new_database()),
        }
        print("# Paste these into another shell. Ctrl-C stops the servers and deletes their data.")
        print("\n".join(f"export {name}={value}" for name, value in settings.items()), flush=True)
        signal.pause()
