"""What the Predict, Profiler and Design pages share: the model, its features, and its figures."""

from typing import Any

import numpy as np

from consift.data.curves.panels import is_dissolution, panels_of
from consift.errors import InputError
from consift.prediction import Prediction
from consift.report.figures.predictions import Predicted, class_chances, predicted_curves
from consift.report.figures.style import Figure
from consift.report.pages import positions_of
from consift.report.summary import further_warnings, headline, headline_parts, sentences
from consift.result import Result
from consift.results.record import Selection
from consift.with_features import with_features

MOST_FIGURES = 12


def chosen_from(job: Result, positions: str) -> Result:
    """`positions` are as `positions_of` writes them. With none, it is the job's own result."""
    if not positions:
        return job
    names = {str(at): own["name"] for at, own in enumerate(job.document.get("features", ()))}
    if not set(wanted := positions.split(",")) <= names.keys():
        raise InputError("This address names features that the job does not have.", "features")
    return with_features(job, [names[at] for at in wanted])


def about_model(result: Result, job: Result | None = None) -> dict[str, Any]:
    """Return what templates/model.html shows. With `job`, it offers that job's other features."""
    choices = None
    if isinstance(job, Selection):
        choices = {
            "names": [own["name"] for own in job.features],
            "selected": job.selected,
            "current": result["selected"],
            "front": [own | {"key": positions_of(job, own["features"])} for own in job.front or ()],
            "key": "" if result is job else positions_of(job, result["selected"]),
        }
    return {
        "answer": result.document,
        "about": " ".join(_how_well(result)),
        "warnings": further_warnings(result),
        "choices": choices,
        "takes_reference": _takes_reference(result),
    }


def about_in_a_workbook(result: Result) -> list[str]:
    return [headline(result), *further_warnings(result)]


def figures_of(found: Prediction, names: dict[int, str]) -> list[tuple[str, Figure]]:
    """Draw the rows that have `names`: a figure for each curve, or for each target of classes."""
    dataset, reference = found.dataset, found.similarity.reference if found.similarity else None
    rows = [
        Predicted(name, found.values[at], found.lower[at], found.upper[at])
        for at, name in names.items()
    ]
    if dataset.classes:
        blocks = zip(dataset.targets, dataset.classes, dataset.class_blocks, strict=True)
        return [
            (target, class_chances(rows, classes, block))
            for target, classes, block in list(blocks)[:MOST_FIGURES]
        ]
    return [
        (panel.name, predicted_curves(rows, panel, dataset.targets, reference))
        for panel in found.panels[:MOST_FIGURES]
        if panel.is_curve
    ]


def dissolves(result: Result) -> bool:
    dataset, spec = result.dataset, result.resolved
    return all(is_dissolution(dataset, spec, panel) for panel in panels_of(dataset, spec))


def _takes_reference(result: Result) -> bool:
    """Whether the targets are one curve that is, or could be, percent dissolved."""
    panels = panels_of(result.dataset, result.resolved)
    is_one_curve = len(panels) == 1 and panels[0].is_curve
    return is_one_curve and (dissolves(result) or bool(np.nansum(np.diff(result.dataset.y)) >= 0))


def _how_well(result: Result) -> list[str]:
    """Return the headline without what it says of single features, which Result shows."""
    if not isinstance(result, Selection) or result.predicts_nothing:
        return sentences(result)
    said = headline_parts(result)
    return [*said.caution, *said.scores, *said.model]
