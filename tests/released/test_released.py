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
from consift.export import result_tables
from consift.job import Study
from consift.report import html_report
from consift.service.local_run import run_study
from consift.service.store import Store
from consift.service.store.backup import restore_store

RELEASES = sorted(path.parent for path in Path(__file__).parent.glob("*/jobs.json"))
JOBS = {folder: json.loads((folder / "jobs.json").read_text()) for folder in RELEASES}
STORED = {folder: json.loads((folder / "store.json").read_text()) for folder in RELEASES}


def cases(by_release, wanted=lambda name: True):
    return [
        pytest.param(folder, name, id=f"{folder.name}-{name}")
        for folder in RELEASES
        for name in by_release[folder]
        if wanted(name)
    ]


def saved_document(folder, name):
    with zipfile.ZipFile(folder / f"{name}.zip") as archive:
        return json.loads(archive.read("result.json"))


def assert_predicts_as_released(result, folder, name):
    found = result.predict(folder / "new.csv")
    for column, expected in JOBS[folder][name]["predicted"].items():
        if isinstance(expected[0], str):
            assert found[column].tolist() == expected
        else:
            np.testing.assert_allclose(found[column], expected, rtol=1e-4, err_msg=column)


def released_store(folder, tmp_path):
    with gzip.open(folder / "store.db.gz") as backup:
        restore_store(backup, tmp_path)
    return Store(tmp_path)


@pytest.mark.parametrize(("folder", "name"), cases(JOBS))
def test_a_saved_result_opens_whole_and_predicts_the_same(folder, name, tmp_path):
    with zipfile.ZipFile(folder / f"{name}.zip") as archive:
        archive.extractall(tmp_path / "released")
        held_out = json.loads(archive.read("held_out.json"))
    result = consift.Result.load(tmp_path / "released")
    assert result.to_dict() == saved_document(folder, name)
    assert result.dataset.digest == result.provenance["table_hash"]
    assert result.data["targets"][0] in html_report(result)
    assert len(result_tables(result)["held_out"]) == len(held_out["row"])
    assert repr(result)
    for _ in range(3):  # a forest keeps its trees once it is asked again
        assert_predicts_as_released(result, folder, name)
    result.save(tmp_path / "again")
    assert_predicts_as_released(consift.Result.load(tmp_path / "again"), folder, name)


@pytest.mark.parametrize(
    ("folder", "name"), cases(JOBS, {"paper", "bagging", "linear", "pls", "long"}.__contains__)
)
def test_a_stored_spec_gives_the_same_selection_again(folder, name):
    document = saved_document(folder, name)
    again = consift.select(folder / JOBS[folder][name]["table"], n_jobs=1, **document["spec"])
    assert again.selected == document["selected"]
    for run, released in zip(again.runs, document["runs"], strict=True):
        assert run["selected"] == released["selected"]
        assert run["search_score"] == pytest.approx(released["search_score"], rel=1e-9)


@pytest.mark.parametrize("folder", RELEASES, ids=lambda folder: folder.name)
def test_a_store_keeps_its_jobs_and_uploads(folder, tmp_path):
    store, stored = released_store(folder, tmp_path), STORED[folder]
    assert store.uploads.content(stored["upload"]["id"]) == (folder / "wide.csv").read_bytes()
    for label, job in stored.items():
        if label != "upload":
            assert store.jobs.get(job["id"]).status == label.partition("_")[0]
        if label.startswith("succeeded"):
            assert json.loads(store.jobs.document(job["id"])) == saved_document(folder, job["job"])
            result = consift.Result.from_bytes(store.jobs.archive(job["id"]))
            assert_predicts_as_released(result, folder, job["job"])


@pytest.mark.parametrize(
    ("folder", "label"), cases(STORED, lambda label: label.startswith(("queued", "running")))
)
def test_an_unfinished_job_goes_on_to_its_end(folder, label, tmp_path):
    job = STORED[folder][label]
    _, dataset, spec = released_store(folder, tmp_path).jobs.start(job["id"])
    study = Study(dataset, spec)
    run_study(study, 1, progress=False, checkpoint=None)
    result = consift.Result.of(study.result())
    if spec.kind == "compare" or spec.procedure == "consensus":
        assert_predicts_as_released(result, folder, job["job"])
    else:  # the default procedure has changed, but not what it makes of these rows
        released = saved_document(folder, job["job"])
        confirmed = {feature["name"] for feature in released["features"] if feature["confirmed"]}
        assert set(result.selected) >= confirmed
        assert result.estimate is None or result.estimate["beats_mean"]
        assert result.spec["task"] == released["spec"]["task"]
