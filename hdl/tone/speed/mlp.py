"""The MLP at a sample every clock."""

from collections.abc import Callable

from amaranth import Cat, Mux

from ....model.blocks.cic import CicDecimator
from ....model.fixed.spans import radius_of
from ....model.fixed.stages import stage
from ....model.tone.mlp.estimator import Mlp, Probes
from ...pipeline import arithmetic as a
from ...pipeline.framing import Arrivals
from ...pipeline.schedule import Schedule, Timed
from .layers import sample_sums, serial_sums

# Yosys builds a shorter table from LUTs, at about a hundred each, and leaves block RAM idle.
MIN_TABLE_BITS = 8


@stage("first layer")
def measure(arrivals: Arrivals, decimator: CicDecimator, mlp: Mlp) -> dict[str, Timed]:
    """As `Mlp.measure`, with the same integers, at a sample every clock.

    The first layer and the probes sum as the samples arrive. Gain control, tanh and the later
    layers then work on one frame while the next arrives, and a layer's units take turns in one
    multiplier and one table. Each answer's `start` is its latency from the frame's last word.
    """
    s, (first, second, output) = arrivals.schedule, mlp.layers
    measured = _probe(arrivals, mlp.probes)
    if decimator.on_stream:
        spans = enumerate(mlp.on_samples.spans(decimator.span))
        values = [arrivals.extra_word(number, span) for number, span in spans]
    else:
        values = sample_sums(arrivals, mlp.on_samples)
    if mlp.counters:
        rows = (zip(row, values, strict=True) for row in first.weights)
        values = [a.weighted_sum(s, row, first.shift) for row in rows]
    if gain := mlp.gain:
        factor = a.proper_fraction(s, gain.reference, measured["amplitude"], gain.bits)

    def biased(stream: Timed, units: range) -> Timed:
        if gain:
            steady = s.as_stream(factor, stream.start, len(units))
            stream = a.times_fraction(s, stream, steady, gain.bits)
        return a.add(s, stream, s.constants([first.bias[n] for n in units], max(stream.start, 1)))

    hidden = _activated(s, mlp, values, biased)
    hidden = _activated(s, mlp, serial_sums(s, second, second.bias, hidden), lambda sums, _: sums)
    return measured | {"output": serial_sums(s, output, output.bias, hidden)[0]}


def _activated(
    s: Schedule, mlp: Mlp, values: list[Timed], before: Callable[[Timed, range], Timed]
) -> list[Timed]:
    """Each in turn through one unit, with more units only if a frame has too few clocks."""
    hidden = []
    for first in range(0, len(values), s.interval):
        units = range(len(values))[first : first + s.interval]
        sums = before(s.in_turn([values[n] for n in units]), units)
        hidden += s.elements(_tanh(s, mlp.tanh, sums), len(units))
    return hidden


@stage("tanh")
def _tanh(s: Schedule, half: tuple[int, ...], sums: Timed) -> Timed:
    # Filled to a power of two, the table saturates when any higher bit is set.
    bits = max((len(half) - 1).bit_length(), MIN_TABLE_BITS if len(half) > 32 else 0)
    table = half + half[-1:] * ((1 << bits) - len(half))
    size = a.fold(s, sums)
    beyond = s.apply(lambda v: v[bits:].any(), (0, int(size.span[1] >= len(table))), size)
    entry = a.lookup(s, table, size.wired(lambda v: v[:bits], (0, len(table) - 1)))
    span = ~half[-1], half[-1]
    return s.apply(
        lambda past, negative, v: Mux(past, half[-1], v) ^ Cat(negative).as_signed(),
        *(span, beyond, sums.negative, entry),
    )


@stage("probes")
def _probe(arrivals: Arrivals, probes: Probes) -> dict[str, Timed]:
    """The strongest probe and the notch take turns in one CORDIC."""
    s = arrivals.schedule
    pairs = [_strongest(s, sample_sums(arrivals, probes.filters))]
    if probes.notch:
        pairs.append(sample_sums(arrivals, probes.notch))
    radius = max(radius_of(real.span, imaginary.span) for real, imaginary in pairs)
    if probes.notch is None:
        found = a.polar(s, probes.cordic, pairs[0][0], pairs[0][1], radius)
        return dict(zip(("amplitude", "phase"), found, strict=False))
    real, imaginary = (s.in_turn(both) for both in zip(*pairs, strict=True))
    lengths = a.polar(s, probes.cordic, real, imaginary, radius)[0]
    return dict(zip(("amplitude", "detuning"), s.elements(lengths, 2), strict=True))


def _strongest(s: Schedule, sums: list[Timed]) -> list[Timed]:
    best = sums[:2]
    if len(sums) == 2:
        return best
    sizes = [
        a.add(s, a.fold(s, re), a.fold(s, im)) for re, im in zip(sums[::2], sums[1::2], strict=True)
    ]
    best_size = sizes[0]
    for number, size in enumerate(sizes[1:], 1):
        wins = a.less(s, best_size, size)
        best_size = a.select(s, wins, size, best_size)
        best = [a.select(s, wins, *pair) for pair in zip(sums[2 * number :], best, strict=False)]
    return best
