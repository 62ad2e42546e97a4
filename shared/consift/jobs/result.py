"""A finished job, with all that can be asked of it."""

from collections.abc import Sequence
from os import PathLike
from typing import TYPE_CHECKING, Any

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
        return kind(
            record.document, record.dataset, record.held_out, record.live_spec, record.harder
        )

    def __repr__(self) -> str:
        from consift.report.summary import describe

        return describe(self)

    def _repr_html_(self) -> str:
        from consift.report import notebook_html

        return notebook_html(self)

    def plot(self, name: str | None = None, **options: Any) -> Any:
        """Return one of the report's figures, as a Plotly figure.

        Parameters
        ----------
        name : str, optional
            The figure; the main one by default. A wrong name lists the right ones.
        **options
            That figure's own, such as `target`.
        """
        from consift.report import plot

        return plot(self, name, **options)

    def predict(
        self,
        table: Any,
        reference: Any = None,
        *,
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
        level : float, default=0.9
            The share of new rows that an interval should cover.
        dose : float, sequence or column name, optional
            For clearance and volume: one dose, or one per row.
        times : sequence, optional
            The time of each target of a wide table, for the curve summaries.
        """
        from consift.prediction import prediction_for

        return prediction_for(
            self, table, reference, level=level, dose=dose, times=times
        ).to_frame()

    def score(self, table: Any, *, level: float = 0.9) -> "Score":
        """Predict new rows whose targets were measured, and say how well that went.

        Parameters
        ----------
        table : DataFrame, path or list of mappings
            The new rows, with the columns that the model uses and the measured targets.
        level : float, default=0.9
            The share of new rows that an interval should cover.

        Returns
        -------
        dict
            `score` in the job's metric, the same `per_target`, the intervals' `coverage`, and
            `rows`: each one's prediction, measurement and error. `errors` has RMSE, R² and so on.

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
        from consift.prediction import score_table

        return score_table(self, table, level=level)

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
