import pytest

from lake_platform_tests.harness.changing import Sales
from lake_platform_tests.serving.conftest import redshift  # noqa: F401


@pytest.fixture
def sales(tmp_path):
    return Sales(tmp_path)
