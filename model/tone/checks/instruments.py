"""What a tone core measures for its checks alone, beside its estimator."""

from ...fixed import operations as op
from ...fixed.frozen import Frozen
from ...fixed.kernel import Kernel
from ...fixed.stages import stage
from ...fixed.values import Value
from ..fit.sine import SineFit
from .residuals import Curve


class SampleMeter(Frozen):
    """What is measured on the samples themselves, whatever the estimator."""

    mean_factor: int
    """A frame's mean is its sum times mean_factor / 2**mean_shift. 0 where DC is slight."""
    mean_shift: int
    size_shift: int
    """Bits dropped from each distance, to keep a long sum short."""
    clip_level: int

    @stage("level meter")
    def read(self, k: Kernel, rails: list[Value]) -> dict[str, Value]:
        distances, excesses = [], []
        for sample in rails:
            size = distance = op.fold(sample)
            if self.mean_factor:
                mean = k.frame_sum(sample) * self.mean_factor >> self.mean_shift
                distance = op.fold(sample - mean)
            distances.append(distance >> self.size_shift)
            excesses.append(op.maximum(size - self.clip_level, 0))
        found = {"deviation": distances, "excess": excesses}
        return {name: k.total(sum(some[1:], some[0])) for name, some in found.items()}


class Instruments(Frozen):
    meter: SampleMeter | None = None
    """None for a mixer, whose search looks at the samples."""
    fit: SineFit | None = None
    """For the residuals, where the estimator has no fit of its own. It starts from the estimate."""
    curve: Curve = Curve()
