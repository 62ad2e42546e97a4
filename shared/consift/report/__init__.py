"""A result for the eye: figures, the HTML report and the display in a notebook."""

from consift.report.figures import plot
from consift.report.pages import html_report, notebook_html

__all__ = ["html_report", "notebook_html", "plot"]
