"""Templates, and what goes into them."""

import base64
import io
from typing import TYPE_CHECKING

from ...model.files.templates import templates_beside

if TYPE_CHECKING:
    from matplotlib.figure import Figure

PREFIXES = dict(zip(range(-12, 12, 3), ["p", "n", "u", "m", "", "k", "M", "G"], strict=True))


def with_prefix(value: float, unit: str) -> str:
    power = max((p for p in PREFIXES if value >= 10.0**p * (1 - 1e-9)), default=-12)
    return f"{value / 10.0**power:.6g} {PREFIXES[power]}{unit}"


def embedded(figure: "Figure") -> str:
    """As the source of an image in a page that needs no other file."""
    from .plots import save

    image = io.BytesIO()
    save(figure, image)
    return "data:image/svg+xml;base64," + base64.b64encode(image.getvalue()).decode()


TEMPLATES = templates_beside(__file__, by_line=False)
TEMPLATES.filters["with_prefix"] = with_prefix
