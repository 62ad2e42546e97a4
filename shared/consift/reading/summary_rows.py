"""Leave out the means and totals that stand among or below the rows which they sum up.

The evidence that a number is the mean or total of the rows above is a log10 likelihood ratio,
against a number drawn uniformly from their range. It is summed over the columns.
"""

import re
from collections.abc import Collection

import numpy as np
import pandas as pd

from consift.arrays import Floats, Ints
from consift.reading.table import Field, Table
from consift.reading.text import quoted

TOTAL = re.compile(
    r"((?:grand |sub)?totals?|sum|mean|average|avg"
    r"|summe|gesamt|mittelwert|moyenne|合计|总计|平均值?)\W*",
    re.I,
)
_OTHER_STATISTIC = r"\W*(?:r?sd|s\.d|std?\.? ?dev|std|sem?|cv|(?:min|max)(?:imum)?|median|n|count)"
# A word or two may stand beside the statistic's name, as in "Mean F1" or "F1 SD (n=3)".
_NAME = rf"(?:{TOTAL.pattern}|{_OTHER_STATISTIC}\W*)"
_LABEL = re.compile(rf"(?P<before>(?:\S+[ _]){{0,2}}){_NAME}(?P<after>(?:[ _(]\S+){{0,2}})", re.I)
_LONGEST_LABEL = 40
_LAST_ROWS, _FIRST_COLUMNS = 8, 6
"""Where the labels of totals below a table are looked for."""
_FEWEST_SUMMED = 4
"""Among fewer rows, one is too often the mean of the others by design."""
_DECISIVE = 2
"""A likelihood ratio of 100, which is decisive on Jeffreys' scale."""
_MOST_RATIO, _MOST_DECIMALS = 1000, 7
"""The largest likelihood ratio from one number, and the decimals to which it is checked."""
_ROUNDING = 0.7
"""In units of the last digit: a half, and some more as the rows above were rounded too."""


def without_totals(table: Table, label_columns: Collection[str], targets: Collection[str]) -> Table:
    """Leave out rows that are called means or totals, wherever they stand, if they add up so.

    A label alone proves nothing: "Average" is a grade, and "SD" a strain.
    """
    for name in label_columns:
        table = _without(table, _summary_rows(table, table[name], targets))
    return table


def without_last_totals(table: Table) -> Table:
    """Leave out the totals and means below a table, if it has none further up."""
    ends = np.arange(len(table))[-_LAST_ROWS:]
    for field in list(table.fields.values())[:_FIRST_COLUMNS]:
        if any(_LABEL.fullmatch(field.text(row)[:_LONGEST_LABEL]) for row in ends):
            rows = _summary_rows(table, field, ())
            if len(rows) and rows[0] + len(rows) == len(table):
                return _without(table, rows)
    return _without(table, ends[-1:]) if _ends_in_totals(table) else table


def _without(table: Table, rows: Ints) -> Table:
    if not len(rows):
        return table
    return table.take(np.delete(np.arange(len(table)), rows)).warn(
        f"Left out row {quoted(table.rows[rows].tolist(), 20)}: totals or means, whose numbers "
        "sum up the rows above."
    )


@np.errstate(over="ignore", invalid="ignore")
def _ends_in_totals(table: Table) -> bool:
    """Whether the last row holds the sum or mean of each column, whatever its label."""
    evidence = []
    for field in table.fields.values():
        numbers = field.content.numbers
        if numbers is None or np.isnan(numbers[-1]):
            continue
        if len(above := numbers[:-1][np.isfinite(numbers[:-1])]) < _FEWEST_SUMMED:
            return False
        statistics = np.array([[above.min()], [above.max()], [above.mean()], [above.sum()]])
        evidence.append(float(_evidence(numbers[-1:], *statistics)[0]))
        # Without a label, a design's centre point must not pass for a mean.
        if evidence[-1] < 0 or (evidence[-1] and (above == numbers[-1]).any()):
            return False
    return len(evidence) > 1 and sum(evidence) > 2 * _DECISIVE and evidence[-1] > _DECISIVE


def _summary_rows(table: Table, field: Field, targets: Collection[str]) -> Ints:
    """Return the runs of rows, such as Mean, SD and n, whose means or totals add up."""
    codes, names = field.labels
    matches = [_LABEL.fullmatch(name) if len(name) <= _LONGEST_LABEL else None for name in names]
    # "Mean F1" and "Mean F2" are judged together, by their word. Other statistics have none.
    word_of_label = np.array([(match[2] or "").lower() if match else "" for match in matches])
    if not any(word_of_label):
        return np.empty(0, np.int64)
    # "SD F1" belongs with "Mean F1". Without such a mean, "SD 1" is a solid dispersion.
    subjects = {"", *(_subject(match) for match in matches if match and match[2])}
    labelled = np.array([*(bool(m and _subject(m) in subjects) for m in matches), False])[codes]
    # A block is some ordinary rows, and the run of labelled rows below them.
    block = np.cumsum(~labelled & np.append(True, labelled[:-1]))
    rows = np.flatnonzero(labelled)
    evidence, of_targets = np.zeros((2, len(rows)))
    for other in table.fields.values():
        if (numbers := other.content.numbers) is not None:
            blocks = pd.Series(numbers[~labelled]).groupby(block[~labelled])
            statistics = blocks.agg(["min", "max", "mean", "sum"]).reindex(block[rows])
            of_column = _evidence(numbers[rows], *statistics.to_numpy().T)
            evidence += of_column
            if not targets:  # The last column that has evidence stands in for them.
                of_targets = np.where(of_column != 0, of_column, of_targets)
            of_targets = of_targets + of_column * (other.name in targets)
    words = word_of_label[codes[rows]]
    # The targets must agree, since a design's centre point is the mean of the rest in all else.
    confirmed = [
        word
        for word in filter(None, np.unique(words))
        if evidence[words == word].sum() > _DECISIVE and of_targets[words == word].sum() > 0
    ]
    return rows[np.isin(block[rows], block[rows[np.isin(words, confirmed)]])]


def _subject(label: re.Match[str]) -> str:
    """Return the words beside a statistic's name, less a remark such as (n=3)."""
    return re.sub(r"\(?n ?=.*|[\W_]", "", f"{label['before']}{label['after']}".lower())


@np.errstate(all="ignore")
def _evidence(written: Floats, low: Floats, high: Floats, mean: Floats, total: Floats) -> Floats:
    """Return the evidence that each `written` number is its block's mean or total.

    It is -1 for a number that is neither, and 0 for a blank or a block that does not vary.
    """
    last_digit = 10.0 ** -sum(
        np.round(written, digits) != written for digits in range(_MOST_DECIMALS)
    )
    agrees = np.fmin(np.abs(written - mean), np.abs(written - total)) < _ROUNDING * last_digit
    log_ratio = np.log10(np.clip((high - low) / last_digit, 1, _MOST_RATIO))
    return np.where(np.isnan(written) | ~(high > low), 0.0, np.where(agrees, log_ratio, -1.0))
