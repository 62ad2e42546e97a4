"""A local job's journal in a file, so that a job that was stopped goes on where it was."""

import hashlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from consift.errors import InputError, explaining
from consift.job import Study
from consift.service.messages import Entry, encode, replay
from consift.study.tasks import Answer, Task
from consift.version import engine_version


@contextmanager
def checkpointed(study: Study, folder: Path) -> Iterator[Callable[[Task, Answer], None]]:
    """Replay what an earlier start left in `folder`, and yield a function that adds to it.

    The file is removed when the block ends without an error.
    """
    if any(model.estimator is not None for model in study.plan.models()):
        raise InputError("A checkpoint needs models that are given by name.", "methods")
    job = f"{engine_version()} {study.dataset.digest} {study.spec.model_dump_json()}"
    path = folder / f"checkpoint-{hashlib.sha256(job.encode()).hexdigest()[:16]}.journal"
    with explaining(f"Cannot write in {folder}", "Choose another."):
        folder.mkdir(parents=True, exist_ok=True)
        file = path.open("a+", encoding="utf-8", errors="replace", buffering=1)
    with file:
        file.seek(0)
        # A crash may have cut a line short. It lacks the last tab, and is scored again.
        replay(study, (Entry(*line.split("\t")[:2]) for line in file if line.count("\t") == 2))
        print(file=file)
        yield lambda task, answer: print(encode([task]), encode([answer]), "", sep="\t", file=file)
    path.unlink(missing_ok=True)
