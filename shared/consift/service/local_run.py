"""Score a study's tasks on this machine's cores, with a checkpoint to resume from."""

import hashlib
import os
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager, nullcontext
from functools import cache, lru_cache, partial
from numbers import Integral
from os import PathLike
from pathlib import Path

import loky

from consift.blas import one_thread
from consift.data.dataset import Dataset
from consift.errors import InputError, JobError, explaining
from consift.job import Study
from consift.models.lookup import model_for
from consift.processes import ChildEnded, Pool
from consift.results.record import Record
from consift.service.messages import Entry, encode, replay
from consift.service.progress import TimeLeft, progress_bar
from consift.study.evaluation import evaluate
from consift.study.tasks import Answer, Task
from consift.version import engine_version

Folder = str | PathLike[str]
Evaluate = Callable[[list[Task]], list[Answer]]

# A process takes this long to load scikit-learn, so a shorter job is better off without any.
_PROCESS_START_SECONDS = 2.0
# No other job waits for a core here, and the forests of a whole generation share the most nodes.
_TASK_SECONDS = 1.0


def run_study(
    study: Study,
    n_jobs: int | None,
    progress: bool,
    checkpoint: Folder | None,
    save: Callable[[Record], None] | None = None,
) -> None:
    """`save` gets the result while the checkpoint still exists, so a failure loses nothing."""
    cores = _cores_for(n_jobs)
    with _checkpointed(study, Path(checkpoint)) if checkpoint else nullcontext() as record:
        time_left = TimeLeft()
        with progress_bar() if progress else nullcontext() as show:
            for task, answer in answers(study, cores):
                study.deliver(task, answer)
                if record:
                    record(task, answer)
                if show:
                    fraction = study.progress().fraction
                    show(study.candidates, fraction, time_left.at(time.monotonic(), fraction))
            if show:
                show(study.candidates, 1.0, None)
        if save:
            save(study.result())


def _cores_for(n_jobs: int | None) -> int:
    """Read `n_jobs` as scikit-learn does, but with all cores as the default."""
    if n_jobs is not None and (n_jobs == 0 or not isinstance(n_jobs, Integral)):
        raise InputError(f"n_jobs is {n_jobs!r}. Give a number of cores, or -1 for all.", "n_jobs")
    if n_jobs is None or n_jobs < 0:
        return max(1, int(loky.cpu_count()) + 1 + (n_jobs or -1))
    return int(n_jobs)


def answers(study: Study, cores: int) -> Iterator[tuple[Task, Answer]]:
    """Evaluate the study's tasks until it is done. The caller delivers each answer."""
    threads_will_do = all(model_for(model).releases_gil for model in study.plan.models())
    started = time.monotonic()

    def stays_alone() -> bool:
        return cores == 1 or (not threads_will_do and _ends_soon(study, time.monotonic() - started))

    with one_thread():
        while stays_alone() and (task := study.take(1, _TASK_SECONDS)):
            yield task, evaluate(study.dataset, task)
        if study.done:
            return
        if threads_will_do:
            yield from _in_parallel(study, partial(_evaluate_all, study.dataset), cores)
            return
        with _in_processes(study.dataset, cores) as evaluate_all:
            yield from _in_parallel(study, evaluate_all, cores)


def _ends_soon(study: Study, elapsed: float) -> bool:
    """The estimate is rough, so it counts neither at the very start nor for long."""
    fraction = study.progress().fraction
    is_long = elapsed * (1 - fraction) > _PROCESS_START_SECONDS * fraction
    return elapsed < _PROCESS_START_SECONDS * (0.25 if is_long else 1.5)


def _in_parallel(study: Study, evaluate_all: Evaluate, cores: int) -> Iterator[tuple[Task, Answer]]:
    under_way: dict[Future[list[Answer]], tuple[list[Task], float]] = {}
    threads = ThreadPoolExecutor(cores, "consift")
    try:
        while not study.done:
            # One more than there are cores, so that a free core need not wait for this thread.
            while len(under_way) <= cores:
                busy_seconds = sum(seconds for _, seconds in under_way.values())
                tasks, seconds = study.pack(cores + 1, _TASK_SECONDS, busy_seconds)
                if not tasks:
                    break
                under_way[threads.submit(evaluate_all, tasks)] = tasks, seconds
            for future in wait(under_way, return_when=FIRST_COMPLETED).done:
                yield from zip(under_way.pop(future)[0], future.result(), strict=True)
    finally:
        threads.shutdown(wait=False, cancel_futures=True)


@contextmanager
def _in_processes(dataset: Dataset, cores: int) -> Iterator[Evaluate]:
    def evaluate_all(tasks: list[Task]) -> list[Answer]:
        # cloudpickle can send an estimator that was defined in a notebook.
        wrapped = loky.wrap_non_picklable_objects(tasks, keep_wrapper=False)
        try:
            with _pool(os.getpid(), cores).lend() as child:
                child.kill_when(ended.is_set)
                return list(child.call(_evaluate_all, path, wrapped))
        except ChildEnded as error:
            raise JobError(f"Scoring failed: {error}. Try a smaller `n_jobs`.") from None

    with tempfile.TemporaryDirectory(prefix="consift-") as folder:
        path, ended = Path(folder, dataset.digest), threading.Event()
        path.write_bytes(dataset.to_bytes())
        try:
            yield evaluate_all
        finally:
            ended.set()


@cache
def _pool(pid: int, cores: int) -> Pool:
    """The next job finds its libraries loaded. A forked process must not use its parent's pool."""
    return Pool(cores, idle_seconds=30)


def _evaluate_all(table: Dataset | Path, tasks: list[Task]) -> list[Answer]:
    dataset = _saved_dataset(table) if isinstance(table, Path) else table
    return [evaluate(dataset, task) for task in tasks]


@lru_cache(maxsize=1)
def _saved_dataset(path: Path) -> Dataset:
    return Dataset.from_bytes(path.read_bytes())


@contextmanager
def _checkpointed(study: Study, folder: Path) -> Iterator[Callable[[Task, Answer], None]]:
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
