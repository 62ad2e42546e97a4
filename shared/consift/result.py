"""A finished job, with all that can be asked of it."""

import warnings
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import fields
from os import PathLike
from typing import TYPE_CHECKING, Any, Self

from consift.results import saved
from consift.results.record import Comparison, Record, Selection

if TYPE_CHECKING:
    import pandas as pd

    from consift.prediction import Score


class Result(Record):
    """What `select` and `compare` return: a `SelectionResult` or a `ComparisonResult`.

    Each key of the answer is an attribute, and also `result["key"]`. The final model is fitted
    when it is first needed, and then kept.

    Examples
    --------
    >>> import consift
    >>> from consift.simulation import small_table
    >>> result = consift.select(small_table(), targets=["q15", "q30", "q60"], outer_folds=0)
    >>> list(result.predict({"binder": 4, "force": 12, "humidity": 40}))[:4]
    ['q15', 'q30', 'q60', 'q15_lower']
    >>> result.plot().data[0].type
    'bar'
    >>> consift.Result.from_bytes(result.to_bytes()).selected == result.selected
    True
    """

    @staticmethod
    def of(record: Record) -> "Result":
        kind = SelectionResult if isinstance(record, Selection) else ComparisonResult
        return kind(*(getattr(record, field.name) for field in fields(record)))

    def __repr__(self) -> str:
        from consift.report.summary import describe

        return describe(self)

    def _repr_html_(self) -> str:
        from consift.report import notebook_html

        return notebook_html(self)

    def plot(self, name: str | None = None, **options: Any) -> Any:
        """Return one of the report's figures, by default the main one, as a Plotly figure.

        A wrong `name` lists the right ones. `options` are that figure's, such as `target`.
        """
        from consift.report import plot

        return plot(self, name, **options)

    def predict(
        self,
        table: Any,
        reference: Any = None,
        *,
        goals: Mapping[str, Any] | None = None,
        level: float = 0.9,
        dose: float | Sequence[float | None] | str | None = None,
        times: Sequence[float] | str | None = None,
    ) -> "pd.DataFrame":
        """Predict the targets of new rows, each with its interval.

        Parameters
        ----------
        table : DataFrame, path or list of mappings
            The new rows. They need only the columns that the model uses.
        reference : sequence or mapping, optional
            A profile in percent, one value per target. Each row gets its `f2` against it, and
            `chance_similar`: the chance that it is similar once it is measured.
        goals : mapping, optional
            By target: a range or classes. Each row gets its `chance` of meeting them all.
        level : float, default=0.9
            The share of new rows that an interval should cover.
        dose : float, sequence or column name, optional
            For clearance and volume: one dose, or one per row.
        times : sequence, optional
            The time of each target of a wide table, for the curve summaries.
        """
        from consift.prediction import Prediction

        return Prediction(
            self, table, reference, goals=goals, level=level, dose=dose, times=times
        ).to_frame()

    def score(self, table: Any, *, level: float = 0.9) -> "Score":
        """Predict new rows whose targets were measured, and say how well that went.

        The answer has the `score` in the job's metric, the same `per_target`, `errors` such as RMSE
        and R², the `coverage` of the intervals at `level`, and the scored `rows`.

        Examples
        --------
        >>> import consift
        >>> from consift.simulation import small_table
        >>> result = consift.compare(small_table(), targets="q30", ignore=["q15", "q60"],
        ...                          models="linear", metric="r2")
        >>> scored = result.score(small_table(rows=100, seed=1))
        >>> scored["score"] > 0.9, scored["coverage"] > 0.8, len(scored["rows"])
        (True, True, 100)
        """
        from consift.prediction import Prediction, score_of

        return score_of(self, Prediction(self, table, level=level, measured=True))

    def design(self, reference: Any = None, **request: Any) -> "pd.DataFrame":
        """Propose varied rows that meet a goal, ranked by their chance of doing so.

        The frame's `attrs` hold `within_reach`, a `verdict` and `notes`. A goal that is out of
        reach is also a warning.

        Parameters
        ----------
        reference : sequence or mapping, optional
            A curve to be similar to, in percent, with one value per target.
        goals : mapping, optional
            By target: a range (None for an open end), "min" or "max"; or the wanted classes.
        bounds, fixed : mapping, optional
            By column: a range, a range with a step, levels or categories; or its one value.
        total : mapping or list of them, optional
            `columns` that have a `sum`, and of which `at_most` so many are not 0.
        ties : bool, default=True
            Whether columns that go together, as a drug's properties do, stay so.
        count, level : int and float, default=10 and 0.9
            How many designs to propose, and the share that their intervals should cover.

        Examples
        --------
        >>> import consift
        >>> from consift.simulation import small_table
        >>> result = consift.compare(small_table(), targets=["q15", "q30", "q60"], models="linear")
        >>> designs = result.design([45, 70, 90], bounds={"force": [10, 20]}, count=3)
        >>> len(designs), bool(designs.force.between(10, 20).all()), bool(designs.chance[0] > 0.9)
        (3, True, True)
        """
        from consift.design import design_for

        design = design_for(self, request | {"reference": reference})
        if not design.within_reach:
            warnings.warn(design.verdict, stacklevel=2)
        return design.to_frame()

    def next_runs(
        self, goals: Any = None, reference: Any = None, count: int = 4, **request: Any
    ) -> "pd.DataFrame":
        """Propose the next `count` runs: towards the goals, or else to learn most.

        `candidates` is a table to pick from, whose index the answer keeps, and `pending` has the
        rows that are being made. The rest is as in `design`, and `attrs` also hold `worthwhile`.
        """
        from consift.design import next_runs_for
        from consift.reading.sources import read_table

        for key in {"candidates", "pending"} & request.keys():
            if isinstance(request[key], str | PathLike):
                request[key] = read_table(request[key])
        request.update(goals=goals, reference=reference, count=count)
        return next_runs_for(self, request).to_frame()

    def design_space(
        self, goals: Any = None, reference: Any = None, chance: float = 0.9, **request: Any
    ) -> dict[str, Any]:
        """Return the `ranges` in which all goals are met with this `chance`.

        They are None if no setting reaches it. The answer also has the least `chance` within them,
        a `set_point`, a `verdict` and `notes`. The constraints are those of `design`.
        """
        from consift.design import design_space_query

        return design_space_query(self, goals=goals, reference=reference, chance=chance, **request)

    def with_features(self, names: str | Iterable[str] | Mapping[str, Any]) -> Self:
        """Return a result that predicts from other features, with its own intervals and effects.

        `names` are any of the job's features, a point of `front`, or "knee". The `estimate` is
        marked `optimistic`, as these rows may have suggested the features.

        Examples
        --------
        >>> import consift
        >>> from consift.simulation import small_table
        >>> result = consift.select(small_table(), targets=["q15", "q30", "q60"], outer_folds=0)
        >>> smaller = result.with_features(result.front[0])
        >>> smaller.selected, smaller.estimate["optimistic"]
        (['binder'], True)
        """
        from consift.with_features import with_features

        return with_features(self, names)

    def save(self, folder: str | PathLike[str]) -> None:
        """Write the result to a `folder` that `Result.load` and `consift predict` read."""
        saved.save(self, folder)

    @classmethod
    def load(cls, folder: str | PathLike[str]) -> "Result":
        """Read the `folder` that `save` or `consift run --out` wrote, in any release."""
        return cls.of(saved.load(folder))

    def to_bytes(self) -> bytes:
        """Return the saved form as one zip archive."""
        return saved.to_archive(self)

    @classmethod
    def from_bytes(cls, content: bytes) -> "Result":
        """Read the `content` that `to_bytes` returned, or that a server sent as `format=zip`."""
        return cls.of(saved.from_archive(content))


class SelectionResult(Result, Selection):
    """The result of `select`."""


class ComparisonResult(Result, Comparison):
    """The result of `compare`."""
