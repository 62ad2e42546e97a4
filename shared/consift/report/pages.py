"""A result as HTML: the body that the dashboard shows, the report around it, and a notebook's."""

import base64
import hashlib
from collections.abc import Iterable
from datetime import date
from functools import cache, partial
from importlib.resources import files
from itertools import chain
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from consift.data.curves.panels import is_dissolution, panels_of
from consift.report import effect_text, formatting
from consift.report.figures import FIGURES
from consift.report.figures.effect_figures import MOST_EFFECTS, drawable_effects, effect_curves
from consift.report.figures.held_out import MOST_POINTS
from consift.report.score_text import in_plain_terms, new_rows
from consift.report.spec_text import as_json, settings_of
from consift.report.summary import further_warnings, headline_parts
from consift.results.record import Record, Selection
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
TEMPLATES.filters.update(
    number=lambda value: number(None if value != value else value),
    beside=formatting.beside,
    within=formatting.within,
    percent=formatting.percent,
    p_value=formatting.p_value,
    metric_name=formatting.metric_name,
    direction=formatting.direction,
    link_name=formatting.link_name,
    thousands="{:,}".format,
    numeric=lambda headings: [f"#{heading}" for heading in headings],
    as_json=as_json,
    settings=settings_of,
    model_text=formatting.model_text,
    in_plain_terms=in_plain_terms,
    new_rows=new_rows,
    listing=formatting.listing,
    stem_and_endings=formatting.stem_and_endings,
)


def result_html(result: Record) -> str:
    """Return the sections of a result. assets/figures.js draws their figures."""
    return TEMPLATES.get_template(f"{result['spec']['kind']}.html").render(_context(result))


def html_report(result: Record, *, table: str | None = None, made: date | None = None) -> str:
    """Return a page that holds all it needs, and may load and send nothing.

    Parameters
    ----------
    result
        What `select` or `compare` returned.
    table
        The name of the table's file, for the heading.
    made
        The date to put on the report. By default it is today's.

    Examples
    --------
    >>> import consift, pandas as pd
    >>> rows = pd.DataFrame({"x": [3, 1, 4, 1, 5, 9, 2, 6], "y": [6, 2, 9, 3, 9, 17, 4, 13]})
    >>> result = consift.compare(rows, targets="y", models="linear", n_jobs=1)
    >>> "tablets.csv" in html_report(result, table="tablets.csv")
    True
    """
    own_script = _assets("figures.js", "printing.js") + "drawResult(document);\n"
    scripts = [plotly_js().read_text("utf-8"), own_script]
    return TEMPLATES.get_template("report.html").render(
        answer=result.document,
        body=result_html(result),
        plotly=scripts[0],
        script=scripts[1],
        styles=_assets("report.css", "figures.css", "print.css"),
        table_name=table,
        made=made or date.today(),
        policy=content_policy(" ".join(map(_hash, scripts))),
    )


def notebook_html(result: Record) -> str:
    """Return the answer and its main table. It has no scripts, so it shows wherever a cell does."""
    return TEMPLATES.get_template("notebook.html").render(_context(result))


def positions_of(result: Record, names: Iterable[str]) -> str:
    """Return features' places in the ranking, as "0,1,4", which is short enough for an address."""
    wanted = set(names)
    return ",".join(str(at) for at, own in enumerate(result["features"]) if own["name"] in wanted)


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


def _context(result: Record) -> dict[str, Any]:
    figures, panels = FIGURES[result["spec"]["kind"]], panels_of(result.dataset, result.resolved)
    return {
        "answer": result.document,
        "metric": result["spec"]["metric"],
        "headline": (headline := headline_parts(result)),
        "sentences": list(chain(*headline)),
        "estimate": result.estimate,
        "predicts_nothing": isinstance(result, Selection) and result.predicts_nothing,
        "further_warnings": further_warnings(result),
        "kept": result.dataset.names(result.dataset.keep),
        "has_classes": bool(result.dataset.classes),
        "most_points": MOST_POINTS,
        "panels": panels,
        "dissolves": all(
            is_dissolution(result.dataset, result.resolved, panel) for panel in panels
        ),
        "draw": lambda name, **options: figures[name](result, **options),
    } | (_of_selection(result) if isinstance(result, Selection) else {})


def _of_selection(result: Selection) -> dict[str, Any]:
    return {
        "n_effects": len(drawable_effects(result)),
        "most_effects": MOST_EFFECTS,
        "effect_curves": partial(effect_curves, result),
        "effect_sentence": partial(effect_text.effect_sentence, result),
        "interaction_sentence": partial(effect_text.interaction_sentence, result),
        "stand_ins": partial(effect_text.stand_ins_text, result, most=3),
        "front_caption": partial(effect_text.front_caption, result),
        "positions": partial(positions_of, result),
    }


def _assets(*names: str) -> str:
    return "".join((ASSETS / name).read_text("utf-8") for name in names)


@cache
def _hash(source: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"
