"""Backups as files. tests/deploy/test_backup.py pipes them, beside a running service."""

import pytest
from click.testing import CliRunner

from consift.service.store import Store
from consift_services.cli.main import main


def consift(command, file, folder):
    return CliRunner().invoke(main, [command, str(file), "--data-dir", str(folder)])


@pytest.fixture
def store(tmp_path):
    opened = Store(tmp_path / "data")
    opened.uploads.add("kept.csv", b"a,b")
    return opened


def test_a_backup_of_an_open_store_is_private_and_restores_elsewhere(store, tmp_path):
    file = tmp_path / "monday.backup"

    assert consift("backup", file, store.database.folder).exit_code == 0
    assert consift("restore", file, tmp_path / "new").exit_code == 0

    assert Store(tmp_path / "new").uploads.page(9, 0) == store.uploads.page(9, 0)
    assert file.stat().st_mode & 0o077 == 0
    assert {path.name for path in tmp_path.iterdir()} == {"data", "new", file.name}


def test_a_backup_overwrites_nothing_and_names_a_folder_that_is_missing(store, tmp_path):
    folder = store.database.folder

    over_the_store = consift("backup", folder / "consift.db", folder)
    nowhere = consift("backup", tmp_path / "missing" / "monday.backup", folder)

    assert (over_the_store.exit_code, "already exists" in over_the_store.stderr) == (2, True)
    assert (nowhere.exit_code, "monday.backup: No such file" in nowhere.stderr) == (1, True)


def test_a_restore_leaves_a_backup_that_lies_beside_the_store(store):
    folder = store.database.folder
    consift("backup", folder / "consift.db.monday", folder)
    store.database.close()

    assert consift("restore", folder / "consift.db.monday", folder).exit_code == 0

    assert (folder / "consift.db.monday").exists()
