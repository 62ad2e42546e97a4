"""What the pages that use a job's model share: which features it has, and how good it is."""

from typing import Any

import numpy as np
import pandas as pd

from consift.design import design_form
from consift.errors import InputError
from consift.prediction import needed_columns
from consift.report.figures.surfaces import typical_row
from consift.report.pages import context_of
from consift.report.summary import further_warnings, headline
from consift.result import Result
from consift.results.spreadsheets import csv_bytes, xlsx_bytes
from consift.with_features import with_features
from consift_api.dashboard.rendering import render


def features_at(job: Result, positions: str) -> list[str]:
    """Return the features that an address names, as `positions_in` writes them."""
    names = {str(at): entry["name"] for at, entry in enumerate(job.document.get("features", ()))}
    if not set(wanted := positions.split(",") if positions else []) <= names.keys():
        raise InputError("This address names features that the job does not have.", "features")
    return [names[at] for at in wanted]


def chosen_from(job: Result, positions: str) -> Result:
    return with_features(job, features_at(job, positions)) if positions else job


def model_html(template: str, result: Result, job: Result, **more: Any) -> str:
    """`result` is the `job`'s own, or one with other features."""
    context = context_of(result)
    is_one_curve = len(context["panels"]) == 1 and context["panels"][0].is_curve
    could_dissolve = context["dissolves"] or np.nansum(np.diff(result.dataset.y)) >= 0
    return render(
        template,
        **context,
        **more,
        job=job,
        form=design_form(result),
        typical=typical_row(result),
        is_one_curve=is_one_curve,
        takes_reference=is_one_curve and could_dissolve,
    )


def download(result: Result, sheets: dict[str, pd.DataFrame], said: list[str], form: str) -> bytes:
    """A CSV file is the first sheet. Either form says which model answered."""
    features = ", ".join(needed_columns(result))
    if form == "csv":
        table = next(iter(sheets.values()))
        table.insert(table.shape[1], "predicted_from", features, allow_duplicates=True)
        return csv_bytes(table)
    about = [headline(result), f"Predicted from: {features}.", *further_warnings(result), *said]
    return xlsx_bytes(sheets | {"about": pd.DataFrame({"about": about})})
