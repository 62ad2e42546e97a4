"""A slot's side of a query: a search on a finished job's result, such as a design."""

import json
from collections.abc import Callable
from typing import Any

from pydantic_core import to_json

from consift.errors import ConsiftError
from consift.registry import Registry
from consift.results.record import Record

QUERIES: Registry[Callable[..., Any]] = Registry(
    "query", {"design": "consift.design:design_query"}, plugins="consift.queries"
)
"""Each takes the `Record` and keyword arguments of JSON data, and returns JSON data."""


def encode_query(name: str, arguments: dict[str, Any]) -> str:
    return json.dumps([name, arguments])


def answer_query(result: Record, query: str) -> str:
    """Return `[answer, error, field]` as JSON, in which the answer is JSON text in its turn."""
    name, arguments = json.loads(query)
    try:
        answer = to_json(QUERIES[name](result, **arguments), inf_nan_mode="null").decode()
    except ConsiftError as error:
        return to_json([None, str(error), getattr(error, "field", None)]).decode()
    return to_json([answer, None, None]).decode()
