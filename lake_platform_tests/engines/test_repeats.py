import numpy as np
import pytest

from lake_platform.engines import repeats


@pytest.mark.parametrize("held_bytes", [2**30, 2000])
def test_repeats_are_found_whether_or_not_they_fit_in_memory(tmp_path, monkeypatch, held_bytes):
    monkeypatch.setattr(repeats, "_HELD_BYTES", held_bytes)
    values = np.random.default_rng(1).integers(0, 2**64, 5000, dtype=np.uint64)
    values[[0, 1, 2]] = 0, 2**56, 2**64 - 1
    values[[4999, 2500, 3, 4000]] = values[[0, 1, 2, 77]]
    found = repeats.repeats(np.split(values, 50), tmp_path)
    assert found.tolist() == sorted(values[[0, 1, 2, 77]].tolist())
