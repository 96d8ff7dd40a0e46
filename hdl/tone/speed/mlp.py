"""The MLP at a sample every clock."""

from collections.abc import Callable

from amaranth import Cat, Mux

from ....model.fixed.spans import radius_of
from ....model.tone.decimator import CicDecimator
from ....model.tone.mlp.estimator import Mlp, Probes
from ...pipeline import arithmetic as a
from ...pipeline.framing import Arrivals
from ...pipeline.schedule import Schedule, Timed
from .layers import SampleSums, serial_sums

# Yosys builds a shorter table from LUTs, at about a hundred each, and leaves block RAM idle.
MIN_TABLE_BITS = 8


def measure(arrivals: Arrivals, decimator: CicDecimator, mlp: Mlp) -> dict[str, Timed]:
    """As `Mlp.measure`, with the same integers, at a sample every clock.

    The first layer and the probes sum as the samples arrive. Gain control, tanh and the later
    layers then work on one frame while the next arrives, and a layer's units take turns in one
    multiplier and one table. Each answer's `start` is its latency from the frame's last word.
    """
    s, sums = arrivals.schedule, SampleSums(arrivals.schedule, arrivals)
    first, second, output = mlp.layers
    measured = _probe(s, mlp.probes, sums)

    is_plain = not (decimator.on_stream or mlp.counters or mlp.gain)
    if decimator.on_stream:
        spans = enumerate(mlp.on_samples.spans(decimator.span))
        values = [arrivals.extra_word(number, span) for number, span in spans]
    else:
        values = sums.of(mlp.on_samples, first.bias if is_plain else None)
    if mlp.counters:
        rows = (zip(row, values, strict=True) for row in first.weights)
        values = [a.weighted_sum(s, row, first.shift) for row in rows]
    if mlp.gain:
        bits = mlp.gain.bits
        factor = a.proper_fraction(s, mlp.gain.reference, measured["amplitude"], bits)

        def scaled(stream: Timed, length: int) -> Timed:
            return a.times_fraction(s, stream, s.as_stream(factor, stream.start, length), bits)

        values = _by_one_unit(s, values, scaled)
    if not is_plain:
        values = [a.add(s, value, bias) for value, bias in zip(values, first.bias, strict=True)]

    for layer in (second, output):
        hidden = _by_one_unit(s, values, lambda stream, _: _tanh(s, mlp.tanh, stream))
        values = serial_sums(s, layer, layer.bias, hidden)
    return measured | {"output": values[0]}


def _by_one_unit(
    s: Schedule, values: list[Timed], unit: Callable[[Timed, int], Timed]
) -> list[Timed]:
    """Each value through `unit` in turn, with more units only if a frame has too few clocks."""
    turns = (values[first : first + s.interval] for first in range(0, len(values), s.interval))
    return [
        out for some in turns for out in s.elements(unit(s.in_turn(some), len(some)), len(some))
    ]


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


def _probe(s: Schedule, probes: Probes, sums: SampleSums) -> dict[str, Timed]:
    """The strongest probe and the notch take turns in one CORDIC."""
    pairs = [_strongest(s, sums.of(probes.filters))]
    if probes.notch:
        pairs.append(sums.of(probes.notch))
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
