"""Plans, next runs and design spaces over HTTP are those of Python."""

import io
import json

import pandas as pd

import consift


def test_a_plan_comes_as_json_or_as_a_sheet(api):
    request = {"factors": {"binder": [1, 8], "grade": ["A", "B"]}, "targets": ["y"]}
    sheet = consift.plan(**request)
    answer = api.http.post("/v1/plans", json=request).json
    assert [run["binder"] for run in answer["runs"]] == list(sheet.binder)
    saved = api.http.post("/v1/plans?format=csv", json=request).data
    pd.testing.assert_frame_equal(pd.read_csv(io.BytesIO(saved)), sheet)
    assert api.http.post("/v1/plans", json=request | {"runs": 2}).json["field"] == "runs"


def test_a_job_answers_as_its_result_does(api, tmp_path):
    address, goals = api.finished_job(), {"y1": [0, None]}
    result = consift.Result.from_bytes(api.http.get(f"{address}/result?format=zip").data)
    request = {"goals": goals, "features": result.selected[:1], "chance": 0.6}
    space = api.http.post(f"{address}/design-space", json=request).json
    assert space == result.design_space(**request)
    assert space["factors"] == result.selected[:1]

    rows = result.next_runs(count=6)[list(space["set_point"])].to_dict("records")
    runs = api.http.post(f"{address}/next-runs", json={"goals": goals, "candidates": rows}).json
    assert runs["chances"] == list(result.next_runs(goals, candidates=rows)["chance"])

    table = pd.DataFrame(rows).to_csv(index=False).encode()
    form = {"table": (io.BytesIO(table), "new.csv"), "goals": json.dumps(goals)}
    predicted = api.http.post(f"{address}/predict", data=form).json["predictions"]
    assert [row["chance"] for row in predicted] == list(result.predict(rows, goals=goals)["chance"])

    (path := tmp_path / "on-the-server.csv").write_bytes(table)
    assert api.http.post(f"{address}/next-runs", json={"candidates": str(path)}).status_code == 422
