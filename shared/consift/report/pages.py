"""A result as HTML: the body that the dashboard shows, the report around it, and a notebook's."""

import base64
import hashlib
from collections.abc import Mapping
from datetime import date
from functools import cache
from importlib.resources import files
from inspect import getmembers, isfunction
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from consift.data.curves.panels import is_dissolution, panels_of
from consift.design import design_space_query
from consift.prediction.goals import as_percent
from consift.report import effect_text, formatting, model_text, score_text, spec_text, summary
from consift.report.figures import FIGURES, effect_figures, held_out, surfaces
from consift.results.record import Record
from consift.wording import number

ASSETS = Path(__file__).with_name("assets")
_NOWHERE = "'none'"

TEMPLATES = Environment(
    loader=PackageLoader("consift.report"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
TEMPLATES.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
# Each function of these modules is a filter of the same name.
for _module in (formatting, effect_text, model_text, score_text, spec_text, summary):
    TEMPLATES.filters |= dict(getmembers(_module, isfunction))
TEMPLATES.filters.update(
    number=lambda value: number(None if value != value else value),
    chance=lambda value: as_percent(value) if value == value else "n/a",
    thousands="{:,}".format,
    numeric=lambda headings: [f"#{heading}" for heading in headings],
    factors_of=surfaces.factors_of,
    effect_curves=effect_figures.effect_curves,
)
TEMPLATES.globals.update(
    FLATTERS=model_text.FLATTERS,
    MOST_EFFECTS=effect_figures.MOST_EFFECTS,
    MOST_POINTS=held_out.MOST_POINTS,
)


def html_report(
    result: Record,
    *,
    table: str | None = None,
    made: date | None = None,
    design_space: Mapping[str, Any] | None = None,
) -> str:
    """Return a page that holds all it needs, and may load and send nothing.

    Parameters
    ----------
    result
        What `select` or `compare` returned.
    table
        The name of the table's file, for the heading.
    made
        The date to put on the report. By default it is today's.
    design_space
        The keywords of `Result.design_space`. The report then has its ranges and maps.

    Examples
    --------
    >>> import consift, pandas as pd
    >>> rows = pd.DataFrame({"x": [3, 1, 4, 1, 5, 9, 2, 6], "y": [6, 2, 9, 3, 9, 17, 4, 13]})
    >>> result = consift.compare(rows, targets="y", models="linear", n_jobs=1)
    >>> "tablets.csv" in html_report(result, table="tablets.csv")
    True
    """
    script = _assets("figures.js") + "drawResult(document);\n"
    scripts = [plotly_js().read_text("utf-8"), script]
    return TEMPLATES.get_template("report.html").render(
        context_of(result),
        space=design_space and design_space_query(result, **design_space),
        asked=design_space,
        plotly=scripts[0],
        script=scripts[1],
        styles=_assets("report.css", "figures.css", "print.css"),
        table_name=table,
        made=made or date.today(),
        policy=content_policy(" ".join(map(_hash, scripts))),
    )


def notebook_html(result: Record) -> str:
    """Return the answer and its main table. It has no scripts, so it shows wherever a cell does."""
    return TEMPLATES.get_template("notebook.html").render(context_of(result))


def plotly_js() -> Path:
    return Path(str(files("plotly") / "package_data" / "plotly.min.js"))


def content_policy(scripts: str, origin: str = "") -> str:
    """Allow only `scripts` to run, and nothing to be loaded or sent except from `origin`.

    Plotly writes inline styles, and makes an image in order to save a figure.
    """
    return (
        f"default-src {origin or _NOWHERE}; script-src {scripts}; "
        f"style-src {origin} 'unsafe-inline'; img-src {origin} data: blob:; "
        "object-src 'none'; base-uri 'none'; form-action 'none'"
    )


def context_of(result: Record) -> dict[str, Any]:
    """Return what every template about a result is given."""
    dataset, spec = result.dataset, result.resolved
    panels = panels_of(dataset, spec)
    return {
        "result": result,
        "answer": result.document,
        "metric": spec.metric,
        "estimate": result.estimate,
        "panels": panels,
        "dissolves": all(is_dissolution(dataset, spec, panel) for panel in panels),
        "draw": lambda name, **options: FIGURES[spec.kind][name](result, **options),
    }


def _assets(*names: str) -> str:
    return "".join((ASSETS / name).read_text("utf-8") for name in names)


@cache
def _hash(source: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"
