"""`consift run` and `consift demo` as a user starts them."""

import json
import os
import re
import signal
import subprocess
import sys
from functools import partial

import pytest
import requests
from click.testing import CliRunner

import consift
from consift.simulation import dissolution_table
from consift_services.cli.main import main

COMMAND = [sys.executable, "-m", "consift_services"]


def run(*arguments):
    return subprocess.run([*COMMAND, *map(str, arguments)], capture_output=True, text=True)


@pytest.fixture
def tablets(tmp_path):
    table, truth = dissolution_table(120)
    table = table[truth["planted"] + truth["times"] + truth["targets"]]
    table.rename(columns={"dissolved_1": "Q, 10 min"}).to_csv(tmp_path / "t.csv", index=False)
    return tmp_path / "t.csv"


TARGETS = ["--targets", '"Q, 10 min",dissolved_2, dissolved_3']


def test_run_prints_a_summary_and_writes_what_predict_reads(tablets, tmp_path):
    done = run(
        "run", tablets, *TARGETS, "--metric", "f2", "--outer-folds", 2, "--out", tmp_path / "o"
    )
    assert done.returncode == 0, done.stderr
    assert re.match(
        r"(?s)Confirmed beyond chance: .*of 13 features are selected\..*\nOn held-out", done.stdout
    )
    assert "100%" in done.stderr
    assert "<html" in (tmp_path / "o/report.html").read_text("utf-8")
    assert list((tmp_path / "o").glob("*.xlsx"))
    assert len(consift.Result.load(tmp_path / "o").predict(tablets)) == 120


QUICK = ["--search", "forward", "--model", "linear", "--outer-folds", "0", "--jobs", "1"]


def test_a_console_that_lacks_a_letter_costs_no_result(tablets, tmp_path):
    table = consift.read_table(tablets).rename(columns={"dissolved_2": "d50 μm"})
    table.to_csv(tablets, index=False)
    arguments = ["run", tablets, "--targets", "d50 μm", "--keep", "dissolved_3", *QUICK]
    done = subprocess.run(
        [*COMMAND, *arguments, "--out", tmp_path / "μ"],
        capture_output=True,
        env=os.environ | {"PYTHONIOENCODING": "cp1252"},
    )
    assert done.returncode == 0, done.stderr
    assert consift.Result.load(tmp_path / "μ").data["targets"] == ["d50 μm"]


def test_a_result_that_cannot_be_saved_is_printed_and_keeps_its_checkpoint(tablets, tmp_path):
    (tmp_path / "o/report.html").mkdir(parents=True)
    arguments = ["run", str(tablets), *TARGETS, *QUICK, "--out", str(tmp_path / "o")]
    failed = CliRunner().invoke(main, arguments)
    assert (failed.exit_code, "are selected" in failed.stdout) == (2, True)
    assert list((tmp_path / "o").glob("*checkpoint*"))


def test_an_interrupted_run_resumes_to_the_same_result(tablets, tmp_path):
    spec = {"targets": [-3, -2, -1], "methods": ["forward"], "outer_folds": 2}
    (tmp_path / "job.json").write_text(json.dumps(spec | {"seed": 9}), "utf-8-sig")
    arguments = ["run", tablets, "--job", tmp_path / "job.json", "--seed", 1, "--json"]
    arguments += ["--out", tmp_path / "o", "--jobs", 1]
    # A shell starts background commands with Ctrl-C ignored, and their children inherit that.
    heed = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    command = [*COMMAND, *map(str, arguments)]
    with subprocess.Popen(command, stderr=subprocess.PIPE, preexec_fn=heed) as first:
        while not any(path.stat().st_size > 5000 for path in tmp_path.glob("o/checkpoint-*")):
            with pytest.raises(subprocess.TimeoutExpired):
                first.wait(0.005)
        first.send_signal(signal.SIGINT)
        assert b"Run the same command again" in first.stderr.read()
    assert first.returncode == 130

    resumed = json.loads(run(*arguments).stdout)
    expected = consift.select(tablets, n_jobs=1, seed=1, **spec).to_dict()
    assert resumed["cost"]["candidates"] == expected["cost"]["candidates"]
    assert resumed | {"cost": None} == expected | {"cost": None}


@pytest.mark.parametrize(
    ("arguments", "advice"),
    [
        (["--targets", "disolved_2"], "dissolved_2"),
        ([*TARGETS, "--metric", "rsme"], "Did you mean 'rmse'"),
        ([], "targets"),
        (["--targets", "4..-1"], "no range"),
        (["--targets", '"-2..-1"'], "no column '-2..-1'"),
        (["--targets", "-1"], "no column '-1'"),
        ([*TARGETS, "--where", "time_1"], "has no ="),
    ],
)
def test_bad_input_exits_2_with_one_message(tablets, arguments, advice):
    done = run("run", tablets, *arguments)
    assert (done.returncode, done.stdout) == (2, "")
    assert advice in done.stderr
    assert len(done.stderr.splitlines()) == 1


def test_help_and_the_library_load_nothing_heavy():
    script = (
        "import sys, consift; from consift_services.cli.main import main\n"
        "main(['--help'], standalone_mode=False)\n"
        "assert not {'numpy', 'pandas', 'sklearn'} & set(sys.modules)\n"
        "consift.select\n"
        "assert not {'flask', 'celery', 'redis', 'plotly', 'sklearn'} & set(sys.modules)"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "demo" in done.stdout


def test_the_demo_shows_the_planted_features_and_stays_up(tmp_path):
    command = [*COMMAND, "demo", "--rows", "120"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, cwd=tmp_path) as demo:
        try:
            printed = ""
            while "stays up" not in printed and (line := demo.stdout.readline()):
                printed += line
            url = re.search(r"stays up at (\S+)", printed)[1]
            (job,) = requests.get(f"{url}/v1/jobs", timeout=30).json()["items"]
        finally:
            demo.terminate()
    assert job["status"] == "succeeded"
    assert re.search(r"process_04 +yes +yes", printed)
    assert demo.returncode == 0
    assert not list(tmp_path.iterdir())


def test_a_repeated_option_adds_to_its_list(tablets):
    ignored = ["--ignore", "time_1", "--ignore", "time_2,time_3"]
    done = run("run", tablets, *TARGETS, *ignored, "--no-group", *QUICK, "--json")
    spec = json.loads(done.stdout)["spec"]
    assert (spec["ignore"], spec["group"]) == (["time_1", "time_2", "time_3"], False)


def spec_of(table, options):
    quick = "--kind compare --models linear --links none --jobs 1 --json"
    done = CliRunner().invoke(main, ["run", str(table), *f"{quick} {options}".split()])
    assert done.exit_code == 0, done.stderr
    return json.loads(done.stdout)["spec"]


def test_a_range_gives_columns_by_position(tablets):
    spec, names = (
        spec_of(tablets, "--targets -3..-1 --ignore 0..1,time_1"),
        list(consift.read_table(tablets)),
    )
    assert (spec["targets"], spec["ignore"]) == (names[-3:], [*names[:2], "time_1"])


def test_options_describe_a_long_table_and_override_part_of_a_job_s_curve(tmp_path):
    lines = [
        f"{id},{hour},{kind},{10 * id * (hour == 0)},{id / (1 + hour)}"
        for id in range(1, 8)
        for hour in (0, 1, 2, 4)
        for kind in ("blood", "urine")
    ]
    (tmp_path / "long.csv").write_text("\n".join(["id,hour,kind,mg,c", *lines]))
    (tmp_path / "job.json").write_text('{"curve": {"time": "hour", "at": [1]}}')
    spec = spec_of(
        tmp_path / "long.csv",
        f"--job {tmp_path / 'job.json'} --targets c --where kind=blood --curve-id id "
        "--curve-at 2,6 --curve-reduce mg=max --curve-after-end hold",
    )
    assert spec["where"] == {"kind": ["blood"]}
    assert spec["curve"] == {
        "id": ["id"],
        "time": "hour",
        "at": [2, 6],
        "reduce": {"mg": "max"},
        "after_end": "hold",
    }
