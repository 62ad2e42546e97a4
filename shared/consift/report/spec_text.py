"""A job's spec in words. The dashboard's form uses the same labels."""

import json
import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from consift.models.spec import ModelSpec
from consift.report.formatting import metric_name
from consift.spec.method import Method
from consift.spec.resampling import Resampling

# In the order in which they are shown. Any other key follows, under its own name.
LABELS = {
    "label": "Name of the job",
    "kind": "Question",
    "sheet": "Sheet",
    "encoding": "Encoding",
    "transpose": "The samples are in columns",
    "read_as": "Cells to read as something else",
    "targets": "Targets",
    "times": "Times of the targets",
    "curve": "A long table: one row per curve and time",
    "curve.id": "Curve id",
    "curve.time": "Time",
    "curve.at": "Times to predict",
    "curve.after_end": "After a curve's end",
    "curve.reduce": "Columns that change within a curve",
    "time_unit": "Unit of time",
    "cumulative": "Curves only rise",
    "group": "Group",
    "block": "Blocks",
    "order": "Order in time",
    "ignore": "Leave out",
    "where": "Rows to use",
    "keep": "Always keep",
    "max_features": "Most features to select",
    "categorical": "Categories",
    "task": "Kind of target",
    "positive": "Class of interest",
    "transform": "Logarithms",
    "preprocess": "Preprocessing of spectra",
    "target_scale": "Target scale",
    "metric": "Metric",
    "f2_cutoff": "f2 cut-off (%)",
    "preset": "Method",
    "procedure": "How the searches are combined",
    "methods": "Searches",
    "final_model": "Model that predicts",
    "models": "Models",
    "outer_folds": "Folds of the honest estimate",
    "seed": "Seed",
}
CHOICES = {
    "kind": {"select": "Which features matter?", "compare": "Which model predicts best?"},
    "curve.after_end": {
        "finished": "Hold its last value, if it had finished",
        "blank": "Leave it blank",
        "hold": "Hold its last value",
    },
    "time_unit": {"s": "Seconds", "min": "Minutes", "h": "Hours", "d": "Days", "week": "Weeks"},
    "cumulative": {"true": "Yes, as in release", "false": "No, they can fall"},
    "task": {"regression": "Amounts", "classification": "Classes"},
    "final_model": {"auto": "The best blend"},
    "transform": {"auto": "Automatic"},
    "preprocess": {"auto": "Automatic", "false": "None"},
    "procedure": {"stacking": "A blend of models", "consensus": "By their votes"},
    "preset": {"default": "Recommended", "paper": "As published"},
}
# What a key means by true or false, where it otherwise takes columns or numbers.
FLAGS = {
    "group": (False, "The rows are independent"),
    "order": (True, "The rows are in time order"),
    "times": (False, "The targets are not a curve"),
    "transform": (False, "Take no logarithms"),
}
_MOST_LISTED = 30
_OFF_BY_DEFAULT = ("transpose", "group_as_feature")
# The keys of an object that say what it is. The others are its details.
_NAMING_KEYS = ("search", "name", "kind")
_USUAL_DETAILS = {
    key: field.default
    for section in (Method, ModelSpec, Resampling)
    for key, field in section.model_fields.items()
}


class Setting(NamedTuple):
    label: str
    texts: list[str]
    """One for each spec that was asked about."""
    differs: bool


def settings_of(*specs: Mapping[str, Any]) -> list[Setting]:
    """Return a row for each key that any of the specs sets.

    >>> settings_of({"where": {"dose": {"at_least": 5}}, "ignore": []})
    [Setting(label='Rows to use', texts=['dose at least 5'], differs=False)]
    """
    flat = [_set_keys(spec) for spec in specs]
    keys = dict.fromkeys([*LABELS, *(key for spec in flat for key in spec)])
    values = {key: [spec.get(key) for spec in flat] for key in keys}
    return [_setting(key, given) for key, given in values.items() if given != [None] * len(specs)]


def labelled(message: str) -> str:
    """Write each key that a message has in backticks as its label."""
    return re.sub(r"`([^`]+)`", lambda key: f"“{LABELS.get(key[1], key[1])}”", message)


def as_json(spec: Mapping[str, Any]) -> str:
    """Return a spec with a line per key, as `consift run --job` takes it."""
    lines = (f'  "{key}": {json.dumps(value, ensure_ascii=False)}' for key, value in spec.items())
    return "{\n" + ",\n".join(lines) + "\n}"


def _set_keys(spec: Mapping[str, Any]) -> dict[str, Any]:
    curve = {f"curve.{key}": value for key, value in (spec.get("curve") or {}).items()}
    return {
        key: value
        for key, value in {**spec, **curve, "curve": None}.items()
        if value not in (None, [], {}) and (value is not False or key not in _OFF_BY_DEFAULT)
    }


def _setting(key: str, values: list[Any]) -> Setting:
    label = LABELS.get(key, key.replace("_", " ").capitalize())
    texts = [_text(key, value) for value in values]
    # As text, so that 5 and "5" are one value. A shortened list could hide what differs.
    differs = len(set(texts)) > 1
    if all(isinstance(value, list) and len(value) > _MOST_LISTED for value in values):
        shared = [item for item in values[0] if all(item in value for value in values)]
        if differs := any(value != values[0] for value in values):
            rests = ([item for item in value if item not in shared] for value in values)
            common = f"{len(shared):,} in common"
            texts = [f"{common}, and {_plain(rest)}" if rest else common for rest in rests]
    return Setting(label, texts, differs)


def _text(key: str, value: Any) -> str:
    if value is None:
        return "not set"
    if key in FLAGS and value is FLAGS[key][0]:
        return FLAGS[key][1]
    if key == "metric":
        return metric_name(value)
    if key == "where":
        return "; ".join(f"{column} {_condition(wanted)}" for column, wanted in value.items())
    if isinstance(value, Mapping) and key not in ("final_model", "resampling"):  # users' names
        return "; ".join(f"{name}: {_plain(part)}" for name, part in value.items())
    return CHOICES.get(key, {}).get(str(value).lower()) or _plain(value)


def _condition(wanted: Any) -> str:
    tests = wanted if isinstance(wanted, Mapping) else {"is": wanted}
    return " and ".join(
        f"{'is not' if test == 'not' else test.replace('_', ' ')} {_plain(value, ' or ')}"
        for test, value in tests.items()
        if value not in (None, [])
    )


def _plain(value: Any, separator: str = ", ") -> str:
    if isinstance(value, Mapping):
        return _described(value)
    if isinstance(value, Sequence) and not isinstance(value, str):
        nested = any(isinstance(item, Mapping) for item in value)
        listed = ("; " if nested else separator).join(map(_plain, value[:_MOST_LISTED]))
        rest = len(value) - _MOST_LISTED
        return f"{listed} and {rest:,} more" if rest > 0 else listed
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        return f"{value:.10g}"
    return "blank" if value in (None, "") else str(value)


def _described(given: Mapping[str, Any]) -> str:
    name = next((str(given[key]) for key in _NAMING_KEYS if key in given), "")
    if "search" in given and "model" in given:
        name += f" with {_plain(given['model'])}"
    details = ", ".join(
        key.replace("_", " ") + ("" if value is True else f" {_plain(value)}")
        for key, value in given.items()
        if key not in (*_NAMING_KEYS, "model", "transforms")
        and value not in (None, [], {}, _USUAL_DETAILS.get(key))
    )
    return f"{name} ({details})" if name and details else name or details
