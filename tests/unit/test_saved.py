"""A saved result that is damaged gives a message, and no traceback."""

import pytest

import consift
from consift.simulation import small_table


@pytest.fixture(scope="module")
def result():
    return consift.compare(small_table(), 1, targets="q30", models="linear", resampling="kfold")


@pytest.mark.parametrize("name", ["result.json", "table.npz", "held_out.json"])
@pytest.mark.parametrize("content", [b"", b"[]", b"\xff no such file"])
def test_a_damaged_file(result, tmp_path, name, content):
    result.save(tmp_path)
    assert consift.Result.load(tmp_path).to_dict() == result.to_dict()
    (tmp_path / name).write_bytes(content)
    with pytest.raises(consift.InputError, match="is damaged"):
        consift.Result.load(tmp_path)


def test_a_damaged_archive(result):
    content = result.to_bytes()
    for damaged in (content[:-100], content[:100] + bytes(50) + content[150:]):
        with pytest.raises(consift.InputError, match="is damaged"):
            consift.Result.from_bytes(damaged)
