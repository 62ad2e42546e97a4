"""The API's side of a query: have a slot search a finished job's result, and wait for it."""

import json
import time
from typing import Any

from consift.errors import InputError
from consift.service.store.queries import WANTED_SECONDS
from consift.service.store.store_errors import NotNow
from consift_api.context import check_client, service
from consift_api.readiness import why_waiting

_LONGEST_PAUSE_SECONDS = 0.1
# A worker that restarts, or a standby that takes over, is back by then.
_PATIENCE_SECONDS = 10.0


def ask(job_id: str, name: str, /, **arguments: Any) -> Any:
    """Return `QUERIES[name](result, **arguments)`. The work stops if the client hangs up.

    An error of Consift's own comes back as an InputError.
    """
    store = service().store
    query_id = store.queries.ask(job_id, json.dumps([name, arguments]))
    service().wake_coordinator()
    asked_at = renewed_at = moving_at = time.monotonic()
    while (reply := store.queries.reply(job_id, query_id)) is None:
        time.sleep(min(0.002 + (time.monotonic() - asked_at) / 20, _LONGEST_PAUSE_SECONDS))
        check_client()
        if (now := time.monotonic()) - renewed_at > WANTED_SECONDS / 3:
            store.queries.renew(query_id)
            renewed_at, waiting = now, why_waiting(store, store.activity.cluster())
            if not waiting.why:
                moving_at = now
            elif now - moving_at > _PATIENCE_SECONDS:
                raise NotNow(waiting.why)
    if reply.answer is None:
        raise InputError(reply.error or "", reply.field)
    return json.loads(reply.answer)
