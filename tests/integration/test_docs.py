"""The manual's examples run, its links lead somewhere, and it covers the spec and the result."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from consift.models.spec import ModelSpec
from consift.results.record import Key, Record, Selection
from consift.simulation import dissolution_table
from consift.spec.given import CompareSpec, SelectSpec, parse_spec
from consift.spec.method import Method
from consift.spec.resampling import Resampling
from tests.integration.stack import ROOT

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md"))]
# These install or keep running. The deployment tests run the operations page's commands.
NOT_A_ONE_OFF = re.compile(r"^(make|pip|pytest|python -m|consift (serve|worker))\b", re.MULTILINE)
EXAMPLE_URL = "http://127.0.0.1:8000"


def examples(page):
    blocks = re.findall(r"^```(python|sh)\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)
    return (
        [] if page.stem == "operations" else [b for b in blocks if not NOT_A_ONE_OFF.search(b[1])]
    )


@pytest.mark.parametrize("page", [page for page in PAGES if examples(page)], ids=lambda p: p.name)
def test_the_examples_run(page, server, tmp_path, monkeypatch):
    table, truth = dissolution_table(60)
    table = table[truth["planted"] + truth["targets"]]
    table.set_axis([*truth["planted"], "q15", "q30", "q45"], axis=1).to_csv(
        tmp_path / "tablets.csv"
    )
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    names = {}
    for language, code in examples(page):
        code = code.replace(EXAMPLE_URL, server.url)
        if language == "python":
            exec(code, names)
            continue
        done = subprocess.run(["sh", "-e"], input=code, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        assert not re.search(r'"status": ?[45]\d\d', done.stdout)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]


def test_the_spec_page_has_every_key():
    page = (ROOT / "docs/spec.md").read_text("utf-8")
    keys = {
        key
        for part in (SelectSpec, CompareSpec, Method, ModelSpec, Resampling)
        for key in part.model_fields
    }
    keys |= {key for key, kind in (vars(Record) | vars(Selection)).items() if isinstance(kind, Key)}
    assert {key for key in keys if f"`{key}`" not in page} == {"estimator"}
    assert parse_spec(json.loads(re.search(r"```json\n(.*?)```", page, re.S)[1])).metric == "f2"
