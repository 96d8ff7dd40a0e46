"""The comparison as one HTML page that needs no other file."""

import base64
import io
from importlib.metadata import version

from matplotlib.figure import Figure

from .bundle import TEMPLATES
from .comparison import Comparison
from .plots import plot_error_against_area, plot_error_against_snr, save


def render_report(comparison: Comparison) -> str:
    return TEMPLATES.get_template("report.html").render(
        comparison=comparison,
        version=version("hertzforge"),
        against_snr=_embedded(plot_error_against_snr(comparison)),
        against_area=_embedded(plot_error_against_area(comparison)),
    )


def _embedded(figure: Figure) -> str:
    image = io.BytesIO()
    save(figure, image)
    return "data:image/svg+xml;base64," + base64.b64encode(image.getvalue()).decode()
