"""Filling in the `[core]` keys that a spec leaves out, and making its Design."""

from .cores.design import Design
from .cores.methods import METHODS, method_named
from .errors import CheckFailed
from .spec import Spec

FFT_FRAMES = [1 << stages for stages in range(3, 11)]


def design_core(spec: Spec) -> tuple[Spec, Design]:
    """The spec with every choice made, and its Design."""
    core = spec.core
    name = core.method
    if name is None:
        is_network = core.hidden is not None or core.frame not in (None, *FFT_FRAMES)
        name = "mlp" if is_network else "fft"
    method_named(name).check(spec)
    low, high = spec.signal.relative_band
    rate = spec.goal.results_per_second
    longest = spec.signal.sample_rate / rate if rate else float("inf")
    clear = max(3 / min(low, 0.5 - high), 2 / (high - low))
    if name == "mlp":
        frame = core.frame or int(max(min(0.3 / (high - low), 64, longest), 8))
        spec = spec.with_core(hidden=core.hidden or (5, 5))
    else:
        wanted = longest if rate else 2 * clear
        frame = core.frame or max([8] + [n for n in FFT_FRAMES if n <= wanted])
    if frame > longest:
        raise CheckFailed(
            f"goal.results_per_second = {rate:g} is missed: a frame of {frame} samples gives "
            f"{spec.signal.sample_rate / frame:g}"
        )
    spec = spec.with_core(method=name, frame=frame, frames=1, decimation=1)
    method = METHODS[name]
    return spec, Design(estimator=method.load(method.designer)(spec, frame))
