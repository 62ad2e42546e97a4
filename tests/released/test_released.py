"""What a release stored opens whole, and predicts the same. Each folder was written by its release.

Never write these files again: they stand for what users hold.
"""

import gzip
import json
import zipfile
from pathlib import Path

import numpy as np
import pytest

import consift
from consift.execution.local import run_study
from consift.export import result_tables
from consift.report import html_report
from consift.store import Store
from consift.study.study import Study

FOLDER = Path(__file__).with_name("0.2.0")
JOBS = json.loads((FOLDER / "jobs.json").read_text())
STORED = json.loads((FOLDER / "store.json").read_text())


def saved_document(name):
    with zipfile.ZipFile(FOLDER / f"{name}.zip") as archive:
        return json.loads(archive.read("result.json"))


def assert_predicts_as_released(result, name):
    found = result.predict(FOLDER / "new.csv")
    for column, expected in JOBS[name]["predicted"].items():
        if isinstance(expected[0], str):
            assert found[column].tolist() == expected
        else:
            np.testing.assert_allclose(found[column], expected, rtol=1e-6)


@pytest.fixture
def store(tmp_path):
    (tmp_path / "consift.db").write_bytes(gzip.decompress((FOLDER / "store.db.gz").read_bytes()))
    return Store(tmp_path)


@pytest.mark.parametrize("name", JOBS)
def test_a_saved_result_opens_whole_and_predicts_the_same(name, tmp_path):
    with zipfile.ZipFile(FOLDER / f"{name}.zip") as archive:
        archive.extractall(tmp_path / "released")
    result = consift.Result.load(tmp_path / "released")
    assert result.to_dict() == saved_document(name)
    assert result.dataset.digest == result.provenance["table_hash"]
    assert result.data["targets"][0] in html_report(result)
    assert len(result_tables(result)["held_out"]) == 40
    assert repr(result)
    for _ in range(3):  # a forest keeps its trees once it is asked again
        assert_predicts_as_released(result, name)
    result.save(tmp_path / "again")
    assert_predicts_as_released(consift.Result.load(tmp_path / "again"), name)


@pytest.mark.parametrize("name", ["default", "paper", "bagging", "linear", "pls", "long"])
def test_a_stored_spec_gives_the_same_selection_again(name):
    document = saved_document(name)
    again = consift.select(FOLDER / JOBS[name]["table"], n_jobs=1, **document["spec"])
    assert again.selected == document["selected"]
    for run, released in zip(again.runs, document["runs"], strict=True):
        assert run["selected"] == released["selected"]
        assert run["search_score"] == pytest.approx(released["search_score"], rel=1e-9)


def test_a_store_keeps_its_jobs_and_uploads(store):
    assert store.uploads.content(STORED["upload"]["id"]) == (FOLDER / "wide.csv").read_bytes()
    for label, job in STORED.items():
        if label != "upload":
            assert store.jobs.get(job["id"]).status == label.partition("_")[0]
        if label.startswith("succeeded"):
            assert json.loads(store.jobs.document(job["id"])) == saved_document(job["job"])
            result = consift.Result.from_bytes(store.jobs.archive(job["id"]))
            assert_predicts_as_released(result, job["job"])


@pytest.mark.parametrize("label", [name for name in STORED if name.startswith(("queued", "run"))])
def test_an_unfinished_job_ends_as_it_would_have(label, store):
    _, dataset, spec = store.jobs.start(STORED[label]["id"])
    study = Study(dataset, spec)
    run_study(study, 1, progress=False, checkpoint=None)
    assert_predicts_as_released(consift.Result.of(study.result()), STORED[label]["job"])
