"""An exact copy of a Postgres table of 5 million rows and 11 columns, beside dlt.

python -m benchmarks.postgres [tenfold]
"""

import shutil
import sys
import tempfile
from itertools import count
from pathlib import Path

import psutil

from benchmarks.timing import LAKE, PEERS, WORK, Contender, compare, measure, peer_programs
from lake_platform_tests.harness.driver import Lake
from lake_platform_tests.harness.servers import Postgres

DLT = ["dlt[deltalake,sql-database]==1.31.0", "connectorx", "psycopg2-binary"]
TABLE = """
create table orders (id bigint not null, customer_id int not null, product_id int not null,
    status text not null, region text, quantity int, price numeric(10, 2), discount float8,
    note text, ordered_on date, updated_at timestamptz not null);
insert into orders select i, hashint4(i) & 1048575, hashint4(i + 1) & 8191,
    (array['new', 'paid', 'sent', 'done'])[1 + i % 4], 'region ' || i % 27, 1 + i % 9,
    (hashint4(i + 2) & 65535) / 100.0, i % 30 / 100.0,
    case when i % 3 = 0 then left(md5(i::text), 20) end,
    date '2014-01-01' + i / 13700, timestamptz '2014-01-01' + i * interval '6.3 s'
from generate_series(1, {}) as i;
alter table orders add primary key (id);
create index on orders (updated_at)"""
TOTALS = "select count(*), sum(quantity) from orders"


def server_seconds(postgres: Postgres) -> float:
    """The CPU time of its connections that have ended, and of their workers."""
    return sum(psutil.Process(postgres.process.pid).cpu_times()[2:4])


def main(postgres: Postgres, folder: Path, rows: int, with_peer: bool) -> None:
    postgres.execute(TABLE.format(rows))
    postgres.execute("vacuum analyze orders")
    postgres.execute("checkpoint")
    lake, theirs = Lake(folder / "ours", LAKE_SHOP_URL=postgres.url()), folder / "theirs"
    lake("new", "shop", postgres.url())
    env = lake.env | {"LAKE_DOMAINS_DIR": str(lake.folder / "domains")}
    commands = {"lake run": ([*LAKE, "run", "shop"], env, lake.home)}
    if with_peer:
        peer = [peer_programs("peers-postgres", DLT) / "python", PEERS / "postgres_dlt.py"]
        commands["dlt, connectorx into Delta"] = [*peer, postgres.url(), theirs], {}, theirs
    remainders = count(1)

    def change() -> None:
        postgres.execute(
            "update orders set quantity = quantity + 1, updated_at = now() "
            f"where id % 1000 = {next(remainders)}"
        )
        postgres.execute("vacuum orders")
        postgres.execute("checkpoint")

    def stage(title: str, before_each: str, rounds: int) -> None:
        def prepare(name: str) -> None:
            if before_each == "empty":
                shutil.rmtree(commands[name][2], ignore_errors=True)
            elif before_each == "change" and name == "lake run":
                change()

        timed = [
            Contender(n, c, e, before=lambda n=n: prepare(n)) for n, (c, e, _) in commands.items()
        ]
        compare(title, timed, rounds)
        for name, (command, variables, _) in commands.items():
            prepare(name)
            used = server_seconds(postgres)
            measure(command, folder, variables)
            print(f"  {name} costs the server {server_seconds(postgres) - used:.1f} s of CPU")
        assert lake.rows(TOTALS) == postgres.execute(TOTALS)

    rounds = 3 if with_peer else 1
    stage(f"The first load of {rows:,} rows", "empty", rounds)
    stage("After 0.1% of the rows changed", "change", rounds)
    stage("With no change", "nothing", rounds)


if __name__ == "__main__":
    WORK.mkdir(parents=True, exist_ok=True)
    with Postgres() as server, tempfile.TemporaryDirectory(dir=WORK) as scratch:
        is_tenfold = sys.argv[1:] == ["tenfold"]
        main(server, Path(scratch), 50_000_000 if is_tenfold else 5_000_000, not is_tenfold)
