"""The dashboard's templates, which build on the report's."""

from typing import Any

from jinja2 import ChoiceLoader, PackageLoader

from consift.report.pages import TEMPLATES
from consift.report.spec_text import CHOICES, FLAGS, LABELS

_TEMPLATES = TEMPLATES.overlay(
    loader=ChoiceLoader([PackageLoader("consift_api.dashboard"), PackageLoader("consift.report")])
)
_TEMPLATES.globals = {**TEMPLATES.globals, "LABELS": LABELS, "CHOICES": CHOICES, "FLAGS": FLAGS}


def render(template: str, **context: Any) -> str:
    return _TEMPLATES.get_template(template).render(context)
