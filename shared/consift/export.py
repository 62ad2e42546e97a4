"""A result as tables."""

from collections.abc import Iterator, Mapping
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from consift.metrics.classes import likeliest
from consift.results.record import Comparison, Record
from consift.results.spreadsheets import csv_bytes, xlsx_bytes

_CURVE_KEYS = {"grid": "at", "values": "value", "lower": "lower", "upper": "upper"}


def result_tables(result: Record) -> dict[str, pd.DataFrame]:
    """Return the tables of a `select` or `compare` result by name. Empty ones are left out."""
    document = result.document
    records = _comparison(document) if isinstance(result, Comparison) else _selection(document)
    records["transforms"] = document.get("transforms") or []
    records["dropped"] = [dropped._asdict() for dropped in result.dataset.dropped]
    records["warnings"] = [{"warning": warning} for warning in document["warnings"]]
    tables = {name: pd.DataFrame(map(_flat, rows)) for name, rows in records.items()}
    tables["held_out"] = _held_out(result)
    by_row = {
        f"{equation['target']} {key}": equation[key]
        for equation in document.get("equations") or ()
        for key in ("fitted", "residuals")
    }
    tables["residuals"] = pd.DataFrame(by_row and {"row": result.dataset.rows} | by_row)
    return {name: table for name, table in tables.items() if len(table)}


def _selection(document: Mapping[str, Any]) -> dict[str, list[dict[str, Any]]]:
    """A result of an earlier release lacks the keys that are read with `get`."""
    selected = set(document["selected"])
    scores = {feature["name"]: feature["score"] for feature in document["features"]}
    equations, effects = document.get("equations") or (), document.get("effects") or ()
    return {
        "features": [
            {"name": feature["name"], "selected": feature["name"] in selected}
            | (_without(feature, "p_value") if "p_adjusted" in feature else feature)
            for feature in document["features"]
        ],
        **_estimates(document),
        "equations": [_without(e, "terms", "coding", "fitted", "residuals") for e in equations],
        "terms": [{"target": e["target"], **term} for e in equations for term in e["terms"]],
        "coding": [
            {"target": equation["target"], "factor": factor, **coding}
            for equation in equations
            for factor, coding in equation["coding"].items()
        ],
        "effects": [_without(effect, *_CURVE_KEYS, "blank") for effect in effects],
        "effect_curves": [point for effect in effects for point in _points(effect)],
        "interactions": [
            dict(zip(("feature", "with"), pair["features"], strict=True))
            | _without(pair, "features")
            for pair in document.get("interactions") or ()
        ],
        "stand_ins": [
            {"feature": feature, "stand_in": other["name"], "similarity": other["similarity"]}
            for feature, others in (document.get("stand_ins") or {}).items()
            for other in others
        ],
        "spectra": [
            {"spectrum": spectrum["name"], "feature": name, "position": position}
            | {"score": scores[name], "selected": name in selected}
            for spectrum in document.get("spectra") or ()
            for name, position in zip(spectrum["features"], spectrum["axis"], strict=True)
        ],
        "front": [
            {"size": len(point["features"]), **point} for point in document.get("front") or ()
        ],
        "best_subsets": document["best_subsets"],
        "families": document["families"],
        "profiles": [row for profile in document["profiles"] for row in _unzipped(profile)],
        "baseline": document["baseline"],
        "runs": [_without(run, "history") for run in document["runs"]],
    }


def _comparison(document: Mapping[str, Any]) -> dict[str, list[dict[str, Any]]]:
    return {
        "comparison": [_without(row, "sees") for row in document["rows"]],
        **_estimates(document),
        "improvement": [
            {"against": name.removeprefix("against_"), **row}
            for name, rows in document["improvement"].items()
            for row in rows
        ],
        "curve_summaries": document.get("summaries") or [],
    }


def _points(effect: Mapping[str, Any]) -> Iterator[dict[str, Any]]:
    """The point for a blank comes last, with an empty `at`."""
    about = {key: effect[key] for key in ("column", "target", "class")}
    yield from _unzipped(about | {name: effect[key] for key, name in _CURVE_KEYS.items()})
    if effect["blank"]:
        yield about | {"at": None} | effect["blank"]


def _estimates(document: Mapping[str, Any]) -> dict[str, list[dict[str, Any]]]:
    """A result of 0.2.0 has no `model` and no harder estimates, and its comparison no estimate."""
    estimate = document.get("estimate") or {}

    def by_features(scores: Mapping[str, Any]) -> Iterator[dict[str, Any]]:
        """Yield a row each for the selected features, all of them, and none."""
        for name in ("selected", "all_features", "no_features"):
            if score := scores.get(name):
                # Beside f2, the errors per target are RMSE.
                names = {"per_target": estimate["per_target_metric"]}
                by_key = {
                    f"{names.get(key, key)} of" if isinstance(value, dict) else key: value
                    for key, value in score.items()
                }
                yield {"features": name, "metric": estimate["metric"], **by_key}

    return {
        "estimate": list(by_features(estimate)),
        "harder_estimates": [
            {"new": harder["new"], "clearly_worse": harder["clearly_worse"], **row}
            for harder in estimate.get("harder", ())
            for row in by_features(harder)
        ],
        "model": [_without(member, "spec") for member in document.get("model") or ()],
    }


def _without(record: Mapping[str, Any], *keys: str) -> dict[str, Any]:
    return {name: value for name, value in record.items() if name not in keys}


def _unzipped(record: Mapping[str, Any]) -> Iterator[dict[str, Any]]:
    """Turn a record of equally long lists into one record per position."""
    lists = {key: value for key, value in record.items() if isinstance(value, list)}
    for values in zip(*lists.values(), strict=True):
        yield {**record, **dict(zip(lists, values, strict=True))}


def _flat(record: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """Give each key of an inner mapping a column, and join each list into one cell."""
    flat: dict[str, Any] = {}
    for key, value in record.items():
        if isinstance(value, dict):
            flat |= _flat(value, f"{prefix}{key} ")
        else:
            flat[prefix + key] = ", ".join(map(str, value)) if isinstance(value, list) else value
    return flat


def _held_out(result: Record) -> pd.DataFrame:
    dataset, (rows, folds, predicted) = result.dataset, result.held_out
    labels = [dataset.rows[row] for row in rows]
    columns: dict[str, Any] = {"row": labels, "group": dataset.groups[rows], "fold": folds}
    measured = dataset.y[rows]
    for index, target in enumerate(dataset.targets):
        if not dataset.classes:
            columns[f"{target} measured"] = measured[:, index]
            columns[f"{target} predicted"] = predicted[:, index]
            continue
        classes, block = dataset.classes[index], dataset.class_blocks[index]
        columns[f"{target} measured"] = likeliest(measured[:, block], classes)
        columns[f"{target} predicted"] = likeliest(predicted[:, block], classes)
        for name, shares in zip(classes, predicted[:, block].T, strict=True):
            columns[f"{target} probability of {name}"] = shares
    return pd.DataFrame(columns)


def save_tables(result: Record, folder: str | PathLike[str]) -> list[Path]:
    """Write each table of a result as NAME.csv, and all as one workbook. Return the paths."""
    tables = result_tables(result)
    files = {f"{name}.csv": csv_bytes(table) for name, table in tables.items()}
    files["tables.xlsx"] = xlsx_bytes(tables)
    Path(folder).mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        Path(folder, name).write_bytes(content)
    return [Path(folder, name) for name in files]
