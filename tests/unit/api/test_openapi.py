"""Schemathesis makes requests from our own OpenAPI document, valid and not."""

import os

import pytest
import schemathesis
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from schemathesis import GenerationMode
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import (
    content_type_conformance,
    response_schema_conformance,
    status_code_conformance,
)

CHECKS = [
    not_a_server_error,
    status_code_conformance,
    content_type_conformance,
    response_schema_conformance,
]
EXAMPLES = int(os.getenv("OPENAPI_EXAMPLES", "12"))


@pytest.mark.parametrize("mode", GenerationMode)
def test_no_request_gets_a_500_or_an_undocumented_answer(api, mode):
    job, dataset = api.finished_job().rpartition("/")[2], api.upload().json["id"]
    schema = schemathesis.openapi.from_wsgi("/openapi.json", api.app)
    schema.validate()
    operations = [found.ok() for found in schema.get_all_operations()]
    assert len(operations) > 15

    for operation in sorted(operations, key=lambda operation: operation.method == "delete"):
        takes_input = operation.body or operation.query or operation.headers
        if mode is GenerationMode.POSITIVE or takes_input:
            api.coordinator.turn()  # or on a slow machine it would come to count as down
            try_out(operation, mode, dataset if "datasets" in operation.path else job, dataset)


def try_out(operation, mode, real_id, dataset):
    @settings(
        max_examples=EXAMPLES, suppress_health_check=list(HealthCheck), phases=[Phase.generate]
    )
    @given(operation.as_strategy(mode), st.integers(0, 3))
    def check(case, choice):
        # Made-up ids would all end at the first look-up.
        if choice < 3 and "id" in (case.path_parameters or {}):
            case.path_parameters["id"] = real_id
        if choice < 3 and isinstance(case.body, dict) and "dataset" in case.body:
            case.body |= {"dataset": dataset, "targets": ["y1"]}
        case.call_and_validate(checks=CHECKS)

    check()
