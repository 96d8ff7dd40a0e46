"""A core's vectors, and the plain Verilog testbench that holds them."""

from dataclasses import dataclass

import numpy as np

from ..hdl.top.ports import ports_of
from ..model.arrays import Ints
from ..model.checks.flags import FLAG_BITS
from ..model.core.design import Design, Results
from ..model.core.interface import TID_PLACE, TLAST, InputLayout
from ..model.files.templates import templates_beside
from ..model.fixed.kernel import WORD_BITS
from ..model.signals.seeds import Purpose, generator
from ..model.spec import Spec
from ..model.store.built import Timing
from .equality import corrected_words
from .stimulus import KINDS, Stimulus, mixed_samples

# A four-state simulator runs about this many clocks in a few seconds.
CLOCKS = 60_000
MAX_STORED = 1 << 17
LINE_BITS = 288


@dataclass(frozen=True)
class Vectors:
    stored: Ints
    """Port words. The input goes round them again if it is longer."""
    lengths: list[int]
    """Of each result's input."""
    expected: Results

    def on_the_ports(self, layout: InputLayout) -> Stimulus:
        """With several channels, the first and the last get each word in turn."""
        words, channels = (
            np.resize(self.stored, sum(self.lengths)),
            np.unique([0, layout.channels - 1]),
        )
        words[np.cumsum(self.lengths) - 1] |= TLAST * layout.packets
        expected = Results(
            np.repeat(self.expected.words, len(channels), axis=0),
            (self.expected.flags[:, None] | channels << FLAG_BITS).ravel(),
        )
        return Stimulus((words[:, None] | channels << TID_PLACE).ravel(), expected)


def vectors_of(spec: Spec, design: Design, timing: Timing) -> Vectors:
    """Signals within the spec come first, and then every kind that is not."""
    rng, length = generator(spec.seed, Purpose.VERIFYING), design.samples_per_result
    count = min(CLOCKS // timing.cycles_per_result, 4 * len(KINDS))
    count = max(count, design.settling_results + 2)
    lengths = [length] * count
    if design.input.packets:
        lengths += [length + 3, length // 2]
    steady = mixed_samples(spec, rng, 1, length * (design.settling_results + 1), first=0)[0]
    others = mixed_samples(spec, rng, min(count - 1, MAX_STORED // length), length, first=1)
    stored = np.concatenate([steady, *others])[: min(sum(lengths), MAX_STORED)]
    samples = stored[np.arange(sum(lengths)) % len(stored)]
    if design.input.packets:
        expected = design.packet_results(np.split(samples, np.cumsum(lengths[:-1])))
    else:
        expected = design.results(samples)
    return Vectors(design.input.words(stored), lengths, expected)


def _hashes(design: Design, vectors: Vectors) -> list[int]:
    """Of each result's corrected samples, as the testbench makes them."""
    given, length = (
        corrected_words(design, *vectors.on_the_ports(design.input)),
        design.samples_per_result,
    )
    terms = (given % TLAST + (given % TLAST >> 32) + (given >> TID_PLACE)).astype(np.uint32)
    weights = np.uint32(31) ** np.arange(length, dtype=np.uint32)[::-1]
    return (terms.reshape(-1, length) @ weights).tolist()


def testbench_of(spec: Spec, design: Design, timing: Timing) -> str:
    vectors = vectors_of(spec, design, timing)
    interface, layout = design.interface, design.input
    bits = layout.width if layout.is_complex else layout.bits
    per_line, words = LINE_BITS // bits, vectors.stored.tolist()
    lines = [
        sum(word << n * bits for n, word in enumerate(words[start : start + per_line]))
        for start in range(0, len(words), per_line)
    ]
    data = map(interface.packed, vectors.expected.words.tolist())
    return (
        templates_beside(__file__)
        .get_template("testbench.v")
        .render(
            name=spec.name,
            interface=interface,
            FLAG_BITS=FLAG_BITS,
            WORD_BITS=WORD_BITS,
            timing=timing,
            ports=ports_of(interface),
            bits=bits,
            per_line=per_line,
            stored=len(words),
            lines=lines,
            hashes=_hashes(design, vectors) if design.is_corrected else [],
            results=list(zip(vectors.lengths, data, vectors.expected.flags.tolist(), strict=True)),
        )
    )
