"""How sentences, pages and figures write metrics, names and numbers."""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from consift.metrics import METRICS
from consift.wording import number

_SHORTEST_STEM = 16
"""Names that share a shorter start are written in full. The dashboard's parts.js has the same."""
_METRIC_NAMES = {"arrmse": "relative RMSE", "r2": "R²"}
_ABBREVIATIONS = {"rmse", "mae", "mape", "roc_auc"}


def metric_name(metric: str) -> str:
    words = metric.replace("_", " ")
    return words.upper() if metric in _ABBREVIATIONS else _METRIC_NAMES.get(metric, words)


def direction(metric: str) -> str:
    return f"{'higher' if METRICS[metric].higher_is_better else 'lower'} is better"


def link_name(row: Mapping[str, Any]) -> str:
    """Say what a row of a comparison is given besides the features."""
    return "no link" if row["link"] == "none" else f"{row['link']} link, {row['previous']}"


def stem_and_endings(names: Sequence[str]) -> tuple[str, list[str]]:
    """Take off a long start that all names share, so that it need be said only once.

    >>> stem_and_endings(["Percent dissolved at 1 h", "Percent dissolved at 12 h"])
    ('Percent dissolved at', ['1 h', '12 h'])
    """
    starts = (names[0][: gap.end()] for gap in re.finditer("[ _](?=.)", names[0]))
    shared = [s for s in starts if all(n.startswith(s) and n != s for n in names)]
    if len(names) < 2 or not shared or len(shared[-1]) < _SHORTEST_STEM:
        return "", list(names)
    return shared[-1][:-1], [name.removeprefix(shared[-1]) for name in names]


def in_prose(names: Sequence[str], most: int = 40) -> str:
    """Write a list as in a sentence.

    >>> in_prose(["a", "b", "c"]), in_prose(["a", "b", "c"], most=1)
    ('a, b and c', 'a and 2 more')
    """
    shown = [*names[:most], f"{len(names) - most:,} more"] if len(names) > most else names
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))


def listing(names: Sequence[str], most: int) -> str:
    """Write a list as in a heading, with a start that all share said once."""
    stem, endings = stem_and_endings(names) if names else ("", [])
    rest = f" and {len(names) - most:,} more" if len(names) > most else ""
    return f"{stem} {', '.join(endings[:most])}{rest}".lstrip()


def positions_in(names: Iterable[str], ranking: Sequence[str]) -> str:
    """Return features' places in the ranking, as "0,1,4", which is short enough for an address."""
    wanted = set(names)
    return ",".join(str(at) for at, name in enumerate(ranking) if name in wanted)


def beside(spread: float, mean: float) -> str:
    """Write a spread with the decimals of its mean, unless that would hide it."""
    decimals = number(mean).partition(".")[2]
    if "e" in decimals or 0 < spread < 0.5 * 10 ** -len(decimals) or spread >= 1e9:
        return f"{spread:.1g}"
    return f"{spread:,.{len(decimals)}f}"


def within(value: float, width: float) -> str:
    """Write a value as finely as an interval of this width warrants."""
    if not 1e-6 < width < 1e9 or not math.isfinite(value):
        return number(value if math.isfinite(value) else None)
    return f"{value:z,.{max(2 - math.floor(math.log10(2 * width)), 0)}f}"


def percent(share: float | None, decimals: int = 0) -> str:
    """What is short of 100% is not rounded up to it."""
    if share is None:
        return "n/a"
    return f"{min(share, 1 - 0.01 / 10**decimals) if share < 1 else share:.{decimals}%}"


def p_value(value: float | None) -> str:
    if value is None:
        return "n/a"
    return "p < 0.001" if value < 0.001 else f"p = {value:.2g}"


def r_squared(value: float | None) -> str:
    """Near 1, the third decimal is what tells two models apart."""
    return "n/a" if value is None else f"{value:z.{3 if value > 0.99 else 2}f}"
