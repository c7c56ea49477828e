"""Every client of S3 gets the credentials, region and endpoint that boto3 finds."""

import pytest

from lake_platform_tests.harness.aws import Aws
from lake_platform_tests.harness.ticks import Daemon
from lake_platform_tests.serving.shop import Shop


@pytest.fixture
def shop(tmp_path, s3):
    shop = Shop(tmp_path)
    shop.env |= {"LAKE_URL": s3.new_prefix(), "LAKE_DOMAINS_DIR": str(tmp_path / "domains")}
    return shop


@pytest.mark.parametrize("region", ["us-east-1", "sa-east-1"])
def test_a_profile_with_an_endpoint_reaches_a_bucket_in_any_region(shop, s3, region):
    with Aws(s3, shop.folder, region) as aws:
        shop.env |= aws.env
        shop("doctor")
        shop.load("2020-01", [1])
        shop.deliver("2020-02", [2])
        daemon = Daemon(shop)
        assert [len(daemon.tick("inbox_sensor")) for _ in range(3)] == [0, 1, 0]
        shop("status")
        assert shop.served() == [("2020-01", 1), ("2020-02", 2)]


def test_credentials_that_expire_during_a_run_are_renewed(shop, s3):
    with Aws(s3, shop.folder, lifetime=25) as aws:
        shop.env |= aws.env
        for month in range(1, 5):
            shop.deliver(f"2020-0{month}", [month])
        shop("run", "shop")
        assert len(aws.keys_used) > 4
        assert shop.value("select sum(id) from sale") == 10


@pytest.mark.parametrize(
    ("forbidden", "probe"), [("PUT .*_delta_log", "delta"), ("GET .*/sales/2020", "inbox")]
)
def test_doctor_finds_what_only_one_client_is_refused(shop, s3, forbidden, probe):
    shop.env["LAKE_INBOX"] = s3.new_prefix()
    key = f"{shop.env['LAKE_INBOX'].split('/', 3)[3]}/sales/2020-01.csv"
    s3.client().put_object(Bucket=s3.bucket, Key=key, Body=b"id")
    with Aws(s3, shop.folder) as aws:
        shop.env |= aws.env
        aws.forbidden = forbidden
        lines = shop("doctor", status=1).stdout.splitlines()
    assert [line.split()[1] for line in lines if line.startswith("FAILED")] == [probe]
    assert "issued-" not in "".join(lines)


def test_mistaken_credentials_are_named_and_not_shown(shop, s3):
    shop.env |= s3.env | {"AWS_SESSION_TOKEN": "pasted-token\r"}
    said = shop.fails("status")
    assert ("AWS_SECRET_ACCESS_KEY" in said, "pasted-token" in said) == (True, False)
    with Aws(s3, shop.folder) as aws:
        shop.env |= aws.env
        (shop.folder / "keys.json").write_text("{")
        assert "The AWS profile team gives no credentials" in shop.fails("status")
