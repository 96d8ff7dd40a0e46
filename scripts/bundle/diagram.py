"""A core's block diagram: its hand-written front, and then the stages of its kernel."""

from collections.abc import Iterator

from ...model.carrier.design import CarrierDesign
from ...model.carrier.spectral.design import SpectralDesign
from ...model.carrier.spectral.polar import ANGLE_BITS, SIZE_BITS
from ...model.checks.flags import FLAG_BITS
from ...model.core.design import Design
from ...model.fixed.integers import signed_bits
from ...model.fixed.kernel import WORD_BITS
from ...model.fixed.values import Constant, Input, Rate, Value
from ...model.store.built import Block
from ...model.tone.design import ToneDesign
from ...model.tone.fft.estimator import Fft
from ...model.tone.frames.windows import WindowedDesign
from ...model.tone.mixer import Mixer
from ...model.tone.mlp.estimator import Mlp

Front = Iterator[tuple[str, str, int]]
"""A chain of blocks: each one's name, its detail, and the bits that it passes on."""

INPUT, OUTPUT = "input", "output"


def blocks_of(design: Design) -> list[Block]:
    blocks, bits = {INPUT: Block(name=INPUT)}, design.input.bits
    samples = INPUT
    for name, detail, passed in _front(design):
        blocks[name], bits = Block(name=name, detail=detail, inputs={[*blocks][-1]: bits}), passed
        samples = name if name == "decimator" else samples
    measured, kernel, widest = [*blocks][-1], design.kernel(), dict[str, int]()

    def home(value: Value) -> str:
        if isinstance(value, Input):
            return samples if value.rate == Rate.SAMPLE else measured
        return value.stage.partition(":")[0]

    def feeds(value: Value, name: str) -> None:
        if not isinstance(value, Constant) and (source := home(value)) != name:
            inputs = blocks.setdefault(name, Block(name=name)).inputs
            inputs[source] = max(inputs.get(source, 0), signed_bits(*value.span))

    for value in kernel.graph().order:
        if not isinstance(value, Input | Constant):
            widest[home(value)] = max(widest.get(home(value), 0), signed_bits(*value.span))
            blocks.setdefault(home(value), Block(name=home(value)))
            for operand in value.operands:
                feeds(operand, home(value))
    for _, test in kernel.flags:
        feeds(test, "flags")
    for out in kernel.outputs:
        feeds(out.value, OUTPUT)
    for name, bits in widest.items():
        blocks[name].detail = f"words of up to {bits} bits"
    flags, output = blocks.pop("flags"), blocks.pop(OUTPUT)
    output.inputs["flags"], output.detail = (
        FLAG_BITS,
        f"{len(kernel.outputs)} × {WORD_BITS} bits, and the flags",
    )
    return [*blocks.values(), flags, output]


def _front(design: Design) -> Front:
    if isinstance(design, WindowedDesign):
        cic, bits = design.decimator, signed_bits(*design.decimator.span)
        if cic.ratio > 1 or cic.shift:
            detail = (
                f"CIC of order {cic.order}, by {cic.ratio}" if cic.ratio > 1 else "a shift alone"
            )
            yield "decimator", detail, bits
    if isinstance(design, ToneDesign):
        estimator = getattr(design.estimator, "search", design.estimator)
        if isinstance(estimator, Mlp):
            sizes = (
                max(abs(w) for row in layer.weights for w in row) for layer in estimator.layers
            )
            weights = ", ".join(str(size.bit_length() + 1) for size in sizes)
            detail = f"weights of {weights} bits; tanh of {estimator.tanh[-1].bit_length() + 1}"
            yield f"{estimator.summary()}, and probes", detail, estimator.result_bits
        elif isinstance(estimator, Fft):
            bits = signed_bits(0, estimator.spectrum_limit)
            yield (
                f"FFT {estimator.frame}, and peak search",
                f"words of {bits} bits; twiddles of {estimator.twiddle_bits}",
                bits,
            )
        elif isinstance(estimator, Mixer) and design.search:
            bits = signed_bits(min(estimator.cosines), max(estimator.cosines))
            detail = f"cosines of {bits} bits, tuned by an FFT of {design.search.frame}"
            yield "mixer", detail, bits + design.input.bits
            sums = signed_bits(*estimator.word_spans["real"])
            yield "block sums", f"CIC of order 2, by {estimator.frame}", sums
    elif isinstance(design, CarrierDesign | SpectralDesign):
        yield from _of_a_carrier(design)


def _of_a_carrier(design: CarrierDesign | SpectralDesign) -> Front:
    centring = design.centring
    yield (
        "frame store",
        f"{centring.frame} samples of I and Q" + ", less their mean" * centring.removes_dc,
        centring.bits,
    )
    if isinstance(design, CarrierDesign):
        correlator = design.correlator
        bits = signed_bits(*correlator.span(design.samples_per_result))
        yield (
            "correlator",
            f"lags {correlator.lags}; samples of {correlator.size_bits + 1} bits",
            bits,
        )
        if network := design.network:
            yield (
                "IQ-ResNet, beside the lags",
                f"weights of {network.weight_bits} bits; activations of {network.activation_bits}",
                bits,
            )
        return
    polar = design.tuner.max_level.bit_length() + ANGLE_BITS
    yield (
        "polar form, lags and tuner",
        f"lags {design.tuner.lags.lags}; tuning of {design.baseband.tuning_bits} bits",
        polar,
    )
    yield "mixer and filter", f"a moving sum of {design.baseband.taps}", SIZE_BITS + ANGLE_BITS
    if design.powers:
        yield (
            "powers and line search",
            f"{design.search.bins} half bins of {design.search.blocks} blocks",
            design.search.max_height.bit_length(),
        )
