"""Lists come in pages."""

from collections.abc import Sequence
from typing import Any

from flask import request, url_for

from consift_api.schemas import Paging


def page(query: Paging, items: Sequence[Any], total: int) -> dict[str, Any]:
    following: dict[str, Any] = query.model_dump(exclude_none=True) | {
        "offset": query.offset + query.limit
    }
    more = following["offset"] < total
    return {
        "items": items,
        "total": total,
        "limit": query.limit,
        "offset": query.offset,
        "next": url_for(str(request.endpoint), **following) if more else None,
    }
