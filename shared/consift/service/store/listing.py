"""What a list shows of a job, and how lists are searched."""

import unicodedata
from collections.abc import Mapping
from typing import Any

from sqlalchemy import ColumnElement, Table, func

from consift.metrics import METRICS
from consift.service.store.database import Database

_MOST_WORDS = 20
_SHORTEST_ID = 6


def searchable(*texts: str | None) -> str:
    """Drop case and accents, here because the two databases do it differently."""
    letters = unicodedata.normalize("NFKD", "\n".join(filter(None, texts))).casefold()
    return "".join(letter for letter in letters if not unicodedata.combining(letter))


def matching(table: Table, search: str | None) -> list[ColumnElement[bool]]:
    """Return the conditions that each word of `search` is in a row's `words`, or begins its id."""
    return [
        table.c.words.contains(word, autoescape=True)
        | (table.c.id.startswith(word, autoescape=True) & (len(word) >= _SHORTEST_ID))
        for word in searchable(search).split()[:_MOST_WORDS]
    ]


def page_of(database: Database, query: Any, limit: int, offset: int) -> tuple[list[Any], int]:
    """Return some of a query's rows, and how many it has in all."""
    count = query.with_only_columns(func.count(), maintain_column_froms=True).order_by(None)
    return database.rows(query.limit(limit).offset(offset)), database.scalar(count)


def headline(document: Mapping[str, Any]) -> dict[str, Any]:
    """Return the `score` on held-out rows and `n_selected` of a result, where it has them."""
    metric, estimate = document["spec"]["metric"], document.get("estimate")
    value = estimate["selected"]["mean"] if estimate else (document.get("best") or {}).get("score")
    score = {"metric": metric, "value": value, "higher_is_better": METRICS[metric].higher_is_better}
    return {
        "score": None if value is None else score,
        "n_selected": len(document["selected"]) if "selected" in document else None,
    }
