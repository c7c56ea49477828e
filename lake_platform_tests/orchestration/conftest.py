import pytest
from dagster._core.storage.defs_state.base import set_defs_state_storage


@pytest.fixture(autouse=True)
def no_instance_left_over():
    """Dagster keeps a global that outlives the instance of an earlier test."""
    with set_defs_state_storage(None):
        yield
