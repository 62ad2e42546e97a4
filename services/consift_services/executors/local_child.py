"""One slot of the local pool: a process that scores what arrives on its pipe."""

import multiprocessing
import os
import signal
import threading
from contextlib import suppress
from multiprocessing.connection import Connection

from pydantic_core import from_json

from consift.execution.messages import Message
from consift.execution.scorer import Scorer, give_way

WANTS_TABLE = b"table"


def serve(pipe: Connection) -> None:
    def fetch(_: str) -> bytes:
        pipe.send_bytes(WANTS_TABLE)
        return pipe.recv_bytes()

    # Ctrl-C reaches the whole process group; the parent decides when its children stop.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    give_way()
    scorer = Scorer(fetch)
    with suppress(EOFError, OSError):
        pipe.send_bytes(b"ready")
        while True:
            report = scorer.score(Message(*from_json(pipe.recv_bytes())))
            pipe.send_bytes(report.model_dump_json().encode())


def _exit_with_parent() -> None:
    """Otherwise a message that hangs would outlive a server that was killed."""
    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    os._exit(1)
