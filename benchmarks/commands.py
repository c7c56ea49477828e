"""Every domain and everyday command, embedded and then on S3 and Postgres on loopback.

On the real inbox that is named, or else on samples.
"""

import sys
from collections.abc import Mapping
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.timing import LAKE, WORK, measure
from lake_platform.domains import BUILT_IN
from lake_platform_tests.harness.servers import S3, Postgres

COMMANDS = [
    ["--help"],
    ["demo"],
    *(["run", domain] for domain in BUILT_IN),
    ["run", "dashboard"],
    ["run"],
    ["query", "select count(*), sum(total_amount) from trip"],
    ["ask", "hottest-country"],
    ["status"],
]


def time_commands(title: str, env: Mapping[str, str]) -> None:
    print(title)
    WORK.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=WORK) as folder:
        inbox = Path(sys.argv[1]).resolve() if sys.argv[1:] else Path(folder, ".lake/demo/inbox")
        for words in COMMANDS:
            seconds, megabytes = measure(
                [*LAKE, *words], Path(folder), {"LAKE_INBOX": str(inbox), **env}
            )
            command = " ".join(words)[:27]
            print(f"  lake {command:<27} {seconds:7.2f} s {megabytes:7,.0f} MB", flush=True)


if __name__ == "__main__":
    time_commands("Embedded", {})
    with S3() as s3, Postgres() as postgres:
        databases = dict.fromkeys(["LAKE_RDS_URL", "LAKE_WAREHOUSE_URL"], postgres.url())
        time_commands("On S3 and Postgres", s3.env | databases | {"LAKE_URL": s3.new_prefix()})
