"""The Predict page: a form for the columns that a result needs, and the rendered predictions."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from consift.arrays import Floats
from consift.kinetics import NAMES, NAMES_WITH_DOSE
from consift.report.figures.predictions import Predicted, class_chances, predicted_curves
from consift.report.figures.style import Figure
from consift.report.panels import panels_of
from consift.result import Result
from consift_api.dashboard.rendering import render
from consift_api.schemas import PredictionOptions

_MOST_ROWS_LISTED, _MOST_ROWS_DRAWN, _MOST_FIGURES = 200, 8, 12


class Input(NamedTuple):
    """A column to type a value for, with what the job's table had in it."""

    name: str
    typical: str
    categories: list[str]
    span: str = ""


def form_html(result: Result) -> str:
    panels, dataset = panels_of(result), result.dataset
    return render(
        "predict_form.html",
        answer=result.document,
        inputs=list(_inputs(result)),
        has_classes=bool(dataset.classes),
        is_one_curve=len(panels) == 1 and panels[0].is_curve,
        has_times=panels[0].times is not None,
    )


def blank_table(result: Result) -> pd.DataFrame:
    return pd.DataFrame(columns=[column.name for column in _inputs(result)])


def predictions_html(result: Result, table: Any, options: PredictionOptions) -> str:
    from consift.prediction import reference_profile  # slow to import, so not at start

    frame = result.predict(table, **options.model_dump(exclude={"rows"}))
    targets, given = result.dataset.targets, options.reference
    reference = None if given is None else reference_profile(given, result.dataset)
    if reference is not None:
        frame = frame.sort_values(_apart("f2", targets), ascending=False, kind="stable")
    shown = frame.head(_MOST_ROWS_LISTED)
    labels = ["Predicted"] if len(frame) == 1 else [_label(row) for row in shown.index]

    def column(name: str) -> list[Any]:
        return list(frame.get(_apart(name, targets), ()))

    if result.dataset.classes:
        rows, figures = [], list(_class_figures(result, shown, labels))
    else:
        rows = _with_intervals(shown, labels, len(targets))
        figures = [
            (panel.name, predicted_curves(rows[:_MOST_ROWS_DRAWN], panel, targets, reference))
            for panel in panels_of(result)[:_MOST_FIGURES]
            if panel.is_curve
        ]
    curves = [panel.name for panel in panels_of(result) if panel.times]
    prefixes = [f"{name} " for name in curves] if len(curves) > 1 else [""]
    quantities = (prefix + name for prefix in prefixes for name in (*NAMES, *NAMES_WITH_DOSE))
    return render(
        "predictions.html",
        total=len(frame),
        drawn=_MOST_ROWS_DRAWN,
        labels=labels,
        targets=targets,
        rows=rows,
        classes=shown.iloc[:, : len(targets)].to_numpy().tolist(),
        figures=figures,
        column=column,
        summaries={name: values for name in quantities if (values := column(name))},
        reference=reference,
        level=options.level,
        flattered=result["spec"]["kind"] == "select" and not result["estimate"],
    )


def _inputs(result: Result) -> Iterator[Input]:
    """The features that matter most come first."""
    from consift.prediction import needed_columns

    dataset, positions = result.dataset, defaultdict(list)
    for position, column in enumerate(dataset.columns):
        positions[column.source].append(position)
    rank = {name: at for at, name in enumerate(result.document.get("selected", ()))}
    for name in sorted(needed_columns(result), key=lambda name: rank.get(name, len(rank))):
        values = dataset.x[:, positions[name]]
        categories = [c for at in positions[name] if (c := dataset.columns[at].category)]
        if categories:
            yield Input(name, categories[np.nansum(values, axis=0).argmax()], categories)
        else:
            low, middle, high = np.nanquantile(values, [0, 0.5, 1], method="nearest")
            yield Input(name, _short(middle, low, high), [], f"{low:.6g} to {high:.6g}")


def _label(row: object) -> str:
    return f"#{row}" if str(row).isdecimal() else str(row)


def _short(value: float, low: float, high: float) -> str:
    """Drop the long decimals that spreadsheets compute, unless they matter."""
    rounded = float(f"{value:.6g}")
    close = low <= rounded <= high and abs(rounded - value) <= (high - low) / 1000
    return f"{rounded if close else value:.15g}"


def _apart(name: str, targets: tuple[str, ...]) -> str:
    """A target keeps its name, and a column of predictions that would repeat it gains a _."""
    return _apart(f"{name}_", targets) if name in targets else name


def _with_intervals(frame: pd.DataFrame, labels: list[str], n_targets: int) -> list[Predicted]:
    """The targets are the first columns, and each one's lower and upper ends follow."""
    numbers: Floats = frame.iloc[:, : 3 * n_targets].to_numpy(float)
    return [
        Predicted(label, row[:n_targets], row[n_targets::2], row[n_targets + 1 :: 2])
        for label, row in zip(labels, numbers, strict=True)
    ]


def _class_figures(
    result: Result, frame: pd.DataFrame, labels: list[str]
) -> Iterator[tuple[str, Figure]]:
    dataset = result.dataset
    chances = frame.iloc[:_MOST_ROWS_DRAWN, len(dataset.targets) :]
    blocks = zip(
        dataset.targets[:_MOST_FIGURES], dataset.classes, dataset.class_blocks, strict=False
    )
    for target, classes, block in blocks:
        own = chances.iloc[:, block].to_numpy(float)
        yield target, class_chances(labels[:_MOST_ROWS_DRAWN], classes, own)
