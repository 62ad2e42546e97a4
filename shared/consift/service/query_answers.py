"""A slot's side of a query: a search on a finished job's result, such as a design."""

import json
from typing import Any

from pydantic_core import to_json

from consift.errors import ConsiftError
from consift.registry import Registry
from consift.results.record import Record


def encode_query(name: str, arguments: dict[str, Any]) -> str:
    return json.dumps([name, arguments])


def answer_query(result: Record, query: str) -> str:
    """Return `[answer, error, field]` as JSON, in which the answer is JSON text in its turn.

    A query takes the result and keyword arguments of JSON data, and returns JSON data.
    """
    from consift.design import design_query, design_space_query, next_runs_query  # slow to load

    ours = {
        "design": design_query,
        "next_runs": next_runs_query,
        "design_space": design_space_query,
    }
    name, arguments = json.loads(query)
    try:
        function = Registry[Any]("query", ours, plugins="consift.queries")[name]
        answer = to_json(function(result, **arguments), inf_nan_mode="null").decode()
    except ConsiftError as error:
        return to_json([None, str(error), getattr(error, "field", None)]).decode()
    return to_json([answer, None, None]).decode()
