"""Score a study's tasks on this machine's cores."""

import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager, nullcontext
from functools import lru_cache
from os import PathLike
from pathlib import Path

import loky
from threadpoolctl import threadpool_limits

from consift.data.dataset import Dataset
from consift.job import Study
from consift.models.lookup import model_for
from consift.results.record import Record
from consift.service.checkpoint import checkpointed
from consift.service.cores import ONE_BLAS_THREAD
from consift.service.progress import progress_bar
from consift.study.evaluation import evaluate
from consift.study.tasks import Answer, Task

Folder = str | PathLike[str]
Submit = Callable[[list[Task]], Future[list[Answer]]]

# A process takes this long to load scikit-learn, so a shorter job is better off without any.
_PROCESS_START_SECONDS = 2.0
# No other job waits for a core here, and the forests of a whole generation share the most nodes.
_TASK_SECONDS = 1.0


def run_study(
    study: Study,
    cores: int,
    progress: bool,
    checkpoint: Folder | None,
    save: Callable[[Record], None] | None = None,
) -> None:
    """`save` gets the result while the checkpoint still exists, so a failure loses nothing."""
    with checkpointed(study, Path(checkpoint)) if checkpoint else nullcontext() as record:
        with progress_bar() if progress else nullcontext() as show:
            for task, answer in answers(study, cores):
                study.deliver(task, answer)
                if record:
                    record(task, answer)
                if show:
                    show(*study.progress())
            if show:
                show(*study.progress())
        if save:
            save(study.result())


def answers(study: Study, cores: int) -> Iterator[tuple[Task, Answer]]:
    """Evaluate the study's tasks until it is done. The caller delivers each answer."""
    threads_will_do = all(model_for(model).releases_gil for model in study.plan.models())
    started = time.monotonic()

    def stays_alone() -> bool:
        return cores == 1 or (not threads_will_do and _ends_soon(study, time.monotonic() - started))

    with threadpool_limits(1):
        while stays_alone() and (task := study.take(1, _TASK_SECONDS)):
            yield task, evaluate(study.dataset, task)
        if not study.done:
            with (_threads if threads_will_do else _processes)(study.dataset, cores) as submit:
                yield from _in_parallel(study, submit, cores)


def _ends_soon(study: Study, elapsed: float) -> bool:
    """The ETA is rough, so it counts neither at the very start nor for long."""
    eta = study.progress().eta_seconds or 0.0
    return elapsed < _PROCESS_START_SECONDS * (0.25 if eta > _PROCESS_START_SECONDS else 1.5)


def _in_parallel(study: Study, submit: Submit, cores: int) -> Iterator[tuple[Task, Answer]]:
    under_way: dict[Future[list[Answer]], tuple[list[Task], float]] = {}
    while not study.done:
        # One more than there are cores, so that a core that finishes need not wait for this thread.
        while len(under_way) <= cores:
            busy_seconds = sum(seconds for _, seconds in under_way.values())
            tasks, seconds = study.pack(cores + 1, _TASK_SECONDS, busy_seconds)
            if not tasks:
                break
            under_way[submit(tasks)] = tasks, seconds
        for future in wait(under_way, return_when=FIRST_COMPLETED).done:
            yield from zip(under_way.pop(future)[0], future.result(), strict=True)


@contextmanager
def _threads(dataset: Dataset, cores: int) -> Iterator[Submit]:
    pool = ThreadPoolExecutor(cores, "consift")
    try:
        yield lambda tasks: pool.submit(lambda: [evaluate(dataset, task) for task in tasks])
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


@contextmanager
def _processes(dataset: Dataset, cores: int) -> Iterator[Submit]:
    """loky needs no `__main__` guard, and can send an estimator that was defined in a notebook."""
    pool = loky.get_reusable_executor(cores, timeout=30, env=ONE_BLAS_THREAD)
    with tempfile.TemporaryDirectory(prefix="consift-") as folder:
        path = Path(folder, dataset.digest)
        path.write_bytes(dataset.to_bytes())
        try:
            yield lambda tasks: pool.submit(_evaluate_saved, path, tasks)
        except BaseException:
            pool.shutdown(wait=False, kill_workers=True)
            raise


def _evaluate_saved(path: Path, tasks: list[Task]) -> list[Answer]:
    return [evaluate(_saved_dataset(path), task) for task in tasks]


@lru_cache(maxsize=1)
def _saved_dataset(path: Path) -> Dataset:
    return Dataset.from_bytes(path.read_bytes())
