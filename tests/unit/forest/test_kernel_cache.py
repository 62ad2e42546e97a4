"""Whatever state numba's cache is in, a process starts."""

import os
import tempfile
from pathlib import Path

import numba
import numpy as np
import pytest

from consift.models.forest.compiled import EntryPoint

NOBODY = 65534


def start():
    """Call a small kernel as a new process would. Return how often it came from the cache."""

    def increment(values):
        values[0] += 1

    entry, values = EntryPoint(increment), np.zeros(1)
    entry(values)
    assert values[0] == 1
    return entry._dispatcher.stats.cache_hits.total()


@pytest.fixture
def cache(monkeypatch):
    # Only its owner can enter pytest's temporary folder.
    with tempfile.TemporaryDirectory() as folder:
        monkeypatch.setattr(numba.config, "CACHE_DIR", folder)
        assert [start(), start()] == [0, 1]
        yield next(Path(folder).iterdir())


@pytest.mark.parametrize("size", [0, 40])
@pytest.mark.parametrize("pattern", ["*.nbi", "*.nbc"])
def test_a_file_that_was_cut_short_is_written_again(cache, pattern, size):
    os.truncate(next(cache.glob(pattern)), size)
    assert [start(), start()] == [0, 1]


@pytest.mark.parametrize(("pattern", "hits"), [("*.lock", [1, 1]), ("*", [0, 1])])
def test_files_of_another_user_do_not_stop_a_start(cache, pattern, hits):
    (cache / "kernel.lock").touch()
    for path in cache.glob(pattern):
        path.chmod(0)
    for folder in (cache, cache.parent):
        folder.chmod(0o777)
    user = os.geteuid()
    os.seteuid(user or NOBODY)  # root may open anything
    try:
        assert [start(), start()] == hits
    finally:
        os.seteuid(user)
