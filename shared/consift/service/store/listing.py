"""What a list shows of a job, and how lists are searched."""

from collections.abc import Mapping, Sequence
from typing import Any

from sqlalchemy import Column, ColumnElement, Connection, Select, func

from consift.metrics import METRICS

_MOST_WORDS = 20


def searchable(*texts: str | None) -> str:
    """Case is folded here, as the two databases fold it differently."""
    return "\n".join(filter(None, texts)).casefold()


def matching(column: Column[str], search: str | None) -> list[ColumnElement[bool]]:
    """Return the conditions that a `searchable` column holds every word of `search`."""
    words = (search or "").casefold().split()[:_MOST_WORDS]
    return [column.contains(word, autoescape=True) for word in words]


def page_of(
    connection: Connection, query: Select[*tuple[Any, ...]], limit: int, offset: int
) -> tuple[Sequence[Any], int]:
    """Return some of a query's rows, and how many it has in all."""
    count = query.with_only_columns(func.count(), maintain_column_froms=True).order_by(None)
    total = connection.execute(count).scalar_one()
    return connection.execute(query.limit(limit).offset(offset)).all(), total


def headline(document: Mapping[str, Any]) -> dict[str, Any]:
    """Return the `score` on held-out rows and `n_selected` of a result, where it has them."""
    metric, estimate = document["spec"]["metric"], document.get("estimate")
    value = estimate["selected"]["mean"] if estimate else (document.get("best") or {}).get("score")
    score = {"metric": metric, "value": value, "higher_is_better": METRICS[metric].higher_is_better}
    return {
        "score": None if value is None else score,
        "n_selected": len(document["selected"]) if "selected" in document else None,
    }
