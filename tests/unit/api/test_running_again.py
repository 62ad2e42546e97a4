"""Jobs keep their spec and table, can be found, and can be run again with changes."""

import gzip

import pytest

import consift
from tests.integration.jobs import QUICK
from tests.integration.stack import comparable
from tests.released.test_released import RELEASES, STORED, saved_document
from tests.unit.api.test_jobs import TABLE, refusal

FOLDER = RELEASES[0]


def again(api, job_id, **changes):
    return api.http.post("/v1/jobs", json={"from_job": job_id, **changes})


def result_of(api, response):
    api.coordinator.finish()
    return api.http.get(f"{response.headers['Location']}/result").json


@pytest.mark.parametrize("status", ["queued", "succeeded", "failed", "cancelled"])
def test_a_job_of_any_status_shows_its_spec_and_runs_again(api, status):
    spec = QUICK | {"ignore": ["x4"], "label": "first"}
    job_id = api.submit(spec).json["id"]
    {
        "queued": lambda: None,
        "succeeded": api.coordinator.finish,
        "failed": lambda: api.store.jobs.fail(job_id, "no luck"),
        "cancelled": lambda: api.store.jobs.cancel(job_id),
    }[status]()

    job = api.http.get(f"/v1/jobs/{job_id}").json
    second = again(api, job_id, ignore=None, label=None, targets=["y2"])
    api.http.delete(f"/v1/jobs/{job_id}")

    assert (job["status"], job["spec"], job["resolved_spec"]["seed"]) == (status, spec, 0)
    assert (second.json["spec"], second.json["name"]) == (QUICK | {"targets": ["y2"]}, "table.csv")
    expected = consift.select(TABLE, n_jobs=1, **QUICK | {"targets": ["y2"]})
    assert comparable(result_of(api, second)) == comparable(expected)


def test_changing_the_kind_drops_the_other_kinds_keys(api):
    comparison = again(api, api.submit().json["id"], kind="compare", models=["linear"]).json
    selection = again(api, comparison["id"], kind=None).json

    common = {key: QUICK[key] for key in ("targets", "resampling")}
    assert comparison["spec"] == common | {"kind": "compare", "models": ["linear"]}
    assert (selection["spec"], selection["kind"]) == (common, "select")
    assert refusal(again(api, selection["id"], models=["linear"]), 422)["field"] == "models"
    assert refusal(again(api, "nothing"), 422)["field"] == "from_job"


def test_a_jobs_dataset_can_be_previewed_though_it_is_not_listed(api):
    dataset = api.submit().json["dataset"]

    assert api.http.post(f"/v1/datasets/{dataset}/preview", json={}).json["rows"] == len(TABLE)
    assert api.http.post("/v1/jobs", json=QUICK | {"dataset": dataset}).status_code == 202
    assert api.http.get("/v1/datasets").json["total"] == 0


def test_a_row_of_the_list_tells_jobs_apart(api):
    result = api.http.get(f"{api.finished_job(QUICK | {'label': 'Wet granulation'})}/result").json
    for label in ("dry", "wet again"):
        api.submit(QUICK | {"label": label})

    first = api.http.get("/v1/jobs?q=WET&limit=1").json
    (waiting,), (done,) = first["items"], api.http.get(first["next"]).json["items"]

    assert (waiting["label"], waiting["queue_position"], waiting["score"]) == ("wet again", 2, None)
    mean = result["estimate"]["selected"]["mean"]
    assert done["score"] == {"metric": "arrmse", "value": mean, "higher_is_better": False}
    assert (done["n_selected"], done["queue_position"]) == (len(result["selected"]), None)


def test_side_by_side_tells_another_file_of_the_same_name(api):
    other = TABLE[:30].to_csv(index=False).encode()
    first, same, second = (api.submit(**given).json for given in ({}, {}, {"table": other}))

    pages = [api.http.get(f"/views/jobs/{first['id']}/beside/{j['id']}") for j in (same, second)]

    assert ["Another version of it" in page.text for page in pages] == [False, True]
    assert "file_id" not in first


@pytest.fixture
def upgraded(make_api, tmp_path):
    (tmp_path / "consift.db").write_bytes(gzip.decompress((FOLDER / "store.db.gz").read_bytes()))
    api = make_api()
    for job_id in api.store.jobs.unfinished():
        api.store.jobs.cancel(job_id)
    return api


def test_a_job_of_0_2_0_finds_its_file_among_the_datasets(upgraded):
    targets = saved_document(FOLDER, "default")["spec"]["targets"][:1]

    job = again(upgraded, STORED[FOLDER]["succeeded"]["id"], targets=targets)

    assert (job.json["targets"], job.json["dataset"]) == (targets, STORED[FOLDER]["upload"]["id"])


def test_without_its_file_a_job_of_0_2_0_can_change_all_but_its_table(upgraded):
    upgraded.http.delete(f"/v1/datasets/{STORED[FOLDER]['upload']['id']}")
    job_id, released = (
        STORED[FOLDER]["queued"]["id"],
        saved_document(FOLDER, STORED[FOLDER]["queued"]["job"]),
    )

    same = again(upgraded, job_id, label="again")
    assert result_of(upgraded, same)["selected"] == released["selected"]
    assert again(upgraded, same.json["id"], seed=1).status_code == 202
    assert again(upgraded, STORED[FOLDER]["succeeded"]["id"], kind="compare").status_code == 202
    problem = refusal(again(upgraded, job_id, target_scale=2), 422)
    assert (problem["field"], "beside `from_job`" in problem["detail"]) == ("target_scale", True)
    upload = upgraded.upload((FOLDER / "wide.csv").read_bytes()).json["id"]
    assert again(upgraded, job_id, target_scale=2, dataset=upload).status_code == 202
    assert "neither" in refusal(again(upgraded, STORED[FOLDER]["failed"]["id"]), 422)["detail"]
