"""From a spec to an integer MLP."""

import logging
from dataclasses import replace

import numpy as np
from torch import Tensor

from ....blocks.cic import CicDecimator
from ....signals.seeds import Purpose, generator
from ....signals.tones import draw_tones
from ....spec import MlpSpec
from ....torch_threads import one_thread
from ...sizing.layout import Layout
from ..estimator import Gain, Layer, Mlp, Probes
from ..paper_recipe import FloatMlp, PaperRecipe
from ..sizing import choose_decimator, size_gain, size_probes
from .counting import train_counters
from .examples import Lesson, prepare
from .paper import as_float_mlp, best_epoch, imitating
from .quantise import quantise
from .rounding import Partial
from .search import best_network

log = logging.getLogger(__name__)

# Examples times parameters squared, which is what each of the many refits costs.
QUANTISING_EFFORT = 500_000_000
# Whatever the effort, a refit has this many examples for each parameter, so as not to overfit.
MIN_EXAMPLES_PER_PARAMETER = 8
# Where the phases give the result and the band is under this many bins wide, activations of this
# many bits are ample to unwrap them, and their table is short.
COARSE_WIDTH_BINS, COARSE_BITS = 1, 5


def design_mlp(spec: MlpSpec) -> tuple[CicDecimator, Mlp]:
    core, rng = spec.core, generator(spec.seed, Purpose.TRAINING)
    layout = Layout.of(spec)
    decimator, probes, gain, lesson, row = _trained(spec, rng)
    problem, scales, counters = lesson.problem, lesson.scales, None
    with one_thread():
        state = Partial.all_free(row)
        if core.weights != "multibit":
            log.info("training the first layer for %s weights", core.weights)
            counters, problem, state, scales = train_counters(lesson, state.row, core.weights, rng)
        log.info("choosing word lengths")
        size = problem.network.parameter_count
        examples = max(QUANTISING_EFFORT // size**2, MIN_EXAMPLES_PER_PARAMETER * size)
        problem = problem.part(slice(examples))
        only_unwraps = layout.coherent and layout.width_bins <= COARSE_WIDTH_BINS
        activation_bits = core.activation_bits or (COARSE_BITS if only_unwraps else None)
        integers = quantise(problem, state, scales, core.weight_bits, activation_bits)

    first, second, output = integers.layers
    on_samples = counters or first
    weights = np.pad(on_samples.weights, ((0, 0), (decimator.skipped, 0))).tolist()
    on_samples = type(on_samples)(**on_samples.model_dump() | {"weights": weights})
    return decimator, Mlp(
        frame=layout.frame,
        result_bits=integers.result_bits,
        probes=probes,
        gain=gain,
        counters=on_samples if counters else None,
        layers=(on_samples if isinstance(on_samples, Layer) else first, second, output),
        tanh=integers.tanh,
    )


def float_mlp(spec: MlpSpec) -> FloatMlp:
    """The network that `design_mlp` rounds. It takes PCM frames in shares of full scale."""
    decimator, _, gain, lesson, row = _trained(spec, generator(spec.seed, Purpose.TRAINING))
    if gain or decimator.ratio > 1:
        raise ValueError("only a network with no gain control and no decimator stands alone")
    scales = lesson.scales
    input_scale = decimator.full_scale / 2**scales.input_fraction
    return as_float_mlp(lesson.problem.network, row, input_scale, scales.centre, scales.half_width)


def _trained(
    spec: MlpSpec, rng: np.random.Generator
) -> tuple[CicDecimator, Probes, Gain | None, Lesson, Tensor]:
    layout = Layout.of(spec)
    sizes = (layout.frame, *spec.core.hidden, 1)
    log.info("training a %s network", "-".join(map(str, sizes)))
    decimator = choose_decimator(layout, rng)
    probes = size_probes(layout, decimator)
    gain = size_gain(layout, decimator, probes, rng)
    lesson = prepare(spec, decimator, probes, gain, rng)
    with one_thread():
        if spec.core.recipe == "paper":
            row = _as_the_paper(spec, decimator, lesson, rng)
            lesson = replace(lesson, problem=imitating(lesson.problem, row))
        else:
            row = best_network(lesson.problem, lesson.basis, rng)
    return decimator, probes, gain, lesson, row


def _as_the_paper(
    spec: MlpSpec, decimator: CicDecimator, lesson: Lesson, rng: np.random.Generator
) -> Tensor:
    """The paper has a network for each SNR. A core has the one for the middle of its range."""
    _, first, second, _ = lesson.problem.network.sizes
    recipe, scales = PaperRecipe((first, second)), lesson.scales
    frequency = recipe.frequencies(spec.signal.relative_band)
    signal = spec.signal.narrowed(snr_db=sum(spec.signal.snr_db) / 2)
    inputs = lesson.inputs_for(
        replace(draw_tones(signal, rng, len(frequency)), frequency=frequency)
    )
    targets = (decimator.frequency(frequency) - scales.centre) / scales.half_width
    return best_epoch(recipe, inputs, targets, rng)[1]
