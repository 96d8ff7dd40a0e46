"""A Design as C99: a third reading of it, beside the golden model and the hardware."""

import textwrap
from typing import Any

import numpy as np

from ..core.design import WORD_BITS, Design
from ..core.flags import Flag
from ..files.templates import templates_beside
from ..fixed.integers import signed_bits
from ..spec import Spec


def c_names(spec: Spec) -> tuple[str, str]:
    """The suffix keeps a core named "signal" or "time" from hiding a system header."""
    return f"{spec.name}_model.h", f"{spec.name}_model.c"


def to_c(spec: Spec, design: Design) -> dict[str, str]:
    """Each method has a template of its own name, which gives both files."""
    templates = templates_beside(__file__)
    templates.filters |= {"c_type": _c_type, "c_table": _c_table}
    template = templates.get_template(f"{design.method}.c")
    values = {"name": spec.name, "spec": spec, "d": design, "Flag": Flag, "WORD_BITS": WORD_BITS}
    header, source = c_names(spec)
    return {
        file: template.render(values, header=header, is_header=file == header)
        for file in (header, source)
    }


def _c_type(values: Any) -> str:
    """The shortest that holds them all."""
    bits = signed_bits(int(np.min(values)), int(np.max(values)))
    return f"int{max(1 << (bits - 1).bit_length(), 8)}_t"


def _c_table(values: Any, name: str) -> str:
    """Rows follow one another."""
    flat = np.ravel(values).tolist()
    lines = textwrap.fill(
        ", ".join(map(str, flat)), 96, initial_indent="    ", subsequent_indent="    "
    )
    return f"static const {_c_type(flat)} {name}[{len(flat)}] = {{\n{lines}\n}};"
