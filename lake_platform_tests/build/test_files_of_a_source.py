"""Ordinary things done to an inbox lose no row and double none."""

import gzip
import io
import shutil
import zipfile

import pytest

from lake_platform_tests.harness.own import Own, rows


@pytest.fixture
def own(tmp_path):
    return Own(tmp_path)


def load(own, name, content, *options, status=0):
    own.put(f"orders/{name}", content)
    return own("run", "orders", *options, status=status)


def test_a_failing_second_table_blames_no_file(own):
    own.put("orders/a.csv", rows(1))
    load(own, "b.csv", rows(2))
    shutil.rmtree(own.inbox)
    second = 'Table(name="again", layer=Layer.SILVER, description="", columns=columns)'
    own.declare(more=f"tables.append({second})")
    own.write("again.sql", "select id, amont from raw_orders")
    own.fails("run", "orders")
    own.write("again.sql", "select id, amount from raw_orders")
    own("run", "orders")
    assert own.ids() == own.ids("again") == [1, 2]


def test_archiving_a_file_asks_and_the_answer_keeps_its_rows(own):
    load(own, "jan.csv", rows(1, 2))
    (own.inbox / "orders" / "jan.csv").unlink()
    asked = load(own, "feb.csv", rows(3, 4), status=1).stderr
    assert "accumulates=True" in asked
    assert "accumulates=False" in asked
    assert own.ids() == [1, 2]
    own.declare("accumulates=True")
    own("run", "orders")
    assert own.ids() == [1, 2, 3, 4]


def test_new_rows_under_an_old_name_ask(own):
    own.declare("accumulates=True")
    load(own, "export.csv", rows(1, 2))
    assert "rename it" in load(own, "export.csv", rows(3, 4), status=1).stderr
    (own.inbox / "orders" / "export.csv").rename(own.inbox / "orders" / "later.csv")
    own("run", "orders")
    assert own.ids() == [1, 2, 3, 4]


def test_a_copy_that_is_packed_or_saved_again_counts_once(own):
    load(own, "a.csv", rows(1, 2))
    own.put("orders/b.csv", rows(1, 2).replace("\n", "\r\n"))
    assert "a copy of a.csv" in load(own, "a.csv.gz", gzip.compress(rows(1, 2).encode())).output
    assert own.ids() == [1, 2]


@pytest.mark.parametrize("names", [("a.csv", "a.csv.gz"), ("a.csv.gz", "a.csv")])
def test_a_packed_copy_does_not_bring_corrected_rows_back(own, names):
    for name in names:
        load(own, name, gzip.compress(rows(1, 2).encode()) if "gz" in name else rows(1, 2))
    assert "a.csv.gz (an edition that" in load(own, "a.csv", rows(1, 2, 3)).output
    load(own, "b.csv", rows(4))
    assert own.ids() == [1, 2, 3, 4]


def zipped(**files):
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        for name, text in files.items():
            archive.writestr(f"{name}.csv", text)
    return content.getvalue()


def test_no_packed_copy_keeps_or_brings_back_forgotten_rows(own):
    own.declare("accumulates=False")
    own.put("orders/a.csv", rows(1))
    load(own, "bad.csv", rows(2))
    own.put("orders/a.csv.gz", gzip.compress(rows(1).encode()))
    load(own, "bad.csv.gz", gzip.compress(rows(2).encode()))
    assert "a copy of a.csv, whose rows stay" in own("forget", "a.csv.gz").stderr
    assert "Its copy bad.csv.gz is ignored too" in own("forget", "bad.csv").stderr
    assert "bad.zip (a copy of a forgotten file)" in load(own, "bad.zip", zipped(x=rows(2))).output
    said = load(own, "all.zip", zipped(x=rows(2), y=rows(3)), status=1).stderr
    assert "all.zip holds a copy of bad" in said
    load(own, "all.zip", zipped(y=rows(3)))
    assert own.ids() == [1, 3]
    own("forget", "--undo", "bad.csv")
    (own.inbox / "orders" / "bad.csv").unlink()
    own("run", "orders")
    assert own.ids() == [1, 2, 3]


def test_an_archive_with_more_than_the_corrected_or_forgotten_file_asks(own):
    load(own, "a.csv", rows(1, 2))
    load(own, "all.zip", zipped(a=rows(1, 2), b=rows(4)))
    assert "all.zip also holds a.csv" in own.fails("forget", "a.csv")
    said = load(own, "a.csv", rows(1, 2, 3), status=1).stderr
    assert "all.zip holds an earlier edition of a.csv" in said
    assert own.ids() == [1, 2, 4]


@pytest.mark.parametrize("archived_first", [True, False])
def test_an_archived_edition_beside_its_correction_asks(own, archived_first):
    own.declare("accumulates=True")
    load(own, "a.csv", rows(1, 2))
    if archived_first:
        (own.inbox / "orders" / "a.csv").unlink()
    deliveries = [("a.csv", rows(1, 2, 3)), ("old/kept.csv", rows(1, 2))]
    first, second = deliveries[::-1] if archived_first else deliveries
    load(own, *first)
    assert "lake forget old/kept.csv" in load(own, *second, status=1).stderr
    own("forget", "old/kept.csv")
    own("run", "orders")
    assert own.ids() == [1, 2, 3]


def test_forgetting_a_broken_reissue_keeps_the_good_edition(own):
    load(own, "a.csv", rows(1, 2))
    load(own, "a.csv", rows(1, 2, 3)[:-3], status=1)
    own("forget", "a.csv")
    own("run", "orders")
    assert own.ids() == [1, 2]


def test_rollback_follows_what_was_live(own):
    def amounts():
        return own.rows("select distinct amount from orders")

    load(own, "a.csv", rows(1, amount=1))
    load(own, "a.csv", rows(1, amount=666))
    own("rollback", "orders")
    assert "Rolled back, until new input or `lake run --force`: orders." in own("status").stdout
    load(own, "a.csv", rows(1, amount=2))
    assert "Rolled back" not in own("status").stdout
    assert amounts() == [(2,)]
    own("rollback", "orders")
    assert amounts() == [(1,)]


def test_a_header_alone_adds_nothing(own):
    own.put("orders/1.csv", rows())
    assert load(own, "2.csv", rows(5)).exit_code == 0
    assert own.ids() == [5]


def test_what_is_passed_over_is_named_until_it_is_declared(own):
    own.put("orders/_late.csv", rows(9))
    summary = load(own, "a.csv", "id,amount,discount\n1,1,5\n").output
    for told in (summary, own("status", status=None).output):
        assert "_late.csv" in told
        assert "discount" in told
    own.declare("takes_some_columns=True")
    own("run", "orders")
    assert "discount" not in own("status", status=None).output


def test_a_fraction_never_becomes_an_integer(own):
    own.write("orders.sql", "select id, amount * 0.4 as amount from raw_orders")
    assert "0.4" in load(own, "a.csv", rows(1), status=1).stderr


def test_rollback_to_files_that_are_gone_is_refused(own):
    load(own, "a.csv", rows(1))
    [first] = own.home.glob("lake/orders/processed/orders/data/*/*.parquet")
    own.put("orders/b.csv", rows(2))
    own("run", "orders", "--force")
    first.unlink()
    assert "Nothing changed" in own.fails("rollback", "orders")
    assert own.ids() == [1, 2]


@pytest.mark.parametrize(
    "emptied",
    ["processed/*/data/*/*", "processed/*/_loads/*/load.json", "raw/*/deliveries/**/*.json"],
)
def test_what_a_power_cut_empties_is_rebuilt(own, emptied):
    load(own, "a.csv", rows(1, 2))
    [file] = own.home.glob(f"lake/orders/{emptied}")
    file.chmod(0o644)
    file.write_bytes(b"")
    own("run", "orders")
    assert own.ids() == [1, 2]


def test_a_table_gains_its_first_timestamp(own):
    load(own, "a.csv", rows(1))
    own.declare(more='table.columns = [*columns, Column("seen", TIMESTAMP, nullable=True)]')
    own.write("orders.sql", "select id, amount, timestamp '2024-01-01' as seen from raw_orders")
    own("run", "orders")
    assert own.value("select year(seen) from orders") == 2024


def test_vacuum_passes_over_litter(own):
    load(own, "a.csv", rows(1))
    for folder in [path for path in (own.home / "lake").rglob("*") if path.is_dir()]:
        (folder / ".DS_Store").write_bytes(b"\0")
    own("vacuum", "--keep-days", 0)
    own("run", "orders")
    assert own.ids() == [1]


def test_a_broken_domain_stops_no_other_that_is_named(own):
    own.env["LAKE_DOMAINS"] = "orders,spoilt"
    own.declare(name="spoilt", table='key=["absent"]')
    own.put("orders/a.csv", rows(1))
    assert "absent" in own.fails("run", "spoilt", "orders")
    assert own.ids() == [1]
