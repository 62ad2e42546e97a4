"""The real server's defaults and refusals. Every request here goes to loopback."""

import http.client
import json
import resource
import socket
import sys
import zipfile

import psutil
import pytest
import requests

from consift import InputError
from consift.client import Client, ServerError
from consift.reading import limits
from tests.integration.jobs import QUICK, braked, wait_for_progress
from tests.integration.stack import wait_until


def test_by_default_it_listens_on_loopback_only(server):
    sockets = psutil.Process(server.popen.pid).net_connections()

    assert [s.laddr.ip for s in sockets if s.status == psutil.CONN_LISTEN] == ["127.0.0.1"]


def test_it_does_not_start_on_the_network_without_secrets(stack):
    open_api = stack.run("serve", "--host", "0.0.0.0", "--port", 0)
    open_broker = stack.run("worker", "--broker", "redis://broker.invalid")

    assert (open_api.returncode, open_broker.returncode) == (2, 2)
    assert "needs a token" in open_api.stderr
    assert "needs a password" in open_broker.stderr
    assert not (stack.folder / "consift-data").exists()


def test_the_server_of_the_demo_heeds_no_variables_of_another_and_closes_its_store(
    stack, table_path
):
    others = {"CONSIFT_TOKEN": "sesame", "CONSIFT_BROKER": "not a URL", "CONSIFT_STORE": "nor this"}
    code = (
        "import time, consift, consift_services.cli.role_commands as roles\n"
        "with roles.serving('--port', '0', '--concurrency', '1') as service:\n"
        "    print('Jobs:', consift.Client(service.url).jobs())\n"
        f"    consift.Client(service.url).submit({str(table_path)!r}, **{QUICK}).wait()\n"
        "print('Closed', flush=True); time.sleep(60)"
    )

    demo = stack.start([sys.executable, "-c", code], "demo", others)

    demo.wait_for_log(r"(?s)Jobs: \[\].*Closed")
    # Windows cannot delete a folder in which a file is open.
    assert not [f for p in demo.family() for f in p.open_files() if "consift-data" in f.path]


def test_secrets_are_checked_and_never_logged(stack, table_path):
    redis = stack.redis(password="hunter2")
    health_file = stack.folder / "alive"
    worker = stack.worker(redis, 1, "--health-file", health_file)
    server = stack.server(token="sesame", env={"CONSIFT_BROKER": redis.url})
    mistaken = stack.run("worker", "--broker", redis.url.replace("hunter2", "hunter22"))

    assert server.client.submit(table_path, **QUICK).result(60).selected
    with pytest.raises(ServerError, match="needs its token"):
        Client(server.url, "sesame2").jobs()
    with socket.create_connection(("127.0.0.1", server.url.rpartition(":")[2])) as raw:
        raw.sendall(b"GET / HTTP/1.1\r\nAuthorization Bearer sesame\r\n\r\n")
        malformed = raw.makefile().read()
    shown = server.get("/v1/cluster").text + server.get("/metrics").text + malformed
    redis.kill()
    for process in (server, worker):
        process.wait_for_log("Waiting for the broker")

    assert health_file.exists()
    assert (mistaken.returncode, "refused the password" in mistaken.stderr) == (2, True)
    assert "application/problem+json" in malformed
    for secret in ("hunter2", "sesame"):
        assert secret not in stack.logs() + mistaken.stderr + shown
    assert (worker.stop(), server.stop()) == (0, 0)


def test_too_large_an_upload_is_refused_before_it_is_sent(server):
    connection = http.client.HTTPConnection(server.url.removeprefix("http://"), timeout=60)
    connection.request("POST", "/v1/jobs", headers={"Content-Length": str(10**10)})
    response = connection.getresponse()

    assert response.status == 413
    assert "100 MB (--max-upload-mb)" in json.load(response)["detail"]


def test_tables_past_a_limit_are_refused_under_a_memory_cap_and_a_full_disk_loses_nothing(
    stack, table_path
):
    server = stack.server("--concurrency", 1, "--max-upload-mb", 50)
    stack.brake.touch()
    job = server.client.submit(table_path, **braked())
    wait_for_progress(job)

    server.limit_memory(700_000_000)
    for table, limit in oversized_tables(stack.folder):
        with pytest.raises(InputError, match=limit):
            server.client.submit(table, targets=["y"])

    # To SQLite, a cap on the size of files is a disk that has filled up.
    server.limit(resource.RLIMIT_FSIZE, lambda _: (10_000, resource.RLIM_INFINITY))
    upload = requests.post(f"{server.url}/v1/datasets", files={"table": table_path.read_bytes()})
    assert (upload.status_code, "is full" in upload.json()["detail"]) == (507, True)
    large = requests.post(f"{server.url}/v1/datasets", files={"table": bytes(5_000_000)})
    assert (large.status_code, "temporary folder" in large.json()["detail"]) == (507, True)
    server.wait_for_log("Jobs are paused. The disk that holds the store is full")
    assert job.status()["status"] == "running"

    server.limit(resource.RLIMIT_FSIZE, lambda _: (resource.RLIM_INFINITY,) * 2)
    stack.brake.unlink()
    assert {"x0", "x1"} <= set(job.result(60).selected)
    wait_until(lambda: server.get("/readyz").ok)


def oversized_tables(folder):
    yield bytes(51_000_000), "--max-upload-mb"
    yield b"x,y\n" + b"1,2\n" * (limits.ROWS + 1), "rows, and the limit is"
    names = ",".join(f"x{n}" for n in range(60_000)).encode()
    yield names + b",y\n" + (b"1," * 60_000 + b"2\n") * 3, "columns, and the limit is"
    rows = (f"{n % 7},kind {n % 299},class {n % 100}\n" for n in range(320_000))
    yield "".join(["x,kind,y\n", *rows]).encode(), "--max-cells"
    path = folder / "swollen.xlsx"
    with (
        zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as workbook,
        workbook.open("xl/worksheets/sheet1.xml", "w") as sheet,
    ):
        for _ in range(limits.UNPACKED_BYTES // 10_000_000 + 1):
            sheet.write(bytes(10_000_000))
    yield path, "unpacks to more than the limit"
