"""Kernels in C99, on `int64_t`."""

import textwrap
from collections.abc import Sequence
from typing import Any, NamedTuple

import jinja2
import numpy as np

from ..files.templates import templates_beside
from .graph import ACROSS_FRAMES, for_each_sample, with_operands
from .integers import signed_bits
from .kernel import RAILS, Kernel
from .values import (
    AtFrame,
    Constant,
    LastFrame,
    Rate,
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
    macros = _macros(kernel, prefix, is_stream=False)
    return KernelInC(macros.state(), macros.functions())


def stream_in_c(kernel: Kernel, name: str) -> KernelInC:
    """A stream kernel, as the struct `name` and the function `name_step`.

    The struct starts each frame as zeros, and has a member for each input and each output. The
    function takes one sample, and returns whether that gave a block.
    """
    macros = _macros(kernel, f"{name}_", is_stream=True)
    return KernelInC(macros.stream_state(name), macros.stream_step(name))


def _macros(kernel: Kernel, prefix: str, is_stream: bool) -> Any:
    graph, templates = kernel.graph(), c_templates(__file__)
    looped = with_operands([*graph.carried.values(), *graph.loop_sums])
    templates.globals |= {
        "kernel": kernel,
        "is_stream": is_stream,
        "order": graph.order,
        "kept": graph.of_kind(*ACROSS_FRAMES, LastFrame, AtFrame),
        "names": {value: _name(f"{prefix}{n}", value) for n, value in enumerate(graph.order)},
        "kind": lambda value: type(value).__name__,
        "graph": graph,
        "looped": [value for value in graph.order if value in looped],
        "for_each_sample": _for_each_sample,
        "offset": lambda value: kernel.skipped + kernel.frame * RAILS.index(value.name),
        "Rate": Rate,
    }
    return templates.get_template("kernel.c").module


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
