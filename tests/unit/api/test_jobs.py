import io
import json
import re

import pandas as pd
import pytest
from prometheus_client.parser import text_string_to_metric_families

import consift
from consift.result import Result
from consift.with_features import with_features
from consift_services.coordinator import loop, overview
from tests.integration.jobs import QUICK, planted_table
from tests.integration.stack import comparable
from tests.unit.api.conftest import CSV

TABLE = planted_table(40, 5)


def refusal(response, status):
    assert (response.status_code, response.mimetype) == (status, "application/problem+json")
    assert response.json["status"] == status
    return response.json


def test_a_job_goes_from_queued_through_running_to_its_result(api):
    response = api.submit(name="März.csv")
    address = response.headers["Location"]
    assert (response.status_code, response.json["status"]) == (202, "queued")
    assert (address, response.json["name"]) == (f"/v1/jobs/{response.json['id']}", "März.csv")
    assert "still queued" in refusal(api.http.get(f"{address}/result"), 409)["detail"]

    seen = []
    while not seen or not seen[-1]["finished_at"]:
        api.coordinator.turn()
        seen.append(api.http.get(address).json)

    fractions = [job["progress"]["fraction"] for job in seen]
    assert fractions == sorted(fractions)
    assert any(job["status"] == "running" and job["partial"] for job in seen)
    assert (seen[-1]["status"], seen[-1]["error"], fractions[-1]) == ("succeeded", None, 1)
    result = api.http.get(f"{address}/result").json
    assert comparable(result) == comparable(consift.select(TABLE, n_jobs=1, **QUICK))
    assert seen[-1]["progress"]["candidates"] == result["cost"]["candidates"]


@pytest.mark.parametrize(
    ("arguments", "field", "words"),
    [
        ({"spec": {"targets": ["y3"]}}, "targets", "y3"),
        ({"spec": {"targets": ["y1"], "metrik": "f2"}}, "metrik", "Did you mean 'metric'"),
        ({"spec": "{'targets': 1}"}, "spec", "not valid JSON"),
        ({"spec": "[" * 100_000}, "spec", "not valid JSON"),
        ({"spec": '{"targets": ["y1"], "\\ud800": 1}'}, "?", "Unknown key"),
        ({"spec": ["y1"]}, "spec", "JSON object"),
        ({"spec": ""}, "spec", "JSON object"),
        ({"spec": '{"targets": ["y1"], "ignore": ["\\ud800"]}'}, "ignore", ""),
        ({"spec": '{"targets": ["y1"], "label": "\\ud800"}'}, "label", ""),
        ({"spec": '{"targets": ["y1"], "bundles": {"\\ud800": ["x0"]}}'}, "bundles", ""),
        ({"spec": {"targets": ["y1"], "where": {"9" * 5000: 1}}}, "where", ""),
        ({"table": b""}, "table", ""),
    ],
)
def test_bad_input_is_refused_before_anything_is_queued(api, arguments, field, words):
    problem = refusal(api.submit(**arguments), 422)

    assert problem["field"] == field
    assert words in problem["detail"]
    assert api.http.get("/v1/jobs").json["total"] == 0


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_the_spec_may_be_a_file_as_windows_saves_it(api, encoding):
    table, spec = TABLE.to_csv(index=False).encode(), json.dumps(QUICK).encode(encoding)
    form = {"table": (io.BytesIO(table), "t.csv"), "spec": (io.BytesIO(spec), "job.json")}

    assert api.http.post("/v1/jobs", data=form).status_code == 202


def test_a_request_of_the_wrong_shape_is_told_the_right_one(api):
    assert "curl -F" in refusal(api.http.post("/v1/jobs", data={"spec": "{}"}), 415)["detail"]
    assert refusal(api.http.post("/v1/jobs", json=QUICK), 422)["field"] == "dataset"
    assert (
        refusal(api.http.post("/v1/jobs", json=QUICK | {"dataset": "x"}), 422)["field"] == "dataset"
    )
    assert refusal(api.http.get("/v1/jobs?limit=0"), 422)["field"] == "limit"
    assert "no job 'x'" in refusal(api.http.get("/v1/jobs/x"), 404)["detail"]
    assert "GET" in api.http.put("/v1/jobs").headers["Allow"]


def test_a_parameter_that_is_unknown_misplaced_or_repeated_is_refused_on_every_route(api):
    routes = [r for r in api.app.url_map.iter_rules() if r.rule.startswith(("/v1", "/views"))]
    for route in routes:
        for method in route.methods - {"HEAD", "OPTIONS"}:
            address = re.sub(r"<(?:any\(\W?)?(\w+).*?>", r"\1", route.rule)
            assert refusal(api.http.open(f"{address}?z=1", method=method), 422)["field"] == "z"

    def form(**fields):
        return {"table": (io.BytesIO(b"a"), "t.csv"), **fields}

    for response, field in [
        (api.http.post("/v1/jobs/x/score?level=0.5", json={}), "level"),
        (api.http.get("/v1/jobs?limit=1&limit=2"), "limit"),
        (api.http.get("/v1/jobs/x/result?table=features"), "table"),
        (api.http.post("/v1/jobs", data=form(spec="{}", seed="1")), "seed"),
        (api.http.post("/v1/datasets", data=form(spec=(io.BytesIO(), "job.json"))), "spec"),
        (api.http.get("/v1/jobs", json={"status": "failed"}), "body"),
        (api.submit('{"targets": ["y1"], "targets": ["y2"]}'), "spec"),
        (api.http.post("/v1/jobs/x/design", json={"fixed": {"x": "\ud800"}}), "fixed"),
    ]:
        assert refusal(response, 422)["field"] == field


def test_the_same_content_under_another_name_renames_nothing(api):
    first = api.upload().json
    job = api.http.post("/v1/jobs", json=QUICK | {"dataset": first["id"]}).json

    again = api.http.post("/v1/datasets", data={"table": (io.BytesIO(CSV), "other.csv")}).json
    other = api.http.post("/v1/jobs", json=QUICK | {"dataset": again["id"], "name": "other.csv"})

    assert again == first
    tables = [api.http.get(f"/v1/datasets/{each['dataset']}") for each in (job, other.json)]
    assert [table.json["name"] for table in tables] == ["table.csv", "other.csv"]


def test_an_idempotency_key_makes_one_job(make_api):
    api, key = make_api(max_queued_jobs=1), {"Idempotency-Key": "k"}

    first, again = api.submit(headers=key), api.submit(dict(reversed(QUICK.items())), headers=key)

    assert (again.status_code, again.json["id"]) == (202, first.json["id"])
    assert refusal(api.submit(QUICK | {"seed": 1}, headers=key), 422)["field"] == "Idempotency-Key"


def test_each_limit_is_named_when_it_is_passed(make_api):
    api = make_api(max_queued_jobs=1, max_upload_mb=0.01)
    endless = {"search": "genetic", "population": 10_000, "generations": 10_000}
    wide = planted_table(12, 60).to_csv(index=False).encode()

    assert "--max-upload-mb" in refusal(api.submit(table=bytes(20_000)), 413)["detail"]
    too_long = api.submit(QUICK | {"methods": [endless], "resampling": {"repeats": 1000}}, wide)
    assert "--max-fits" in refusal(too_long, 422)["detail"]
    assert api.submit().status_code == 202
    assert "--max-queued-jobs" in refusal(api.submit(), 429)["detail"]


def test_cancel_and_delete(api):
    done, queued = api.finished_job(), api.submit().headers["Location"]

    assert [api.http.post(f"{queued}/cancel").json["status"] for _ in "12"] == ["cancelled"] * 2
    assert "succeeded" in refusal(api.http.post(f"{done}/cancel"), 409)["detail"]
    assert api.http.delete(done).status_code == 204
    refusal(api.http.get(f"{done}/result"), 404)
    refusal(api.http.delete(done), 404)


def test_deleting_a_running_job_stops_it(api):
    address = api.submit().headers["Location"]
    api.coordinator.turn()
    assert api.executor.workers["one"].held

    api.http.delete(address)
    api.coordinator.turn()

    assert not api.executor.workers["one"].held


def test_lists_are_paged_newest_first(api):
    ids = [api.submit().json["id"] for _ in range(3)]

    first = api.http.get("/v1/jobs?limit=2&status=queued").json
    second = api.http.get(first["next"]).json

    assert [job["id"] for job in first["items"] + second["items"]] == ids[::-1]
    assert (first["total"], second["next"]) == (3, None)
    assert api.http.get("/v1/jobs?status=failed").json["items"] == []


def test_a_dataset_is_previewed_used_and_deleted(api):
    upload = api.upload()
    address = upload.headers["Location"]
    assert (upload.status_code, api.upload().json["id"]) == (201, upload.json["id"])
    assert api.http.get("/v1/datasets").json["items"] == [api.http.get(address).json]

    preview = api.http.post(f"{address}/preview", json={"targets": ["y1"]}).json
    job = api.http.post("/v1/jobs", json=QUICK | {"dataset": upload.json["id"]})
    assert api.http.delete(address).status_code == 204
    api.finished_job()

    assert [column["name"] for column in preview["columns"]] == list(TABLE)
    assert api.http.get(job.headers["Location"]).json["status"] == "succeeded"
    refusal(api.http.get(address), 404)
    assert refusal(api.upload(b"PK\3\4 is all that is left"), 422)["field"] == "table"


def test_the_report_is_a_page_about_the_result(api):
    report = api.http.get(f"{api.finished_job()}/report")

    assert (report.status_code, report.mimetype) == (200, "text/html")
    assert "x0" in report.text


def test_a_result_is_downloaded_in_each_format(api):
    address = f"{api.finished_job()}/result"
    result = api.http.get(address).json

    def download(query):
        return io.BytesIO(api.http.get(f"{address}?format={query}").data)

    assert Result.from_bytes(download("zip").read()).to_dict() == result
    names = [feature["name"] for feature in result["features"]]
    assert list(pd.read_csv(download("csv"))["name"]) == names
    assert list(pd.read_excel(download("xlsx"), "features", engine="calamine")["name"]) == names
    assert len(pd.read_csv(download("csv&table=held_out"))) == len(TABLE)
    assert "held_out" in refusal(api.http.get(f"{address}?format=csv&table=heldout"), 422)["detail"]


def test_predictions_equal_those_of_the_library(api):
    table, spec = TABLE.assign(y3=TABLE.y1 + TABLE.y2), QUICK | {"targets": ["y1", "y2", "y3"]}
    address = f"{api.finished_job(spec, table.to_csv(index=False).encode())}/predict"
    [typical] = api.http.post(address, json=api.http.get(address).json["example"]).json[
        "predictions"
    ]
    assert (typical["blank"], typical["outside"]) == ("", "")
    rows = planted_table(4, 5, seed=9)[api.http.get(address).json["columns"]]
    expected = consift.select(table, n_jobs=1, **spec).predict(rows, reference=[1, 2, 3])

    given = {"rows": rows.to_dict("records"), "reference": [1, 2, 3]}
    from_json = pd.DataFrame(api.http.post(address, json=given).json["predictions"])
    form = {
        "table": (io.BytesIO(rows.to_csv(index=False).encode()), "new.csv"),
        "reference": "1,2,3",
    }
    from_file = pd.read_csv(io.BytesIO(api.http.post(f"{address}?format=csv", data=form).data))

    for answer in (from_json, from_file):
        for column in ("y1", "y2_upper", "f2"):
            assert list(answer[column]) == pytest.approx(list(expected[column]))
    assert "x0" in refusal(api.http.post(address, json={"rows": [{"z": 1}]}), 422)["detail"]
    assert refusal(api.http.post(address, json=given | {"level": 2}), 422)["field"] == "level"


def test_a_score_equals_that_of_the_library(api):
    address, rows = f"{api.finished_job()}/score", planted_table(12, 5, seed=9)
    expected = consift.select(TABLE, n_jobs=1, **QUICK).score(rows, level=0.8)

    answer = api.http.post(address, json={"rows": rows.to_dict("records"), "level": 0.8}).json
    form = {"table": (io.BytesIO(rows.to_csv(index=False).encode()), "new.csv"), "level": "0.8"}
    sheet = pd.read_csv(io.BytesIO(api.http.post(f"{address}?format=csv", data=form).data))

    for key in ("score", "per_target", "coverage"):
        assert answer[key] == pytest.approx(expected[key])
    assert list(sheet["y1_error"]) == pytest.approx([row["y1_error"] for row in expected["rows"]])
    unmeasured = rows.drop(columns=["y1", "y2"]).to_dict("records")
    assert "no measured targets" in refusal(api.http.post(address, json=unmeasured), 422)["detail"]


def test_a_design_is_made_by_a_slot_and_equals_that_of_the_library(api):
    address, wish = f"{api.finished_job()}/design", {"goals": {"y1": [1, 3]}, "count": 3}
    expected = consift.select(TABLE, n_jobs=1, **QUICK).design(**wish)

    answer = pd.DataFrame(api.http.post(address, json=wish | {"fixed": None}).json["designs"])

    assert api.executor.sent[-1].kind == "query"
    for column in ("x0", "y1", "chance"):
        assert list(answer[column]) == pytest.approx(list(expected[column]))
    for wrong, field in [
        ({"goals": {"y9": "max"}}, "goals"),
        ({"goals": {"\ud800": "max"}}, "goals"),
        (wish | {"result": 1}, "result"),
        ([], "design"),
    ]:
        assert refusal(api.http.post(address, json=wrong), 422)["field"] == field
    refusal(api.http.post(f"{api.submit().headers['Location']}/design", json=wish), 409)


def test_other_features_give_what_the_library_gives(api):
    address, rows = api.finished_job(), planted_table(4, 5, seed=9)[["x1", "x3"]]
    expected = with_features(consift.select(TABLE, n_jobs=1, **QUICK), ["x1", "x3"])

    given = {"rows": rows.to_dict("records"), "features": ["x1", "x3"]}
    predicted = api.http.post(f"{address}/predict", json=given).json["predictions"]
    result = api.http.get(f"{address}/result?features=x1,x3").json

    assert [row["y2"] for row in predicted] == pytest.approx(list(expected.predict(rows)["y2"]))
    assert comparable(result) == comparable(expected)
    assert api.http.get(f"{address}/predict?features=x3").json["columns"] == ["x3"]
    assert refusal(api.http.get(f"{address}/report?features=x99"), 422)["field"] == "features"


def test_a_file_is_read_once_for_all_its_previews(api, monkeypatch):
    address = api.upload().headers["Location"]
    monkeypatch.setattr(api.store.uploads, "content", None)

    previews = [api.http.post(f"{address}/preview", json={"ignore": [n]}).json for n in range(3)]

    assert [p["columns"][1]["role"] for p in previews] == ["feature", "ignored", "feature"]


def test_a_dose_is_a_number_or_a_column(api):
    table = TABLE.assign(x0=TABLE.x0.abs() + 1, y1=TABLE.y1 + 30, y2=TABLE.y2 + 15)
    address = api.finished_job(QUICK | {"keep": "x0"}, table.to_csv(index=False).encode())
    row = table[:1].assign(x0=2.0).to_csv(index=False).encode()

    def predict(dose):
        form = {"table": (io.BytesIO(row), "new.csv"), "times": "1,2", "dose": dose}
        return api.http.post(f"{address}/predict", data=form)

    assert predict("x0").json["predictions"] == predict("2").json["predictions"]
    assert refusal(predict("0"), 422)["field"] == "dose"


def test_the_metrics_and_the_cluster_agree_with_the_result(api):
    candidates = api.http.get(f"{api.finished_job()}/result").json["cost"]["candidates"]
    api.coordinator.turn()

    families = text_string_to_metric_families(api.http.get("/metrics").text)
    samples = {(s.name, *s.labels.values()): s.value for f in families for s in f.samples}
    cluster = api.http.get("/v1/cluster").json

    assert all(name.startswith("consift_") for name, *_ in samples)
    assert samples["consift_candidates_total",] == cluster["totals"]["candidates"] == candidates
    assert samples["consift_worker_candidates_total", "one"] == candidates
    assert samples["consift_task_duration_seconds_count",] == len(api.executor.sent)
    assert samples["consift_jobs", "succeeded"] == samples["consift_workers",] == 1
    assert api.http.get("/v1/workers").json["items"] == cluster["workers"]


def test_a_job_says_what_it_is_waiting_for(api):
    api.executor.workers.clear()
    address = api.submit().headers["Location"]
    assert "coordinator is not running" in api.http.get(address).json["waiting"]
    assert (api.http.get("/healthz").status_code, api.http.get("/readyz").status_code) == (200, 503)

    api.coordinator.turn()

    job = api.http.get(address).json
    assert (job["status"], job["waiting"][:9]) == ("queued", "No worker")
    assert api.http.get("/readyz").status_code == 200


def test_a_job_without_a_slot_or_a_place_says_so_in_the_list(api, monkeypatch):
    api.executor.receive = api.executor.heartbeats  # The one slot never finishes.
    monkeypatch.setattr(overview, "_STARVED_SECONDS", 0)
    coordinator = api.coordinator.loop
    coordinator._settings = coordinator._settings._replace(max_running_jobs=1)

    def states(more_jobs):
        for _ in range(more_jobs):
            api.submit()
            api.coordinator.turn()
        api.coordinator.turn()
        jobs = reversed(api.http.get("/v1/jobs").json["items"])
        return [(job["status"], (job["waiting"] or "")[:10]) for job in jobs]

    assert states(5) == [("running", ""), *[("running", "Every slot")] * loop.SPARE_PLACES]
    pushed_aside = list(api.store.jobs.unfinished())[2]
    coordinator._dispatcher.fair_share.charge(pushed_aside, 5)

    assert [state for state in enumerate(states(1)) if state[1][0] != "running"] == [
        (2, ("queued", "As many jo"))
    ]
