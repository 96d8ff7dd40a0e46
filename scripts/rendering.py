"""Templates, and what goes into them."""

import base64
import io
from pathlib import Path
from typing import TYPE_CHECKING

import jinja2

if TYPE_CHECKING:
    from matplotlib.figure import Figure

PREFIXES = dict(zip(range(-12, 12, 3), ["p", "n", "u", "m", "", "k", "M", "G"], strict=True))

TEMPLATES = jinja2.Environment(
    loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
    autoescape=jinja2.select_autoescape(),
    undefined=jinja2.StrictUndefined,
    keep_trailing_newline=True,
)


def with_prefix(value: float, unit: str) -> str:
    power = max((p for p in PREFIXES if value >= 10.0**p * (1 - 1e-9)), default=-12)
    return f"{value / 10.0**power:.6g} {PREFIXES[power]}{unit}"


def embedded(figure: "Figure") -> str:
    """As the source of an image in a page that needs no other file."""
    from .plots import save

    image = io.BytesIO()
    save(figure, image)
    return "data:image/svg+xml;base64," + base64.b64encode(image.getvalue()).decode()
