"""The manual's new search, model and metric each need just one file and one line."""

import re
from pathlib import Path

import consift
from consift.metrics import METRICS
from consift.models import MODELS
from consift.report import html_report
from consift.searches import SEARCHES

PAGE = Path(__file__).parents[3] / "docs/architecture.md"
EXAMPLE = re.compile(r'^# (\w+)/\w+\.py +"(\w+)": (\w+)\n(.*?)^```', re.M | re.S)


def test_the_examples_serve_a_whole_job(monkeypatch, normal_table):
    registries = {"searches": SEARCHES, "models": MODELS._entries, "metrics": METRICS._entries}
    for folder, name, entry, code in EXAMPLE.findall(PAGE.read_text("utf-8")):
        exec(code, module := {})
        monkeypatch.setitem(registries[folder], name, module[entry])
    monkeypatch.setattr("consift.spec.method.SEARCH_NAMES", list(SEARCHES))
    table = normal_table().assign(y=lambda table: 3 * table.x4)

    method = {"search": "solo", "model": "neighbours"}
    spec = {"targets": "y", "methods": method, "metric": "worst", "resampling": {"repeats": 2}}
    result = consift.select(table, n_jobs=1, **spec)

    assert result.selected == ["x4"]
    assert result.predict(table)["y"].corr(table.y) > 0.95
    for text in (repr(result), html_report(result)):
        assert "worst" in text
