"""The options that describe a job, shared by the commands that take one."""

import csv
import json
import re
from collections.abc import Callable, Sequence
from functools import wraps
from pathlib import Path
from typing import Any

import click

from consift.errors import InputError
from consift_services.cli.role_options import together

EXISTING_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)

# A bare number is a name, since the columns of a profile are often called 15, 30 and 45.
_POSITIONS = re.compile(r"(-?\d{1,5})\.\.(-?\d{1,5})")
_DERIVATIVE = re.compile(r"d(\d):(\d{1,5})")
_WORDS = {"true": True, "false": False, "auto": "auto"}
_SEARCHES_FOR_A_MODEL = [{"search": "elimination"}, {"search": "forward", "start": "consensus"}]


def _names(texts: Sequence[str]) -> list[str]:
    """Each text is one CSV line, so a name with a comma goes in double quotes."""
    lines = (" ".join(text.splitlines()) for text in texts)  # as the reader does with a header
    return [
        name for line in lines for name in next(csv.reader([line], skipinitialspace=True)) if name
    ]


def _columns(texts: Sequence[str]) -> list[str | int]:
    columns: list[str | int] = []
    for name in _names(texts):
        ends = _POSITIONS.fullmatch(name)
        is_name = any(f'"{name}"' in text for text in texts)
        columns += _positions(int(ends[1]), int(ends[2])) if ends and not is_name else [name]
    return columns


def _positions(first: int, last: int) -> range:
    if first > last or first < 0 <= last:
        raise InputError(
            f"{first}..{last} is no range of columns. Count both ends from the left, as in 0..2 "
            "for the first three, or from the right, as in -3..-1 for the last three."
        )
    return range(first, last + 1)


def _conditions(texts: Sequence[str]) -> dict[str, list[str]]:
    conditions: dict[str, list[str]] = {}
    for text in texts:
        column, equals, value = map(str.strip, text.partition("="))
        if not equals:
            raise InputError(f"{text!r} has no =. Give a column and its value, as in medium=acid.")
        conditions.setdefault(column, []).append(value)
    return conditions


def _mapping(texts: Sequence[str]) -> dict[str, str]:
    return {column: values[-1] for column, values in _conditions(texts).items()}


def _readings(texts: Sequence[str]) -> dict[str, str | None]:
    """The text may have an = of its own, as "<=0.1" has."""
    pairs = (text.rpartition("=")[::2] if "=" in text else (text, "") for text in texts)
    return {text: None if value.strip() in ("", "null") else value for text, value in pairs}


def _spectral_steps(texts: Sequence[str]) -> list[str | dict[str, int]]:
    steps = ((name, _DERIVATIVE.fullmatch(name)) for name in _names(texts))
    return [{"derivative": int(d[1]), "window": int(d[2])} if d else name for name, d in steps]


def _or_a_word(read: Callable[[Sequence[str]], Any]) -> Callable[[Sequence[str]], Any]:
    return lambda texts: _WORDS[texts[0]] if texts[0] in _WORDS else read(texts)


def _repeatable(read: Callable[[Sequence[str]], Any], metavar: str, meaning: str) -> dict[str, Any]:
    def callback(context: click.Context, option: click.Parameter, texts: Sequence[str]) -> Any:
        return read(texts) if texts else None

    return {"multiple": True, "callback": callback, "metavar": metavar, "help": meaning}


# Each option is named after its spec key, and those that start with --curve after a key of `curve`.
# --search and --model make up `methods`.
_OPTIONS: dict[str, dict[str, Any]] = {
    "--targets": _repeatable(
        _columns, "A,B", "Columns to predict, in time order. -3..-1 is the last three."
    ),
    "--ignore": _repeatable(_columns, "A,B", "Columns that are not features."),
    "--group": _repeatable(_columns, "A,B", "Columns whose rows never straddle a split."),
    "--block": _repeatable(_columns, "A,B", "Columns that may shift the targets: a day, a lot."),
    "--order": {
        "metavar": "COLUMN|true",
        "is_flag": False,
        "flag_value": "true",
        "callback": lambda context, option, text: _WORDS.get(text, text),
        "help": "Learn from earlier rows and score later ones. true is the order of the rows.",
    },
    "--keep": _repeatable(_columns, "A,B", "Features in every subset."),
    "--categorical": _repeatable(_columns, "A,B", "Further columns to treat as categories."),
    "--where": _repeatable(_conditions, "COLUMN=VALUE", "Use only these rows."),
    "--curve-id": _repeatable(_columns, "A,B", "A long table: what tells its curves apart."),
    "--curve-time": {"metavar": "COLUMN", "help": "A long table's time."},
    "--curve-at": _repeatable(_names, "1,7,14", "The times to predict. Chosen if left out."),
    "--curve-reduce": _repeatable(
        _mapping, "COLUMN=max", "One value per curve: first, max or mean."
    ),
    "--curve-after-end": {
        "metavar": "finished|blank|hold",
        "help": "Which curves go on at their last value: finished release, none or all.",
    },
    "--times": _repeatable(
        _or_a_word(_names),
        "5,10,15|false",
        "The times of a wide table's targets, or false if they are no curve.",
    ),
    "--time-unit": {"help": "s, min, h, d or week."},
    "--cumulative/--no-cumulative": {"default": None, "help": "Whether the curves never fall."},
    "--kind": {"help": "select (the default) or compare."},
    "--search": _repeatable(_names, "A,B", "How to select: elimination, forward, genetic, ..."),
    "--model": _repeatable(_names, "A,B", "What scores the subsets and predicts: ridge, pls, ..."),
    "--final-model": {"help": "What predicts from the selected features, if not --model."},
    "--models": _repeatable(_names, "A,B", "What to compare: linear, svr, extra_trees, ..."),
    "--links": _repeatable(_names, "A,B", "Their links: none, previous, random."),
    "--metric": {"help": "arrmse (the default), f2, rmse, mae, mape, r2, ..."},
    "--preset": {"help": "default or paper."},
    "--task": {"help": "regression or classification."},
    "--positive": {"help": "Of two classes, the one that results speak of. By default the rarer."},
    "--transform": _repeatable(
        _or_a_word(_mapping), "COLUMN=log|none", "A column's scale; or auto, or false."
    ),
    "--preprocess": _repeatable(
        _or_a_word(_spectral_steps),
        "snv,d1:11",
        "For spectra: SNV, derivative:window; or auto, or false.",
    ),
    "--sheet": {"help": "The worksheet to read."},
    "--encoding": {"help": "A text file's code page, such as cp1251 or gbk."},
    "--transpose/--no-transpose": {"default": None, "help": "The samples are in columns."},
    "--read-as": _repeatable(
        _readings, "TEXT=NUMBER", "Read such cells as this number, or as blank: BLQ=0, '*='."
    ),
    "--target-scale": {"type": float, "help": "100 turns fractions into percent."},
    "--f2-cutoff": {"type": float, "help": "Use only one point past this percent."},
    "--max-features": {"type": int, "help": "The most features to select, besides --keep."},
    "--outer-folds": {"type": int, "help": "Folds of the honest estimate; 0 skips it."},
    "--racing/--no-racing": {"default": None, "help": "Drop hopeless candidates early."},
    "--label": {"help": "Your name for the job."},
    "--seed": {"type": int, "help": "The same seed gives the same result."},
}
_KEYS = [flag.partition("/")[0].removeprefix("--").replace("-", "_") for flag in _OPTIONS]


def job_options(command: Callable[..., None]) -> Callable[..., None]:
    """Add the job options to a command, which gets them as one `spec` mapping."""

    @click.option("--job", type=EXISTING_FILE, help="A JSON spec. Other options override it.")
    @together(*(click.option(flag, **settings) for flag, settings in _OPTIONS.items()))
    @click.option("--no-group", is_flag=True, help="Split plain rows, even equal ones.")
    @wraps(command)
    def with_spec(job: Path | None, no_group: bool, **options: Any) -> None:
        given = {key: value for key in _KEYS if (value := options.pop(key)) is not None}
        if no_group and given.setdefault("group", False):
            raise InputError("Give --group or --no-group, not both.", "group")
        spec = read_object(job, '{"targets": ["y"]}') if job else {}
        command(spec=_overridden(spec, given), **options)

    return with_spec


def _overridden(spec: dict[str, Any], given: dict[str, Any]) -> dict[str, Any]:
    searches, models = given.pop("search", None), given.pop("model", None)
    if models and (spec | given).get("kind") == "compare":
        given["models"], models = [*given.get("models", []), *models], None
    if searches or models:
        given["methods"] = _methods(spec | given, searches, models)
    if models:
        spec.pop("final_model", None)
    for key, value in given.items():
        if key.startswith("curve_"):
            curve = spec["curve"] if isinstance(spec.get("curve"), dict) else {}
            spec["curve"] = curve | {key.removeprefix("curve_"): value}
        else:
            spec[key] = value
    return spec


def _methods(
    spec: dict[str, Any], searches: list[str] | None, models: list[str] | None
) -> list[dict[str, Any]]:
    """Return each search with each model. The one that is not given stays as in `spec`."""
    from consift.spec.presets import SELECTIONS
    from consift.validation import listed

    usual = SELECTIONS["paper"]["methods"] if spec.get("preset") == "paper" else []
    known = listed(spec.get("methods") or usual)
    known = known if isinstance(known, list) else [known]
    known = [method if isinstance(method, dict) else {"search": method} for method in known]
    ways = [{"search": name} for name in searches or ()] or known or _SEARCHES_FOR_A_MODEL
    scorers = models or [method["model"] for method in known if "model" in method]
    methods = [way | {"model": model} for way in ways for model in scorers] or ways
    return [method for index, method in enumerate(methods) if method not in methods[:index]]


def read_object(path: Path, example: str) -> dict[str, Any]:
    try:
        given = json.loads(path.read_bytes())
    except ValueError as error:
        raise InputError(f"{path} is not valid JSON: {error}.") from None
    if not isinstance(given, dict):
        raise InputError(f"{path} must hold one JSON object, such as {example}.")
    return given
