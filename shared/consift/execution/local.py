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
from consift.evaluation import evaluate
from consift.evaluation.tasks import Answer, Task
from consift.execution.checkpoint import checkpointed
from consift.execution.cores import ONE_BLAS_THREAD
from consift.execution.progress import progress_bar
from consift.models.lookup import model_for
from consift.results.record import Record
from consift.study.study import Study

Folder = str | PathLike[str]
Submit = Callable[[Task], Future[Answer]]

# A process takes this long to load scikit-learn, so a shorter job is better off without any.
_PROCESS_START_SECONDS = 2.0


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
        while stays_alone() and (task := study.take()):
            yield task, evaluate(study.dataset, task)
        if not study.done:
            with (_threads if threads_will_do else _processes)(study.dataset, cores) as submit:
                yield from _in_parallel(study, submit, cores)


def _ends_soon(study: Study, elapsed: float) -> bool:
    """The ETA is rough, so it counts neither at the very start nor for long."""
    eta = study.progress().eta_seconds or 0.0
    return elapsed < _PROCESS_START_SECONDS * (0.25 if eta > _PROCESS_START_SECONDS else 1.5)


def _in_parallel(study: Study, submit: Submit, cores: int) -> Iterator[tuple[Task, Answer]]:
    under_way: dict[Future[Answer], Task] = {}
    while not study.done:
        # One task more than cores, so that a core that finishes need not wait for this thread.
        while len(under_way) <= cores and (task := study.take(cores - len(under_way))):
            under_way[submit(task)] = task
        for future in wait(under_way, return_when=FIRST_COMPLETED).done:
            yield under_way.pop(future), future.result()


@contextmanager
def _threads(dataset: Dataset, cores: int) -> Iterator[Submit]:
    pool = ThreadPoolExecutor(cores, "consift")
    try:
        yield lambda task: pool.submit(evaluate, dataset, task)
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
            yield lambda task: pool.submit(_evaluate_saved, path, task)
        except BaseException:
            pool.shutdown(wait=False, kill_workers=True)
            raise


def _evaluate_saved(path: Path, task: Task) -> Answer:
    return evaluate(_saved_dataset(path), task)


@lru_cache(maxsize=1)
def _saved_dataset(path: Path) -> Dataset:
    return Dataset.from_bytes(path.read_bytes())
