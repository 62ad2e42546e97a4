"""How pages and figures write metrics, links and numbers."""

import json
from collections.abc import Mapping
from typing import Any

from consift.metrics import METRICS
from consift.summary import number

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
    if "e" in decimals or not 0.5 * 10 ** -len(decimals) <= spread < 1e9:
        return f"{spread:.1g}"
    return f"{spread:,.{len(decimals)}f}"


def percent(share: float | None, decimals: int = 0) -> str:
    return "n/a" if share is None else f"{share:.{decimals}%}"


def spec_text(spec: Mapping[str, Any]) -> str:
    """Return a spec as JSON with a line per key, which `consift run --job` takes."""
    lines = (f'  "{key}": {json.dumps(value, ensure_ascii=False)}' for key, value in spec.items())
    return "{\n" + ",\n".join(lines) + "\n}"
