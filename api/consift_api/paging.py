"""Lists come in pages."""

from collections.abc import Sequence
from typing import Any

from flask import request, url_for

from consift_api.schemas import Paging


def page(query: Paging, items: Sequence[Any], total: int) -> dict[str, Any]:
    following: dict[str, Any] = query.model_dump(exclude_none=True)
    following["offset"] += query.limit
    address = url_for(str(request.endpoint), **following) if following["offset"] < total else None
    return dict(query) | {"items": items, "total": total, "next": address}
