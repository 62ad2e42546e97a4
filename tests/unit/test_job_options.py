"""The options of `consift run` and `submit`, as the spec that they make."""

import json

import click
import pytest
from click.testing import CliRunner

from consift.spec.given import parse_spec
from consift_services.cli.job_options import job_options


@click.command()
@job_options
def echo(spec):
    click.echo(json.dumps(spec))


def spec_of(options):
    return parse_spec(json.loads(CliRunner().invoke(echo, f"--targets y {options}").output))


@pytest.mark.parametrize(
    ("options", "methods"),
    [
        ("--search forward --model pls", ["forward pls"]),
        ("--search forward,genetic", ["forward extra_trees", "genetic extra_trees"]),
        ("--model linear", ["elimination linear", "forward linear"]),
        ("--search forward --model pls,svr", ["forward pls", "forward svr"]),
        ("--preset paper --model pls", ["forward pls", "genetic pls", "importance pls"]),
    ],
)
def test_search_and_model_make_the_methods(options, methods):
    assert [f"{m.search} {m.model.name}" for m in spec_of(options).methods] == methods


def test_model_replaces_that_of_a_job_file(tmp_path):
    job = {"methods": [{"search": "forward", "max_features": 2}], "final_model": "svr"}
    (tmp_path / "job.json").write_text(json.dumps(job))
    spec = spec_of(f"--job '{tmp_path / 'job.json'}' --model pls")
    assert [(m.max_features, m.model.name) for m in spec.methods] == [(2, "pls")]
    assert spec.final_model is None


def test_model_is_what_a_comparison_compares():
    assert [model.name for model in spec_of("--kind compare --model pls").models] == ["pls"]


@pytest.mark.parametrize(
    ("options", "order"), [("--order day", "day"), ("--order true", True), ("--order", True)]
)
def test_order(options, order):
    assert spec_of(options).order == order


def test_label_and_final_model():
    spec = spec_of("--label 'Trial 7' --final-model pls --max-features 3")
    assert (spec.label, spec.final_model.name, spec.max_features) == ("Trial 7", "pls", 3)


def test_blocks_scales_and_spectral_steps():
    spec = spec_of("--block day --positive 1 --transform a=log --preprocess snv,d1:11")
    assert (spec.block, spec.positive, spec.transform) == (["day"], "1", {"a": "log"})
    assert spec.model_dump()["preprocess"] == ["snv", {"derivative": 1, "window": 11}]
    spec = spec_of("--transform false --preprocess false")
    assert spec.transform is spec.preprocess is False
