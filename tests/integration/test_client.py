"""`Client`, and the commands that use it."""

import json
import os
import re
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import consift
from consift.client import ServerError
from consift.result import Result
from consift_services.cli.main import main
from tests.integration.jobs import QUICK, braked, planted_table, wait_for_progress, with_model
from tests.integration.stack import comparable, free_port


def test_a_dataframe_gives_the_same_result_as_in_process(server):
    table = planted_table(40, 4)
    table = table.assign(
        x0=table.x0 * np.pi,
        small=table.x2.astype("float32") / 3,
        grade=pd.Categorical([1, 2, 3, None] * 10),
        coated=[True, False] * 20,
        count=pd.array([1, None, 3, 7, 2] * 8, "Int64"),
        maker=["Acme", "=1+1", None, "Acme", "<b>"] * 8,
        made=pd.date_range("2020-01-01", periods=8).repeat(5),
        note=[1, "two"] * 20,
    ).rename(columns={"x3": 3})
    table.index = [f"batch {number // 2}" for number in range(40)]
    spec = QUICK | {"targets": table.columns[[4, 5]], "ignore": "note", "seed": np.int64(3)}

    result = server.client.submit(table, **spec).result(60)

    expected = consift.select(table, n_jobs=1, **spec)
    assert comparable(result) == comparable(expected)
    assert result.dataset.digest == expected.dataset.digest
    pd.testing.assert_frame_equal(result.predict(table), expected.predict(table))


def test_a_position_as_a_key_is_not_taken_for_a_column_named_by_that_number(server):
    table = planted_table(40, 4)
    table.insert(0, "site", [1, 2] * 20)
    table["0"] = [1] * 30 + [2] * 10

    def rows(where):
        return server.client.submit(table, **QUICK, where=where).result(60)["data"]["rows"]

    assert [rows({0: 1}), rows({np.int64(0): 1}), rows({"0": 1})] == [20, 20, 30]


def test_errors_arrive_as_the_library_raises_them(server, table_path):
    with pytest.raises(consift.InputError, match="Did you mean") as refusal:
        server.client.submit(table_path, targets=["y11"])
    assert refusal.value.field == "targets"
    with pytest.raises(consift.InputError, match="by its name"):
        server.client.submit(table_path, targets=["y1"], final_model=consift.ExtraTrees())
    with pytest.raises(ServerError, match="There is no"):
        server.client.job("../datasets").status()
    with pytest.raises(ServerError, match="does not answer"):
        consift.Client(f"127.0.0.1:{free_port()}", patience=0).jobs()


def test_waiting_survives_a_restart_of_the_server(stack, table_path):
    server = stack.server("--concurrency", 1)
    stack.brake.touch()
    job = server.client.submit(table_path, **braked())
    with pytest.raises(TimeoutError):
        job.result(timeout=0)
    wait_for_progress(job)
    server.freeze()
    os.waitpid(server.popen.pid, os.WUNTRACED)  # until all its threads have stopped
    with pytest.raises(TimeoutError, match="does not answer"):
        job.result(timeout=0)
    server.thaw()

    with ThreadPoolExecutor(1) as thread:
        waiting = thread.submit(job.result, 120)
        assert server.stop() == 0
        stack.brake.unlink()
        server.start()

    assert {"x0", "x1"} <= set(waiting.result().selected)


def test_submit_status_and_cancel(server, table_path, tmp_path):
    def consift_command(*arguments, spec=None):
        if spec:
            (tmp_path / "job.json").write_text(json.dumps(spec))
            arguments += ("--job", tmp_path / "job.json")
        return CliRunner().invoke(main, list(map(str, arguments)), env={"CONSIFT_URL": server.url})

    done = consift_command("submit", table_path, "--json", "--out", tmp_path / "out", spec=QUICK)
    endless = consift_command("submit", table_path, spec=with_model("sleeping", seconds=1))
    job_id = endless.stdout.strip()

    assert json.loads(done.stdout) == Result.load(tmp_path / "out").to_dict()
    assert "100%" in done.stderr
    assert re.match(f"{job_id} +(queued|running) .* planted.csv", consift_command("status").stdout)
    assert "cancelled" in consift_command("cancel", job_id).stdout
    assert json.loads(consift_command("status", job_id, "--json").stdout)["status"] == "cancelled"
    assert consift_command("status", job_id, "--wait").exit_code == 1
    assert consift_command("submit", table_path, "--targets", "nothing").exit_code == 2


def test_a_job_is_found_by_its_label_and_run_again(server, table_path):
    first = server.client.submit(table_path, **QUICK, label="Erste Größe", ignore="x0")

    second = server.client.run_again(first.id, label="zweite Größe", ignore=None, seed=np.int64(1))

    assert "x0" in second.result(60).selected
    assert [job["id"] for job in server.client.jobs(search="größe")] == [second.id, first.id]
    listed = CliRunner().invoke(main, ["status", "--search", "erste", "--url", server.url]).stdout
    assert re.fullmatch(f"{first.id} .* Erste Größe .*\n", listed)
