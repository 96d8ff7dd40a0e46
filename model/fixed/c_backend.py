"""Kernels in C99, on `int64_t`."""

import textwrap
from collections.abc import Sequence
from typing import Any, NamedTuple

import jinja2
import numpy as np

from ..files.templates import templates_beside
from .graph import for_each_sample, with_operands
from .integers import signed_bits
from .kernel import RAILS, Kernel
from .values import (
    AtFrame,
    Constant,
    FrameBefore,
    LastFrame,
    Rate,
    ResultBefore,
    RunningMaximum,
    RunningMinimum,
    RunningSum,
    Value,
)


class KernelInC(NamedTuple):
    state: str
    """Members for the struct named `core`, which must start as zeros."""
    functions: str
    """`add_frame` and `finish`. They need types named `level` for a sample, `measured` with a
    member for each other input, and `answer` for the result. A frame's Q follows all of its I."""


def kernel_in_c(kernel: Kernel, prefix: str = "v") -> KernelInC:
    """A second kernel in one file needs another `prefix` for its names."""
    graph = kernel.graph()
    lasting = (
        RunningSum,
        RunningMinimum,
        RunningMaximum,
        FrameBefore,
        LastFrame,
        AtFrame,
        ResultBefore,
    )
    templates = c_templates(__file__)
    templates.globals |= {
        "kernel": kernel,
        "order": graph.order,
        "kept": graph.of_kind(*lasting),
        "names": {
            value: _name(f"{prefix}{number}", value) for number, value in enumerate(graph.order)
        },
        "kind": lambda value: type(value).__name__,
        "graph": graph,
        "looped": [
            v
            for v in graph.order
            if v in with_operands([*graph.carried.values(), *graph.loop_sums])
        ],
        "for_each_sample": _for_each_sample,
        "offset": lambda value: kernel.skipped + kernel.frame * RAILS.index(value.name),
        "Rate": Rate,
    }
    macros: Any = templates.get_template("kernel.c").module
    return KernelInC(macros.state(), macros.functions())


def c_templates(module_file: str) -> jinja2.Environment:
    """Those beside `module_file`, and the integer operations that any of them may use."""
    templates = templates_beside(module_file, __file__)
    templates.filters |= {"c_type": _c_type, "c_table": _c_table}
    return templates


def _for_each_sample(totals: Sequence[Value]) -> list[Value]:
    return list(dict.fromkeys(value for total in totals for value in for_each_sample(total)[0]))


def _name(name: str, value: Value) -> str:
    return f"(wide){value.number}" if isinstance(value, Constant) else name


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
