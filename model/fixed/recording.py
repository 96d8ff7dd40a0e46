"""A kernel as plain data, so that a built directory does not need the code that wrote it."""

import dataclasses
from typing import Any

from . import values
from .cordic import Cordic
from .frozen import Frozen
from .graph import with_operands
from .kernel import Kernel, Output
from .spans import Span
from .values import Carried, Rate, Scan, Value

KINDS = {
    name: kind
    for name, kind in vars(values).items()
    if isinstance(kind, type) and issubclass(kind, Value)
}
COMMON = {field.name for field in dataclasses.fields(Value)}
LINKS = "following", "state", "row"
"""Details that are other values."""

Node = tuple[str, tuple[int, ...], Span, Rate, int, str, dict[str, Any]]
"""Its kind, its operands' numbers, its span, rate and first frame, its stage, and its details."""


class RecordedKernel(Frozen):
    frames: int
    frame: int
    skipped: int
    nodes: tuple[Node, ...]
    outputs: tuple[tuple[str, int, int, float], ...]
    flags: tuple[tuple[int, int], ...]

    @classmethod
    def of(cls, kernel: Kernel) -> "RecordedKernel":
        order, known = kernel.graph().order, -1
        while known < len(order):
            scans = [value for value in order if isinstance(value, Scan)]
            bodies = [
                value for scan in scans for value in (*scan.state, *scan.row, *scan.following)
            ]
            known, order = len(order), with_operands([*order, *bodies])
        number = {value: n for n, value in enumerate(order)}

        def plain(detail: Any) -> Any:
            if isinstance(detail, tuple):
                return [*map(plain, detail)]
            if isinstance(detail, Cordic):
                return detail.model_dump(mode="json")
            return number[detail] if isinstance(detail, Value) else detail

        def node(v: Value) -> Node:
            names = (f.name for f in dataclasses.fields(v) if f.name not in COMMON)
            details = {name: plain(getattr(v, name)) for name in names}
            return (
                type(v).__name__,
                plain(v.operands),
                v.span,
                v.rate,
                v.first_frame,
                v.stage,
                details,
            )

        return cls(
            frames=kernel.frames,
            frame=kernel.frame,
            skipped=kernel.skipped,
            nodes=tuple(map(node, order)),
            outputs=tuple((o.name, number[o.value], o.shift, o.scale) for o in kernel.outputs),
            flags=tuple((flag, number[test]) for flag, test in kernel.flags),
        )

    def kernel(self) -> Kernel:
        k, made = Kernel(self.frames, self.frame, self.skipped), list[Value]()
        for kind, operands, span, rate, first_frame, stage, details in self.nodes:
            own: dict[str, Any] = {
                n: tuple(d) if isinstance(d, list) else d for n, d in details.items()
            }
            own |= {"cordic": Cordic(**own["cordic"])} if "cordic" in own else {}
            made.append(
                KINDS[kind](tuple(made[n] for n in operands), span, rate, first_frame, **own)
            )
            made[-1].stage = stage
        for value in (one for one in made if isinstance(one, Carried | Scan)):
            for name in LINKS:
                if (link := getattr(value, name, None)) is not None:
                    linked = tuple(made[n] for n in link) if isinstance(link, tuple) else made[link]
                    setattr(value, name, linked)
        k.outputs = [Output(name, made[n], shift, scale) for name, n, shift, scale in self.outputs]
        k.flags = [(flag, made[n]) for flag, n in self.flags]
        return k
