"""The comparison as one HTML page that needs no other file."""

from .comparison import Comparison
from .plots import plot_error_against_area, plot_error_against_snr
from .rendering import TEMPLATES, embedded


def render_report(comparison: Comparison) -> str:
    return TEMPLATES.get_template("report.html").render(
        comparison=comparison,
        against_snr=embedded(plot_error_against_snr(comparison)),
        against_area=embedded(plot_error_against_area(comparison)),
    )
