import pytest

from lake_platform_tests.conftest import require_program
from lake_platform_tests.harness.browser import chromium


@pytest.fixture(scope="module")
def browser():
    """One for a module, since each visitor has cookies, a cache and a clock of their own."""
    require_program("chromium")
    with chromium() as launched:
        yield launched
