"""How pages and figures write metrics, links and numbers."""

import json
import math
from collections.abc import Mapping
from typing import Any

from consift.foundation.wording import number
from consift.metrics import METRICS

_METRIC_NAMES = {
    "arrmse": "relative RMSE",
    "rmse": "RMSE",
    "mae": "MAE",
    "mape": "MAPE",
    "r2": "R²",
}


def metric_name(metric: str) -> str:
    return _METRIC_NAMES.get(metric, metric.replace("_", " "))


def direction(metric: str) -> str:
    return f"{'higher' if METRICS[metric].higher_is_better else 'lower'} is better"


def link_name(row: Mapping[str, Any]) -> str:
    """Say what a row of a comparison is given besides the features."""
    return "no link" if row["link"] == "none" else f"{row['link']} link, {row['previous']}"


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
    return f"{value:z,.{max(2 - math.floor(math.log10(width)), 0)}f}"


def percent(share: float | None, decimals: int = 0) -> str:
    return "n/a" if share is None else f"{share:.{decimals}%}"


def spec_text(spec: Mapping[str, Any]) -> str:
    """Return a spec as JSON with a line per key, which `consift run --job` takes."""
    lines = (f'  "{key}": {json.dumps(value, ensure_ascii=False)}' for key, value in spec.items())
    return "{\n" + ",\n".join(lines) + "\n}"
