"""Leave out the means and totals that stand among the rows which they sum up."""

import re

import numpy as np
import pandas as pd

from consift.errors import InputError
from consift.foundation.arrays import Floats, Ints
from consift.reading.notation import STATISTIC, TOTAL
from consift.reading.table import Field, Table
from consift.reading.text import quoted
from consift.spec.table import Roles

# A word or two may stand beside the statistic's name, as in "Mean F1" or "F1 SD (n=3)".
_NAME = rf"(?:{TOTAL.pattern}|{STATISTIC.pattern})"
_LABEL = re.compile(rf"(?P<before>(?:\S+[ _]){{0,2}}){_NAME}(?P<after>(?:[ _(]\S+){{0,2}})", re.I)
_LONGEST_LABEL = 40
_PROOF = 2
"""Odds of a hundred to one against chance, as a logarithm."""


def without_summaries(table: Table, spec: Roles) -> Table:
    """A label alone proves nothing: "Average" is a grade, and "SD" a strain. The numbers decide."""
    for name in _label_columns(table, spec):
        if len(rows := _summary_rows(table, table[name], spec.targets)):
            labels = dict.fromkeys(table[name].labels.of_row(row) for row in rows)
            table = table.take(np.delete(np.arange(len(table)), rows)).warn(
                f"Left out row {quoted(table.rows[rows].tolist())} ({quoted(labels)} in column "
                f"{name!r}), whose numbers sum up the rows above."
            )
    return table


def check_labels(table: Table, spec: Roles) -> Table:
    """Point out rows that are called means or totals, though the rows above do not add up so."""
    for name in _label_columns(table, spec):
        for label in filter(TOTAL.fullmatch, table[name].labels.names):
            if name in spec.id_columns and len(table[name].labels.names) > 1:
                raise InputError(
                    f"The curve {label!r} in column {name!r} seems to sum up other curves. Remove "
                    "its rows or, if it was measured, list the column under `categorical`.",
                    "curve",
                )
            table = table.warn(
                f"Column {name!r} has rows called {label!r}. They were kept, since their numbers "
                "do not sum up the rows above."
            )
    return table


def _label_columns(table: Table, spec: Roles) -> list[str]:
    """Where the spec chooses rows or declares categories, "Mean" is a label like any other."""
    others = table.fields.keys() - {*spec.categorical, *spec.targets, *spec.where}
    return sorted(name for name in others if table[name].kind in ("text", "mixed"))


def _summary_rows(table: Table, field: Field, targets: list[str]) -> Ints:
    """Return the runs of rows, such as Mean, SD and n, whose means or totals add up."""
    codes, names = field.labels
    found = [_LABEL.fullmatch(name) if len(name) <= _LONGEST_LABEL else None for name in names]
    # "Mean F1" and "Mean F2" are judged together, by their word. Other statistics have none.
    word_of_label = np.array([(match[2] or "").lower() if match else "" for match in found])
    if not any(word_of_label):
        return np.empty(0, np.int64)
    # "SD F1" belongs with "Mean F1". Without such a mean, "SD 1" is a solid dispersion.
    subjects = {"", *(_subject(match) for match in found if match and match[2])}
    labelled = np.array([*(bool(m and _subject(m) in subjects) for m in found), False])[codes]
    # A block is some ordinary rows, and the run of labelled rows below them.
    block = np.cumsum(~labelled & np.append(True, labelled[:-1]))
    rows = np.flatnonzero(labelled)
    evidence, of_targets = np.zeros((2, len(rows)))
    for other in table.fields.values():
        if (numbers := other.content.numbers) is not None:
            blocks = pd.Series(numbers[~labelled]).groupby(block[~labelled])
            statistics = blocks.agg(["min", "max", "mean", "sum"]).reindex(block[rows])
            own = _evidence(numbers[rows], *statistics.to_numpy().T)
            evidence, of_targets = evidence + own, of_targets + own * (other.name in targets)
    words = word_of_label[codes[rows]]
    # The targets must agree, since a design's centre point is the mean of the rest in all else.
    proven = [
        word
        for word in filter(None, np.unique(words))
        if evidence[words == word].sum() > _PROOF and of_targets[words == word].sum() > 0
    ]
    return rows[np.isin(block[rows], block[rows[np.isin(words, proven)]])]


def _subject(label: re.Match[str]) -> str:
    """Return the words beside a statistic's name, less a remark such as (n=3)."""
    return re.sub(r"\(?n ?=.*|[\W_]", "", f"{label['before']}{label['after']}".lower())


@np.errstate(all="ignore")
def _evidence(written: Floats, low: Floats, high: Floats, mean: Floats, total: Floats) -> Floats:
    """Return how unlikely it is, as a logarithm, that `written` is the mean or total by chance.

    It is -1 for a number that is neither, and 0 for a blank or a block that does not vary.
    """
    last_digit = 10.0 ** -sum(np.round(written, digits) != written for digits in range(7))
    agrees = np.fmin(np.abs(written - mean), np.abs(written - total)) < 0.7 * last_digit
    odds = np.log10(np.clip((high - low) / last_digit, 1, 1000))
    return np.where(np.isnan(written) | ~(high > low), 0.0, np.where(agrees, odds, -1.0))
