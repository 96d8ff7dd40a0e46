"""From a spec to an integer MLP."""

import logging

import numpy as np

from ..cores.front import Front
from ..cores.mlp import Layer, Mlp
from ..planning.layout import Layout
from ..planning.mlp import choose_front, size_gain, size_probes
from ..signals.tones import Purpose, generator
from ..spec import Spec
from .counting import train_counters
from .examples import prepare
from .quantise import quantise
from .rounding import Partial
from .search import best_network
from .threads import one_thread

log = logging.getLogger(__name__)

# Examples times parameters squared, which is what each of the many refits costs.
QUANTISING_EFFORT = 500_000_000


def design_mlp(spec: Spec) -> tuple[Front, Mlp]:
    layout, core = Layout.of(spec), spec.core
    rng = generator(spec.seed, Purpose.TRAINING)
    log.info("training a %s network", "-".join(map(str, (layout.frame, *(core.hidden or ()), 1))))
    front = choose_front(layout, rng)
    probes = size_probes(layout, front)
    gain = size_gain(layout, front, probes, rng)
    lesson = prepare(layout, front, probes, gain, rng)
    problem, scales, counters = lesson.problem, lesson.scales, None
    with one_thread():
        state = Partial.all_free(best_network(problem, lesson.basis, rng))
        if core.weights != "multibit":
            log.info("training the first layer for %s weights", core.weights)
            counters, problem, state, scales = train_counters(lesson, state.row, core.weights, rng)
        log.info("choosing word lengths")
        size = problem.network.parameter_count
        problem = problem.part(slice(max(QUANTISING_EFFORT // size**2, 8 * size)))
        integers = quantise(problem, state, scales, core.weight_bits, core.activation_bits)

    first, second, output = integers.layers
    on_samples = counters or first
    weights = np.pad(on_samples.weights, ((0, 0), (front.skipped, 0))).tolist()
    on_samples = type(on_samples)(**on_samples.model_dump() | {"weights": weights})
    return front, Mlp(
        frame=layout.frame,
        result_bits=integers.result_bits,
        probes=probes,
        gain=gain,
        counters=on_samples if counters else None,
        layers=(on_samples if isinstance(on_samples, Layer) else first, second, output),
        tanh=integers.tanh,
    )
