"""The sequencer's steps from the lags' sums to a result and its flags."""

from ...model.carrier.design import CarrierDesign
from ...model.fixed.stages import stage
from ..sequencer import Assembler, Cell, assemble
from ..sequencer.backend import FrameSource, Words, write_kernel
from ..sequencer.routines import polar
from ..sequencer.steps import Program


def write_program(design: CarrierDesign) -> Program:
    kernel = design.kernel()
    return assemble(
        lambda p: write_kernel(p, kernel, _Lags(p, design)),
        is_hurried=not design.network,
        may_double=False,
    )


class _Lags(FrameSource):
    """Takes each lag's sum, which it makes polar, and then the words that need no work."""

    def __init__(self, p: Assembler, design: CarrierDesign) -> None:
        self._p, self._design = p, design

    def measure(self) -> dict[str, Cell]:
        p, design, length = self._p, self._design, self._design.samples_per_result
        measured, spans = self._vectors(), {"clipped": (0, length >> design.clipped_shift)}
        if design.correlator.watches_rails:
            spans["rails"] = 0, 1
        if design.network:
            spans["total"] = design.network.total_span(length)
        return measured | Words(p, spans).measure()

    @stage("lags in polar form")
    def _vectors(self) -> dict[str, Cell]:
        p, estimator, correlator = self._p, self._design.estimator, self._design.correlator
        count, length = len(estimator.lags), self._design.samples_per_result
        real, imaginary = (p.variable(*correlator.span(length)) for _ in range(2))
        radius, arrays = correlator.radius(length), []
        with p.repeat(count) as counter:
            p.take(real).take(imaginary)
            for cell in polar(p, estimator.cordic, real, imaginary, radius):
                arrays.append(p.variable(*cell.span, count))
                pointer = p.load(counter).add(arrays[-1].address + count).keep()
                p.load(cell).store(arrays[-1].via(pointer))
        return {
            name: array[n]
            for n in range(count)
            for name, array in zip(estimator.names(n), arrays, strict=True)
        }
