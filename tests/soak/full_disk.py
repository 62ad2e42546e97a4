"""A store on a small file system of its own, which really fills up. Needs root, to mount it.

pytest tests/soak/full_disk.py
"""

import io
import subprocess
from contextlib import suppress

import pytest
import requests

from consift.service.store import Store
from consift.service.store.backup import restore_store
from tests.integration.jobs import braked, wait_for_progress
from tests.integration.stack import CONSIFT, comparable


@pytest.fixture
def disk(stack):
    stack.data_dir.mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=16m", "tmpfs", stack.data_dir], check=True)
    yield stack.data_dir
    stack.kill_all()
    subprocess.run(["umount", stack.data_dir], check=True)


def fill(path):
    with suppress(OSError), path.open("ab", buffering=0) as file:
        while True:
            file.write(bytes(4096))


def test_a_full_disk_is_named_and_loses_nothing(disk, stack, table_path):
    def upload(size):
        table = b"x,y\n" + b"1.5,20.25\n" * (size // 10)
        return requests.post(f"{server.url}/v1/datasets", files={"table": table})

    server = stack.server("--concurrency", 2)
    large = upload(4_000_000).headers["Location"]
    stack.brake.touch()
    job = server.client.submit(table_path, **braked())
    wait_for_progress(job)

    fill(disk / "other")
    refusal = upload(6_000_000)
    assert (refusal.status_code, "is full" in refusal.json()["detail"]) == (507, True)
    assert "is full" in job.status()["waiting"]
    assert server.get("/readyz").status_code == 503

    server.kill()
    fill(disk / "other")
    server.start()
    server.wait_until_serving()
    assert job.status()["status"] == "running"
    fill(disk / "other")
    assert requests.delete(server.url + large).status_code == 204
    stack.brake.unlink()

    assert comparable(job.result(60)) == comparable(stack.in_process(table_path, **braked()))


def test_a_piped_backup_needs_no_room_in_the_temporary_folder(disk, stack, tmp_path):
    store = Store(tmp_path / "store")
    upload = store.uploads.add("larger than the disk", bytes(20_000_000))
    command = [*CONSIFT, "backup", "-", "--data-dir", store.database.location]

    backup = subprocess.check_output(command, env=stack.env | {"TMPDIR": str(disk)})

    restore_store(io.BytesIO(backup), tmp_path / "restored")
    assert Store(tmp_path / "restored").uploads.get(upload.id) == upload
