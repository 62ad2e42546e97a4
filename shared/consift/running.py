"""Run a job on this machine: `select` and `compare`."""

from collections.abc import Mapping, Sequence
from os import PathLike
from typing import Any, Literal, cast

from consift.data.preparation.prepare import prepare
from consift.job import Study
from consift.result import ComparisonResult, Result, SelectionResult
from consift.service.local_run import run_study
from consift.spec.given import parse_spec

Column = str | int
Columns = Column | Sequence[Column]
Folder = str | PathLike[str]


def select(
    table: Any,
    n_jobs: int | None = None,
    *,
    targets: Columns | None = None,
    ignore: Columns | None = None,
    group: Columns | Literal[False] | None = None,
    keep: Columns | None = None,
    categorical: Columns | None = None,
    where: Mapping[Column, Any] | None = None,
    curve: Mapping[str, Any] | None = None,
    order: Column | bool | None = None,
    times: Sequence[float] | Literal[False] | None = None,
    metric: str | None = None,
    preset: Literal["default", "paper"] | None = None,
    methods: Any = None,
    final_model: Any = None,
    resampling: str | Mapping[str, Any] | None = None,
    outer_folds: int | None = None,
    racing: bool | None = None,
    max_features: int | None = None,
    seed: int | None = None,
    progress: bool = False,
    checkpoint: Folder | None = None,
    **spec: Any,
) -> SelectionResult:
    """Find the features of `table` that predict `targets`, and how well they do.

    Parameters
    ----------
    table : DataFrame or path
        One row per sample, or per curve and time.
    n_jobs : int, optional
        The cores to use: all by default, and 1 stays in this thread.
    targets : columns
        What to predict, in time order. A column is a name, or a position counted from 0.
    ignore, keep, categorical : columns, optional
        Those that are no features, that are in every subset, and that hold categories.
    group : columns or False, optional
        Rows that agree in these are held out together. False splits plain rows.
    where : mapping, optional
        The rows to use, as `{column: value or values}`.
    curve : mapping, optional
        For a long table: its `id`, its `time`, and the times to predict `at`.
    order : column or True, optional
        Dates or numbers, or the order of the rows. Every split then learns from the past alone.
    times : sequence or False, optional
        The time of each target, which says that they are one curve. False says that they are not.
    metric : str, optional
        "arrmse" for numbers and "log_loss" for classes; or "f2", "rmse", "r2" and others.
    preset : {"default", "paper"}, optional
        What the keys below mean when they are left out.
    methods : list, optional
        The searches that vote, each a name or `{"search", "model", ...}`.
    final_model : name, mapping or estimator, optional
        What predicts. By default the job stacks several models, which is "auto".
    resampling : str or mapping, optional
        How rows are split to score candidates.
    outer_folds : int, optional
        The folds of the honest estimate: five, or one per run of a small experiment. 0 skips it.
    racing : bool, default=True
        Whether hopeless candidates are dropped early.
    max_features : int, optional
        The most features to select, besides `keep`.
    seed : int, default=0
        The same table, spec and seed give the same result.
    progress : bool, default=False
        Show a bar on standard error.
    checkpoint : folder, optional
        With this, the same call goes on where an interrupted one stopped.
    **spec
        The rarer keys of docs/spec.md, such as `sheet`, `bundles` and `target_scale`.

    Examples
    --------
    >>> import consift
    >>> from consift.simulation import small_table
    >>> consift.select(small_table(), targets=["q15", "q30", "q60"]).selected[:2]
    ['binder', 'force']
    """
    return cast(SelectionResult, run_job(**locals()))


def compare(
    table: Any,
    n_jobs: int | None = None,
    *,
    targets: Columns | None = None,
    ignore: Columns | None = None,
    group: Columns | Literal[False] | None = None,
    categorical: Columns | None = None,
    where: Mapping[Column, Any] | None = None,
    curve: Mapping[str, Any] | None = None,
    order: Column | bool | None = None,
    times: Sequence[float] | Literal[False] | None = None,
    metric: str | None = None,
    models: Any = None,
    links: str | Sequence[str] | None = None,
    resampling: str | Mapping[str, Any] | None = None,
    seed: int | None = None,
    progress: bool = False,
    checkpoint: Folder | None = None,
    **spec: Any,
) -> ComparisonResult:
    """Compare models, and links between the targets, on all features of `table`.

    Parameters
    ----------
    models : list, optional
        What to compare, each a name, a mapping or a scikit-learn estimator.
    links : list of {"none", "previous", "random"}, optional
        Which earlier targets a later one sees. All three are compared by default.
    resampling : str or mapping, optional
        How rows are held out: one group at a time, or in ten folds if there are over 1,000.
    table, n_jobs, targets, ignore, group, categorical, where, curve, order, times, metric, seed
        As for `select`.
    progress, checkpoint, **spec
        As for `select`.

    Examples
    --------
    >>> import consift
    >>> from consift.simulation import small_table
    >>> found = consift.compare(small_table(), targets=[3, 4, 5], models=["linear", "polynomial"])
    >>> found.best["model"]
    'polynomial'
    """
    spec.setdefault("kind", "compare")
    return cast(ComparisonResult, run_job(**locals()))


def run_job(
    table: Any,
    spec: Mapping[str, Any],
    n_jobs: int | None = None,
    progress: bool = False,
    checkpoint: Folder | None = None,
    **keys: Any,
) -> Result:
    """Run the job that `spec` and `keys` describe. The other arguments are those of `select`."""
    study = Study(*prepare(table, parse_spec({**keys, **spec} if keys else spec)))
    run_study(study, n_jobs, progress, checkpoint)
    return Result.of(study.result())
