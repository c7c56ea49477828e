import pytest

from lake_platform_tests.harness.redshift import Redshift
from lake_platform_tests.serving.shop import Shop


@pytest.fixture(scope="session")
def redshift(postgres, s3):
    with Redshift(postgres, s3) as stand_in:
        yield stand_in


@pytest.fixture
def shop_on(request, tmp_path):
    """`shop_on("postgres")` is a small lake whose warehouse is of that kind."""

    def build(kind):
        if kind == "embedded":
            return Shop(tmp_path)
        server = request.getfixturevalue(kind)
        shop = Shop(tmp_path, request.getfixturevalue("postgres"), server.new_database())
        shop.env["LAKE_WAREHOUSE_URL"] = server.url(shop.database)
        if kind == "redshift":
            shop.move_to(request.getfixturevalue("s3"))
        return shop

    return build


@pytest.fixture(params=["embedded", "postgres", "redshift"])
def shop(request, shop_on):
    return shop_on(request.param)


@pytest.fixture(params=["postgres", "redshift"])
def database_shop(request, shop_on):
    return shop_on(request.param)
